"""The regression check has to be able to fail."""

import sys

import nbformat
import pytest
from support import course_command, run

NAME = "00_start_here"


def edit(course, change):
    path = course / f"notebooks/{NAME}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    change([cell for cell in notebook.cells if cell.cell_type == "code"])
    nbformat.write(notebook, path)


def edit_the_prompt(code):
    code[2].source = code[2].source.replace("your whisky", "your rum")


def change_an_output(code):
    data = code[1].outputs[0].data
    data["text/plain"] = data["text/plain"].replace("44990", "1")


def change_only_the_html(code):
    data = code[1].outputs[0].data
    data["text/html"] = data["text/html"].replace("44990", "1")


def clear_a_cell(code):
    code[1].outputs, code[1].execution_count = [], None


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        (edit_the_prompt, ["code cell [3]", 'yours:    "How much is your rum?"']),
        (change_an_output, ["code cell [2]", '-      "price": 1,', '+      "price": 44990,']),
        (change_only_the_html, ["code cell [2]", "Its output has changed"]),
        (clear_a_cell, ["code cell [2]", "saved without being run"]),
    ],
)
def test_a_failure_names_the_lesson_the_cell_and_the_difference(course, change, reported):
    edit(course, change)
    code, output = course_command("check", "0")
    assert code == 1
    for part in [f"Lesson {NAME}", 'under "Watch one round trip"', *reported]:
        assert part in output


def test_plain_pytest_replays_whatever_the_shell_and_dotenv_say(course, server):
    (course / ".env").write_text("COURSE_MODE=live\nOPENAI_API_KEY=“oops”", "utf-8")
    code, output = run(sys.executable, "-m", "pytest", "--nbval", f"notebooks/{NAME}.ipynb")
    assert code == 0, output
    assert server.requests == []


def test_one_ruined_lesson_does_not_affect_another(course):
    (course / "notebooks/01_prompt_forced_json.ipynb").write_text("ruined")
    assert course_command("check", "00")[0] == 0
    code, output = course_command("check", "1")
    assert code == 1 and "01_prompt_forced_json.ipynb is damaged" in output


def test_live_compares_nothing_but_does_use_the_server(server):
    code, output = course_command("check", "0", "--live")
    assert code == 0, output
    assert any("whisky" in str(request.body) for request in server.requests)


def test_live_reports_a_retired_model(server):
    server.answer = lambda request: (404, {"error": {"code": "model_not_found", "message": "Gone"}})
    code, output = course_command("check", "--live")
    assert code == 1 and "retired" in output
