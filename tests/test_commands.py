import io
import re
import shutil

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from support import KEY, ROOT, chunk, course_command, events

from helpers.commands import fresh
from helpers.commands.main import main
from helpers.commands.slides import cut_slides


def test_doctor_passes_in_replay_and_shows_origins_but_no_key_or_path(course, monkeypatch):
    (course / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:hunter2hunter2@llm.invalid/private/v1")
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.search(r"OPENAI_API_KEY +set \(from .env\)", output)
    assert "llm.invalid (from the environment)" in output
    assert not any(private in output for private in (KEY, "hunter2", "private", str(course)))


def test_doctor_reports_every_problem_and_fails(course):
    (course / ".env").write_text("COURSE_MODE=lvie")
    (course / "data/recordings/03_tools.json").unlink()
    code, output = course_command("doctor")
    assert code == 1
    assert re.findall(r"PROBLEM +(\w+)", output) == ["recordings", "settings"]


def test_doctor_finds_out_what_a_server_really_does(server):
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.findall(r"note +(.+?) +no:", output) == ["legacy functions", "Responses"]
    assert re.search(r"lessons to replay +10\n", output)
    assert re.search(r"ok +weather +Weather data by Open-Meteo", output)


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
    assert "Running get_categories" in output and "Running get_products" in output
    assert "not in the recording" not in output
    assert re.search(r"Total tokens: [1-9]\d+\.\n$", output)


def test_chat_says_what_replay_can_answer(monkeypatch, capsys):
    assert "only the questions above" in chat(monkeypatch, capsys, "Any sake?\n")


def test_chat_shows_markup_and_escapes_as_text(server, monkeypatch, capsys):
    server.answer = lambda request: events(chunk(content="[red]x[/y] :wine_glass: \x1b[2J"))
    output = chat(monkeypatch, capsys, "Hola\n")
    assert r"[red]x[/y] :wine_glass: \x1b[2J" in output
    assert "Total tokens: unknown" in output


def test_chat_ends_politely_on_ctrl_c(monkeypatch, capsys):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    assert "Total tokens: 0" in chat(monkeypatch, capsys, "")


def test_fresh_makes_clean_copies_and_touches_no_work(course):
    mine = course / "notebooks/03_tools.ipynb"
    clean = mine.read_bytes()
    fresh.keep_originals()
    mine.write_text("my work")
    fresh.keep_originals()
    assert main(["fresh", "3"]) == 0
    first = course / "notebooks/03_tools.fresh.ipynb"
    assert first.read_bytes() == clean
    first.write_text("more work")
    assert main(["fresh", "03_tools"]) == 0
    assert (course / "notebooks/03_tools.fresh1.ipynb").read_bytes() == clean
    assert (mine.read_text(), first.read_text()) == ("my work", "more work")


def test_init_never_overwrites(tmp_path):
    main(["init", str(tmp_path)])
    (tmp_path / "data/liquors.json").write_text("mine")
    shutil.rmtree(tmp_path / "notebooks/figures")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "data/liquors.json").read_text() == "mine"
    assert len(list(tmp_path.glob("notebooks/figures/*"))) == len(
        list(ROOT.glob("notebooks/figures/*"))
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [(["check", "42"], "no lesson '42'"), (["site", "data"], "holds other files")],
)
def test_a_mistake_gets_one_line(capsys, words, message):
    assert main(words) == 1
    assert message in capsys.readouterr().err


def test_slides_keep_a_comment_with_its_output_and_give_a_long_output_its_own():
    def code(source, lines):
        return new_code_cell(source, outputs=[new_output("stream", text="out\n" * lines)])

    skipped = new_code_cell("secret", metadata={"slideshow": {"slide_type": "skip"}})
    cells = [new_markdown_cell("Intro"), code("a", 1), new_markdown_cell("See?\n## Next"), skipped]
    slides = cut_slides([*cells, code("b", 40)])
    shown = [[cell.source or "output" for cell in slide] for slide in slides]
    assert shown == [["Intro", "a", "output", "See?"], ["## Next", "b"], ["output"]]
