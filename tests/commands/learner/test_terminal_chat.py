import io
import re

import pytest
from support.chat_wire import chunk, events
from support.course import course_command
from support.responses_wire import response, said, streamed

from helpers.commands.main import main


def chat(monkeypatch, capsys, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert main(["chat"]) == 0
    return capsys.readouterr().out


CATEGORIES, BEERS = "¿Qué categorías de bebidas existen?", "¿Qué cervezas tienes disponibles?"


@pytest.mark.parametrize(
    "typed",
    [
        f"{CATEGORIES}\n{BEERS}\nexit\n",
        f"{BEERS}\nque categorias de bebidas existen\n",
        "1\n\n2\n2\n",
    ],
)
def test_chat_replays_its_questions_in_any_order(monkeypatch, capsys, typed):
    output = chat(monkeypatch, capsys, typed)
    assert "Running get_categories" in output
    assert "Running get_products" in output
    assert "not in the recording" not in output
    assert re.search(r"Total tokens: [1-9]\d+\.\n$", output)


def test_chat_says_what_replay_can_answer(monkeypatch, capsys):
    assert "only the questions above" in chat(monkeypatch, capsys, "Any sake?\n")


def test_chat_shows_markup_and_escapes_as_text(server, monkeypatch, capsys):
    server.answer = lambda request: events(chunk(content="[red]x[/y] :wine_glass: \x1b[2J"))
    output = chat(monkeypatch, capsys, "Hola\n")
    assert r"[red]x[/y] :wine_glass: \x1b[2J" in output
    assert "Total tokens: unknown" in output


def test_chat_goes_on_after_the_context_is_full(server, monkeypatch, capsys):
    def answer(request):
        if len(request.body["messages"]) > 4:
            return 400, {"error": {"code": "context_length_exceeded", "message": "Too long."}}
        return events(chunk("stop", content=f"Re: {request.body['messages'][-1]['content']}"))

    server.answer = answer
    output = chat(monkeypatch, capsys, "One\nTwo\nThree\nThree\n")
    assert "older turns are forgotten" in output
    asked = [m["content"] for m in server.requests[-1].body["messages"] if m["role"] == "user"]
    assert asked == ["Two", "Three"]


def test_chat_ends_politely_on_ctrl_c(monkeypatch, capsys):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    assert "Total tokens: 0" in chat(monkeypatch, capsys, "")


def test_chat_in_explore_mode_sends_only_what_is_new(server, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_MODE", "explore")
    server.answer = lambda request: events(chunk("stop", content="No sake."))
    output = chat(monkeypatch, capsys, "1\nAny sake?\n")
    assert "Running get_categories" in output
    assert "No sake." in output
    asked = [m["content"] for m in server.requests[-1].body["messages"] if m["role"] == "user"]
    assert asked == [CATEGORIES, "Any sake?"]
    assert sum("messages" in (request.body or {}) for request in server.requests) == 1


@pytest.mark.parametrize("status", [400, 404])
def test_a_model_that_needs_the_responses_api_is_asked_there(server, status):
    refusal = status, {"error": {"message": "Use /v1/responses.", "param": "model"}}
    answer = streamed(response(said("We have gin.")))
    server.answer = lambda request: answer if request.path == "/v1/responses" else refusal
    code, output = course_command("chat", input="Any gin?\n")
    assert code == 0, output
    assert "We have gin." in output, output
    assert [one.path for one in server.requests] == ["/v1/chat/completions", "/v1/responses"]
