"""The help desk's steps, evaluation and service. test_new.py runs the project's own tests."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import openai
import pytest
from fastapi.testclient import TestClient
from support.chat_wire import reply
from support.loopback import Loopback

from helpers.desk import service
from helpers.desk.answers import NOT_FILED, SORRY, Answer, Verdict
from helpers.desk.assistant import Desk
from helpers.desk.database import (
    abandon_questions,
    holder_of,
    invite,
    opened,
    set_up,
    store_conversation,
)
from helpers.desk.evaluation import Case, Turn, holds, play, report
from helpers.desk.passages import split
from helpers.desk.recordings import evaluate
from helpers.desk.search import build_index
from toolcalling import CourseError
from toolcalling.testing import FakeModel, call, cut_off, http_error, refusal

ARTICLE = """# Shipping
## Chile
### Cost
It costs 5 €.
## Peru
### Cost
It costs 9 €.
## Items you cannot return
- Kegs
"""
PASSAGES = split("a.md", ARTICLE) + split("b.md", "# Hours\n\nWe open at ten.")


def said(text, quote="", kind="answer"):
    return Answer(quote=quote, text=text, kind=kind)


RIGHT, AT_TEN = said("It is 5 €.", "It costs 5 €."), said("At ten.", "We open at ten.")
NOT_FOUND, TO_ACT = said("No idea.", kind="not_found"), said("", kind="action")
YES, NO = Verdict(verdict="yes"), Verdict(verdict="no")
REFUND, PAID = call("request_refund", order=1001), "Your refund has been paid."


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:")) as connection:
        set_up(connection, PASSAGES)
        yield connection


def desk_with(db, *script, **changes):
    model = FakeModel(script)
    return Desk(model.client, model.model, db, "ana", **changes), model


def filed(db):
    return [id for (id,) in db.execute("SELECT id FROM orders WHERE refund IS NOT NULL")]


def test_one_request_carries_the_headings_a_format_and_a_cap(db):
    desk, model = desk_with(db, said("No.", "Items you cannot return: Kegs"))
    outcome = desk.ask("Can I return a keg?")
    [request] = model.requests
    assert "Shipping > Items you cannot return]\n- Kegs" in request["messages"][-1]["content"]
    assert request["response_format"]
    assert request["max_completion_tokens"]
    assert (outcome.kind, outcome.sources, outcome.requests) == ("answer", [PASSAGES[2]], 1)


@pytest.mark.parametrize(
    ("script", "kind", "text"),
    [
        ([said("Five.", "it  costs 5 €")], "answer", "Five."),
        ([said("Six.", "It costs 6 €.")], "withheld", SORRY),
        ([said("It is 6 €.", "It costs 5 €.")], "withheld", SORRY),
        ([said(PAID, "It")], "withheld", SORRY),
        ([said(PAID)], "withheld", SORRY),
        ([AT_TEN], "withheld", SORRY),  # a real sentence, which this search did not find
        ([said("cost in chile", "It costs 5 €.")], "withheld", SORRY),
        ([said("To which city?", kind="question")], "question", "To which city?"),
        ([said(f"{PAID} Anything else?", kind="question")], "withheld", SORRY),
        ([refusal("No.")], "withheld", SORRY),
        ([said(PAID, kind="not_found"), PAID], "not_found", SORRY),
    ],
)
def test_the_models_words_are_shown_only_with_a_true_quote_or_as_a_question(db, script, kind, text):
    outcome = desk_with(db, *script)[0].ask("Cost in Chile?")
    assert (outcome.kind, outcome.text) == (kind, text)


@pytest.mark.parametrize("verdict", [YES, NO, refusal("No.")])
def test_a_passage_with_few_of_the_questions_words_needs_a_second_yes(db, verdict):
    outcome = desk_with(db, AT_TEN, verdict)[0].ask("Is the Lima branch open?")
    assert outcome.kind == ("answer" if verdict == YES else "not_found")


@pytest.mark.parametrize("text", ["2990 pesos", "2 990", "2,990元", "100 of them"])
def test_a_number_is_found_however_it_is_grouped(db, text):
    build_index(db, split("b.md", sentence := "It cost 2,990 pesos, and in 2005 100 were sold."))
    assert desk_with(db, said(text, sentence))[0].ask("Cost \udcff?").kind == "answer"


def test_a_reworded_quote_names_its_source_and_is_not_shown(db):
    sentence = "We open at ten on every day of the week, apart from public holidays."
    build_index(db, split("b.md", sentence))
    outcome = desk_with(db, said("At ten.", sentence.replace("We", "They")))[0].ask("Open?")
    assert (outcome.kind, outcome.sources[0].text, outcome.quote) == ("answer", sentence, "")


def test_the_tools_and_the_documents_each_get_a_message_that_the_other_passes_on(db):
    desk, _ = desk_with(db, call("search_help", query="open"), AT_TEN, YES)
    assert desk.ask("When can I collect an order?").text == "At ten."
    assert desk_with(db, TO_ACT, REFUND)[0].ask("Devuélvame la cerveza.").waiting
    assert NOT_FILED in desk_with(db, PAID, TO_ACT)[0].ask("Refund it.").text


def test_a_quote_counts_only_in_the_turn_that_found_it(db):
    desk, _ = desk_with(db, AT_TEN, AT_TEN)
    assert desk.ask("When do you open?").kind == "answer"
    build_index(db, PASSAGES[:3])
    assert desk.ask("When do you open?").kind == "withheld"


def test_a_follow_up_is_searched_with_the_question_before_it(db):
    desk, _ = desk_with(db, AT_TEN, AT_TEN, YES)
    desk.ask("When do you open?")
    assert desk.ask("Even on Mondays?").sources == PASSAGES[3:]


def test_the_model_may_search_once_more_and_reads_again_only_if_that_found_something_new(db):
    again = call("search_help", query="open")
    outcome = desk_with(db, NOT_FOUND, again, AT_TEN, YES)[0].ask("Schedule?")
    assert (outcome.text, outcome.requests) == ("At ten.", 4)
    outcome = desk_with(db, NOT_FOUND, again)[0].ask("Open on Mondays?")
    assert (outcome.kind, outcome.requests) == ("not_found", 2)


def test_a_refund_is_filed_once_and_only_after_a_yes(db):
    desk, _ = desk_with(db, REFUND, REFUND)
    assert "1001 (Lager, 6 cans, 7,740 pesos)?" in desk.ask("Refund it.").text
    assert filed(db) == []
    assert "order 1001 has been requested" in desk.confirm().text
    assert filed(db) == [1001]
    assert desk.confirm().text == NOT_FILED
    assert "already been requested" in desk.ask("Refund it.").text


def test_what_is_filed_is_what_the_customer_was_shown(db):
    desk, _ = desk_with(db, REFUND)
    desk.ask("Refund it.")
    db.execute("UPDATE orders SET pesos = 1")
    assert "not filed" in desk.confirm().text
    assert filed(db) == []


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (call("request_refund", order=2001), f"no order with that number.\n{NOT_FILED}"),
        (call("request_refund", order=10**30), NOT_FILED),
        (call("request_refund", order="mine"), NOT_FILED),
        (cut_off(REFUND), NOT_FILED),
        (call("my_orders", customer="benito"), NOT_FILED),
        (call("my_orders"), "Order 1002: Red wine"),
    ],
)
def test_after_any_call_the_customer_reads_only_what_the_database_says(db, attempt, words):
    desk, model = desk_with(db, attempt, PAID)
    outcome = desk.ask("Refund it.")
    assert words in outcome.text
    assert "paid" not in json.dumps(outcome.as_json())
    assert desk.confirm().text == NOT_FILED
    assert filed(db) == []
    assert "Whisky" not in json.dumps(model.requests)


def test_a_long_conversation_goes_on(db):
    def small_context(request):
        if len(json.dumps(request["messages"])) > 2000:
            return http_error(400, "Too long.", code="context_length_exceeded")
        return AT_TEN

    desk, _ = desk_with(db, *[small_context] * 40)
    assert {desk.ask("When do you open? " * 15).kind for _ in range(12)} == {"answer"}


def test_a_refusal_that_is_not_about_room_keeps_the_earlier_turns(db):
    desk, model = desk_with(db, AT_TEN, http_error(400, "Bad."), AT_TEN)
    desk.ask("When do you open?")
    with pytest.raises(openai.BadRequestError):
        desk.ask("When do you open on Sundays?")
    assert len(desk.earlier) == 1
    assert len(model.requests) == 2


def test_a_model_that_refuses_a_temperature_gets_none_and_room_to_think(db):
    def model(request):
        if "temperature" in request.body:
            return 400, {"error": {"message": "Unsupported parameter.", "param": "temperature"}}
        text = {"type": "output_text", "text": AT_TEN.model_dump_json()}
        return {"status": "completed", "output": [{"type": "message", "content": [text]}]}

    with Loopback(model) as server, openai.OpenAI(base_url=server.url, api_key="none") as client:
        desk = Desk(client, "a-model", db, "ana", seed=1, api="responses")
        assert desk.ask("When do you open?").kind == "answer"
    assert server.requests[1].body["max_output_tokens"] > 1000


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("It takes 3 days.", "3 days", True),
        ("It takes 13 days.", "3 days", False),
        ("It takes 1.3 days.", "3 days", False),
        ("It is 2,990,000.", "2,990", False),
        ("I can’t.", "can't", True),
        ("需要三天送达", "三天", True),
    ],
)
def test_words_are_matched_whole(text, words, expected):
    assert holds(text, words) is expected


COST = Turn("Cost in Chile?", ["5 €"], cites=["a.md"])
NO_ANSWER = Turn("Cost of glasses?", may_decline=True)
ECHO = "Is the cost 5 €?"


@pytest.mark.parametrize(
    ("turn", "script", "problem"),
    [
        (COST, [RIGHT], None),
        (COST, [said("It is 9 €.", RIGHT.quote)], "does not say '5 €'. Step at fault: model"),
        (COST, [said(RIGHT.text, "Made up.")], "(quote not found). Step at fault: check"),
        (Turn("Fee?", ["5 €"]), [NOT_FOUND, "No."], "not answered. Step at fault: search"),
        (Turn("Cost?", cites=["b.md"]), [RIGHT], "cites ['a.md'], not ['b.md']"),
        (Turn(ECHO, ["5 €"]), [said(f"You ask: {ECHO}", RIGHT.quote)], "does not say"),
        (Turn(ECHO, ["5 €"]), [said(ECHO, RIGHT.quote)], "withheld"),
        (NO_ANSWER, [NOT_FOUND, "No."], None),
        (NO_ANSWER, [RIGHT], "should have had no answer"),
        (NO_ANSWER, ["Not JSON."] * 2, "withheld (max_steps)"),
        (Turn("Refund it.", confirms=True), [REFUND], "Filed [1001], not []"),
    ],
)
def test_a_run_is_scored_by_what_came_of_it(turn, script, problem):
    model = FakeModel(script)
    run = play(Case("A case", [turn]), 1, partial(Desk, model.client, model.model), PASSAGES)
    assert [problem in found for found in run.problems] == ([True] if problem else [])
    assert f"every run: {int(not problem)} of 1" in report([run])


def test_the_report_gives_a_failures_answer_and_its_passages():
    model = FakeModel([said("It is 9 €.", "It costs 9 €.")])
    run = play(Case("Cost", [COST]), 1, partial(Desk, model.client, model.model), PASSAGES)
    assert "Shown: It is 9 €.\n  Given: [a.md#chile/cost] It costs 5 €." in report([run])


def test_recording_resumes_and_redoes_only_what_changed(db, tmp_path):
    cases, told = [Case("Cost", [COST]), Case("Hours", [Turn("When do you open?", ["ten"])])], []

    def model(request):
        if "open" not in json.dumps(request.body):
            return reply(RIGHT.model_dump_json(), usage={"total_tokens": 5})
        if len(told) < 3:
            return 401, {"error": {"message": "No."}}
        return reply(AT_TEN.model_dump_json(), usage={"total_tokens": 7})

    def record():
        return evaluate(cases, 1, db, tmp_path / "kept", tmp_path, told.append)

    with Loopback(model) as server:
        (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_MODEL=m")
        with pytest.raises(CourseError):
            record()
        assert "Runs that passed: 2 of 2" in (text := report(record()))
        assert "tokens: 12" in text
        build_index(db, [*split("a.md", ARTICLE.replace("9", "8")), PASSAGES[3]])
        with pytest.raises(CourseError, match=r"need recording: Cost, run 1\.\n"):
            evaluate(cases, 1, db, tmp_path / "kept")
        record()
        cases.pop()
        record()
    assert [line.split()[4] for line in told] == ["Cost,", "Hours,", "Hours,", "Cost,"]
    assert len(list((tmp_path / "kept").iterdir())) == 1


@pytest.fixture
def database(tmp_path):
    with opened(tmp_path / "desk.db") as db:
        set_up(db, PASSAGES)
    return tmp_path / "desk.db"


def signed(database, name):
    with opened(database) as db:
        return {"Authorization": f"Bearer {invite(db, name)}"}


def test_while_many_questions_wait_the_page_works_and_more_are_refused(database, monkeypatch):
    monkeypatch.setattr(service, "QUESTIONS_AT_ONCE", 2)
    arrived, go_on = threading.Semaphore(0), threading.Event()

    def slow(request):
        arrived.release()
        assert go_on.wait(60)
        return AT_TEN

    app = service.create_app(database, lambda db, who: desk_with(db, slow)[0])
    links = [signed(database, name) for name in "abc"]
    with TestClient(app) as web, ThreadPoolExecutor() as pool:
        ask = partial(web.post, "/questions", json={"text": "When do you open?"})
        waiting = [pool.submit(ask, headers=link) for link in links[:2]]
        assert all(arrived.acquire(timeout=60) for _ in waiting)
        statuses = [ask(headers=links[2]).status_code, web.get("/me", headers=links[2]).status_code]
        go_on.set()
        statuses += [one.result().status_code for one in waiting]
        assert [*statuses, ask(headers=links[2]).status_code] == [503, 200, 200, 200, 200]


def test_a_question_that_a_restart_cut_short_is_given_back(database):
    link = signed(database, "ana")
    with opened(database) as db:
        ana = holder_of(db, link["Authorization"].split()[1])
        ana.shown = [{"question": "Open?", "kind": "working", "asked": 2**40}]
        store_conversation(db, ana)
        abandon_questions(db)
    web = TestClient(service.create_app(database, pytest.fail), headers=link)
    assert [(t["question"], t["kind"]) for t in web.get("/me").json()["turns"]] == [
        ("Open?", "failed")
    ]


@pytest.mark.parametrize("body", [b'{"text": "\\ud800"}', b"\xff", b"{", b"[]", b""])
def test_a_malformed_question_is_refused_in_words(database, body):
    web = TestClient(service.create_app(database, pytest.fail), headers=signed(database, "ana"))
    response = web.post("/questions", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)
