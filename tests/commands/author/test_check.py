"""The regression check has to be able to fail."""

import shutil
import sys
from types import SimpleNamespace

import nbformat
import pytest
from support.course import copy_course, course_command, write_notebook
from support.loopback import Loopback, polite_model
from support.system import run

from helpers.commands import nbval_plugin
from helpers.commands.author import check
from helpers.commands.shared.notebooks import read
from helpers.replay.journal import Journal
from helpers.replay.recordings import Recording, recording_path

heavy = pytest.mark.heavy  # each starts a kernel

NAME = "90_mine"
CELLS = [
    f"from helpers import connect\nlesson = connect('{NAME}')\n"
    "def ask(text):\n"
    "    messages = [{'role': 'user', 'content': text}]\n"
    "    return lesson.client.chat.completions.create(model=lesson.model, messages=messages)",
    "from helpers.teaching import show_json\nshow_json({'price': 44990})",
    "ask('How much is your whisky?').choices[0].message.content",
    "from helpers.teaching.charts import Bars, bar_chart\n"
    "bar_chart(Bars('Right', {'a': 22}, {'a': (0.45, 0.75)}, out_of=36))",
    "try:\n    ask('Do you sell gin?')\nexcept Exception:\n    pass",
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = copy_course(tmp_path_factory.mktemp("recorded"))
    write_notebook(folder / f"notebooks/{NAME}.ipynb", *CELLS)
    with Loopback(polite_model) as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        course_command("record", NAME, cwd=folder, check=True)
    return folder


@pytest.fixture
def mine(recorded, course):
    for file in (f"notebooks/{NAME}.ipynb", f"data/recordings/{NAME}.json"):
        shutil.copy(recorded / file, course / file)
    return course / f"notebooks/{NAME}.ipynb"


def edit_the_prompt(cells):
    cells[3].source = cells[3].source.replace("your whisky", "your rum")


def change_an_output(cells):
    data = cells[2].outputs[0].data
    data["text/plain"] = data["text/plain"].replace("44990", "1")


def change_only_the_html(cells):
    data = cells[2].outputs[0].data
    data["text/html"] = data["text/html"].replace("44990", "1")


def clear_a_cell(cells):
    cells[2].outputs, cells[2].execution_count = [], None


def delete_a_cell(cells):
    del cells[3]


def change_an_error_bar(cells):
    cells[4].source = cells[4].source.replace("0.75", "0.95")


def miss_and_catch_it(cells):
    cells[5].source += "\ntry:\n    ask('Do you sell rum?')\nexcept Exception:\n    pass"


def show_a_missing_figure(cells):
    cells[0].source += "\n\n![A loop](figures/gone.svg)"


@heavy
@pytest.mark.parametrize(
    ("change", "reported"),
    [
        (edit_the_prompt, ['[3], under "A lesson"', 'yours:    "How much is your rum?"']),
        (change_an_output, ["code cell [2]", '-{"price": 1}', '+{"price": 44990}']),
        (change_only_the_html, ["code cell [2]", "Its output has changed"]),
        (clear_a_cell, ["code cell [2]", "saved without being run"]),
        (delete_a_cell, ["No cell uses 1 of", "your whisky", "--prune"]),
        (change_an_error_bar, ["code cell [4]", "Its output has changed"]),
        (miss_and_catch_it, ["code cell [5]", "caught this error", "sell rum"]),
        (show_a_missing_figure, ["figures/gone.svg, which is missing"]),
    ],
)
def test_a_failure_names_the_lesson_the_cell_and_the_difference(mine, change, reported):
    notebook = read(mine)
    change(notebook.cells)
    nbformat.write(notebook, mine)
    code, output = course_command("check", NAME)
    assert code == 1, output
    assert "1 failed," in output, output
    for part in [f"Lesson {NAME}", *reported]:
        assert part in output


@heavy
def test_lessons_run_side_by_side_and_each_is_reported_whole(mine):
    write_notebook(mine.with_name("91_broken.ipynb"), "1 / 0", "2")
    code, output = course_command("check", NAME, "91")
    assert code == 1, output
    assert "[gw" in output, output
    assert "Lesson 91_broken, code cell [1]" in output
    assert "ZeroDivisionError" in output
    assert f"ok         {NAME}\n1 failed   91_broken" in output
    assert "1 failed, 7 passed, 1 skipped" in output


@heavy
def test_plain_pytest_replays_whatever_the_shell_and_dotenv_say(mine, course, server):
    (course / ".env").write_text("COURSE_MODE=live\nOPENAI_API_KEY=“oops”", "utf-8")
    code, output = run(sys.executable, "-m", "pytest", "--nbval", mine)
    assert code == 0, output
    assert server.requests == []


@heavy
def test_one_ruined_lesson_does_not_affect_another(mine, course):
    (course / "notebooks/01_prompt_forced_json.ipynb").write_text("ruined")
    assert course_command("check", NAME)[0] == 0
    code, output = course_command("check", "1")
    assert code == 1
    assert "01_prompt_forced_json.ipynb is damaged" in output


@heavy
def test_live_compares_nothing_but_does_use_the_server(mine, server):
    code, output = course_command("check", NAME, "--live")
    assert code == 0, output
    assert any("whisky" in str(request.body) for request in server.requests)


@heavy
def test_live_reports_a_retired_model(server):
    server.answer = lambda request: (404, {"error": {"code": "model_not_found", "message": "Gone"}})
    code, output = course_command("check", "--live")
    assert code == 1
    assert "retired" in output


def test_a_figure_is_missed_whether_its_file_or_its_cell_is_deleted(course):
    path, figure = course / "notebooks/03_tools.ipynb", course / "notebooks/figures/03_ids.svg"
    assert check.figure_problems(path, read(path)) == []
    figure.rename(figure.with_stem("03_other"))
    missing, unshown = check.figure_problems(path, read(path))
    assert "03_ids.svg, which is missing" in missing
    assert "No lesson shows" in unshown


def test_a_picture_that_is_no_longer_drawn_is_missed():
    picture = nbformat.v4.new_output("display_data", {"image/png": "", "text/plain": "Chart"})
    cell = nbformat.v4.new_code_cell("chart", execution_count=1, outputs=[picture])
    assert check.not_compared(cell, [picture]) is None
    assert "1 saved, and 0 now" in check.not_compared(cell, [{"data": {"text/plain": "Chart"}}])


def test_an_exchange_that_no_cell_used_is_reported(course, tmp_path):
    path, journal = course / "notebooks/03_tools.ipynb", Journal(tmp_path, "03_tools")
    first, *others = Recording.load(recording_path("03_tools"))
    for exchange in others:
        journal.add(exchange)
    assert "No cell uses 1 of" in check.unused_exchanges(path, tmp_path)[0]
    journal.add(first)
    assert check.unused_exchanges(path, tmp_path) == []


@pytest.mark.parametrize("tags", [[], ["replay-miss"]])
def test_a_miss_counts_against_its_own_cell_unless_that_is_tagged(tmp_path, tags):
    cell = nbformat.v4.new_code_cell(metadata={"tags": tags})
    Journal(tmp_path, "03_tools").add_miss("Not recorded.")
    assert bool(check.caught_miss(cell, tmp_path)) == (not tags)
    assert check.caught_miss(nbformat.v4.new_code_cell(), tmp_path) is None


@heavy
@pytest.mark.skipif(sys.platform == "win32", reason="it has only ports")
def test_kernels_that_start_together_need_no_ports(course):
    cell = "import ipykernel as k\nassert k.get_connection_info(unpack=True)['transport'] == 'ipc'"
    for name in ("91_one", "92_two"):
        notebook = nbformat.v4.new_notebook()
        notebook.cells = [nbformat.v4.new_code_cell(cell, execution_count=1)]
        nbformat.write(notebook, course / f"notebooks/{name}.ipynb")
    status, said = course_command("check", "91", "92", cwd=course)
    assert status == 0, said


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_notebook_that_needs_the_sandbox_is_skipped_only_where_there_is_none(
    course, monkeypatch, is_installed
):
    monkeypatch.setattr(nbval_plugin, "find_spec", lambda name: is_installed)
    for name, needs_it in [("recipe_write_code", True), ("recipe_memory", False)]:
        marks = []
        item = SimpleNamespace(add_marker=marks.append)
        notebook = read(course / f"notebooks/{name}.ipynb")
        hook = nbval_plugin.pytest_make_collect_report(
            SimpleNamespace(nb=notebook, compare_outputs=False)
        )
        next(hook)
        with pytest.raises(StopIteration):
            hook.send(SimpleNamespace(result=[item]))
        assert [mark.name for mark in marks] == (["skip"] if needs_it and not is_installed else [])
