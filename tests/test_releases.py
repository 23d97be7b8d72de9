"""The two promises: the last release's programs run, and what any release stored opens."""

import ast
import asyncio
import inspect
import json
import os
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from lesson_runner import execute
from support import ROOT, Loopback, cells, polite_model, run

from helpers import Assistant, Tool, cases, liquor, pharmacy
from helpers.commands import notebooks
from helpers.replay.recordings import Recording
from helpers.teaching.passes import has_passed
from toolcalling.testing import FakeModel, Recorded

FIRST, LAST = "c3b8fa9", "9f84c90"
# Shown by its manual or its lessons, though in no __all__.
ALSO_SHOWN = {
    "helpers.commands.classroom": ["environment"],
    "helpers.commands.nbval_plugin": [],
    "helpers.replay.recordings": ["Recording", "recording_path"],
    "helpers.shop.service": ["create_app"],
    "helpers.teaching.expectations": [
        "attempt",
        "attempt_async",
        "expect",
        "require",
        "same",
        "schema_says",
    ],
    "helpers.teaching.pytest_runs": ["run_pytest"],
    "helpers.teaching.sessions": ["connected"],
    "helpers.teaching.views": ["panel", "stack"],
}
# CHANGELOG.md gives the step for each of these.
MOVED = {"helpers.calling.assistant": "toolcalling"}
DELETED = {"Chart", "new_figure"}

STORE_THINGS = """
from pathlib import Path
from helpers import Assistant, Tool
from helpers.teaching.passes import keep_pass
from helpers.testing import FakeModel, call
from helpers.testing.recorded import Recorded

tool = Tool("order", "", {}, print, needs_approval=True)
model = FakeModel([call("order", bottles=2)])
assistant = Assistant(model.client, "a-model", [tool], "Be brief.", pause_for_approval=True)
assistant.ask("Two gins")
Path("saved.json").write_text(assistant.save())
recorded = Recorded(Path("test.json"), record_with=Path())
recorded.ignore("Monday")
Assistant(recorded.client, recorded.model).ask("It is Monday.")
recorded.finish()
keep_pass("03.1")
"""


def unpacked(commit, folder):
    """Its course folder as `course init` made it, with its source in `old`, out of reach."""
    try:
        archive = ["git", "archive", "-o", folder / "all.tar", commit]
        subprocess.run(archive, cwd=ROOT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        if os.environ.get("CI"):
            raise
        pytest.skip("needs the project's git history")
    shutil.unpack_archive(folder / "all.tar", folder / "old")
    course = folder / "course"
    course.mkdir()
    for name in ("notebooks", "data", "docs", "conftest.py", ".env.example"):
        shutil.move(folder / "old" / name, course)
    return course


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpacked(LAST, tmp_path_factory.mktemp("release"))


@pytest.mark.parametrize("number", range(17))
def test_its_lessons_run_to_the_end_on_its_recordings(release, monkeypatch, number):
    async def run_all():
        for cell in cells(next(release.glob(f"notebooks/{number:02}_*.ipynb"))):
            if cell.cell_type == "code":
                printed.append(await execute(cell.source, names))

    monkeypatch.chdir(release / "notebooks")
    names, printed = {"__name__": "lesson"}, []
    asyncio.run(run_all())
    assert names["lesson"].live is False and "Replay: no key" in "".join(printed)


def test_its_terminal_chat_replays(release):
    code, output = run(sys.executable, "-m", "helpers.commands", "chat", input="1\n", cwd=release)
    assert code == 0 and "Running get_categories" in output, output


@pytest.mark.heavy
def test_its_conftest_runs_its_lessons_in_real_kernels(release):
    code, output = run(sys.executable, "-m", "pytest", "--nbval-lax", "notebooks", cwd=release)
    assert code == 0 and " passed" in output and "skipped" not in output, output


@pytest.mark.heavy
def test_a_copy_of_its_shop_passes_its_tests_after_the_changelogs_two_edits(release, tmp_path):
    shutil.copytree(release.parent / "old/helpers/shop", tmp_path / "my_shop")
    for file in tmp_path.glob("my_shop/*.py"):
        text = file.read_text("utf-8").replace("helpers.calling.assistant", "toolcalling")
        file.write_text(text.replace("helpers.testing.recorded", "toolcalling.testing"), "utf-8")
    code, output = run(sys.executable, "-m", "pytest", "my_shop", cwd=tmp_path)
    assert code == 0 and " passed" in output, output


def test_every_name_that_it_showed_is_there_with_the_same_arguments(release):
    source = release.parent / "old"
    modules = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): tree
        for path in source.glob("helpers/**/*.py")
        if (tree := ast.parse(path.read_bytes()))
    }
    checked = 0
    for module, tree in modules.items():
        if module in ALSO_SHOWN or exported(tree):
            today, defined = import_module(MOVED.get(module, module)), definitions(tree, modules)
            for name in {*exported(tree), *ALSO_SHOWN.get(module, [])} - DELETED:
                assert_same_arguments(defined.get(name), getattr(today, name))
                checked += 1
    assert checked > 55


def definitions(tree, modules):
    """Its functions and classes, and those that it imports from the course, by name."""
    found = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module in modules:
            theirs = definitions(modules[node.module], {})
            found |= {one.name: theirs.get(one.name) for one in node.names}
    return found


def exported(tree):
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return []


def assert_same_arguments(old, today):
    if isinstance(old, ast.ClassDef):
        for method in old.body:
            is_method = isinstance(method, ast.FunctionDef) and not method.decorator_list
            if is_method and (method.name == "__init__" or not method.name.startswith("_")):
                assert_same_arguments(method, getattr(today, method.name))
    elif old:
        parameters = list(inspect.signature(today).parameters)
        positional = [argument.arg for argument in old.args.args]
        assert parameters[: len(positional)] == positional, today
        assert {argument.arg for argument in old.args.kwonlyargs} <= set(parameters), today


@pytest.mark.parametrize("commit", [FIRST, LAST])
def test_the_recordings_data_and_notebooks_of_each_release_open_whole(
    commit, tmp_path, monkeypatch
):
    monkeypatch.chdir(course := unpacked(commit, tmp_path))
    recordings = list(course.glob("data/recordings/*.json"))
    for path in recordings:
        stored, recording = json.loads(path.read_bytes())["exchanges"], Recording.load(path)
        assert [one.response.body for one in recording] == [
            one["response"]["body"] for one in stored
        ]
        assert all(recording.find(one.request) == one for one in recording)
    for path in course.glob("notebooks/*.ipynb"):
        assert notebooks.read(path).cells == cells(path)
    assert len(recordings) > 12
    assert (
        liquor.get_products()["total"] > 50 and pharmacy.shelf() and len(cases.load_cases()) == 36
    )


def test_its_saved_conversations_recorded_tests_and_progress_open(release, monkeypatch):
    """tests/test_service.py opens its shop's database."""
    with Loopback(polite_model) as server:
        old = {"PYTHONPATH": str(release.parent / "old"), "OPENAI_BASE_URL": f"{server.url}/v1"}
        made = run(sys.executable, "-c", STORE_THINGS, cwd=release, env=os.environ | old)
    assert made == (0, "")
    monkeypatch.chdir(release)

    ran = []
    tool = Tool("order", "", {}, lambda bottles: ran.append(bottles), needs_approval=True)
    assistant = Assistant(FakeModel(["Done."]).client, "a-model", [tool], pause_for_approval=True)
    assistant.restore(saved := (release / "saved.json").read_text())
    assert assistant.messages == json.loads(saved)["messages"]
    assert (assistant.resume(approved=["call_1"]).stop, ran) == ("done", [2])

    recorded = Recorded(release / "test.json")
    recorded.ignore("Friday")
    assert Assistant(recorded.client, recorded.model).ask("It is Friday.").text == "Hello."
    assert has_passed("03.1")
