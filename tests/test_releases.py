"""The two promises: the last release's programs run, and what any release stored opens."""

import ast
import asyncio
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from importlib import import_module

import pytest
from fastapi.testclient import TestClient
from support.chat_wire import reply
from support.course import ROOT, cells
from support.lesson_runner import execute
from support.loopback import Loopback, polite_model
from support.system import run

from helpers import Assistant, Tool, cases, liquor, pharmacy
from helpers.commands.shared import notebooks
from helpers.desk import database
from helpers.desk.assistant import Desk
from helpers.desk.service import create_app
from helpers.replay.recordings import Recording
from helpers.teaching.passes import has_passed
from toolcalling.testing import FakeModel, Recorded

LAST = "34ec65b"
RELEASES = ["c3b8fa9", "9f84c90", LAST]
# Its manual names these in prose. The names that it or a lesson imports are found by the test.
ALSO_SHOWN = {
    "helpers.commands.classroom": ["environment"],
    "helpers.commands.nbval_plugin": [],
    "helpers.shop.service": ["create_app"],
    "helpers.teaching.expectations": ["expect", "schema_says"],
}

STORE_THINGS = """
from pathlib import Path
from helpers import Assistant, Tool
from helpers.teaching.passes import keep_pass
from helpers.testing import FakeModel, call
from {testing} import Recorded

tool = Tool("order", "", dict(), print, needs_approval=True)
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
STORE_A_DESK = """
from pathlib import Path
from helpers.desk import database
from helpers.desk.assistant import Desk
from helpers.desk.passages import read_folder
from helpers.testing import FakeModel, call

with database.opened(Path("desk.db")) as db:
    database.set_up(db, read_folder(Path(database.__file__).with_name("documents")))
    Path("token").write_text(token := database.invite(db, "ana"))
    answer = '{"text": "2,990.", "sources": ["delivery.md#1"]}'
    model = FakeModel([call("search_help", query="delivery cost"), answer])
    desk, ana = Desk(model.client, model.model, db, "ana"), database.holder_of(db, token)
    ana.shown = [{"question": "Delivery?", **vars(desk.ask("Delivery?"))}]
    ana.saved = desk.assistant.save()
    db.execute("UPDATE orders SET refund = 'requested' WHERE id = 1002")
    database.store_conversation(db, ana)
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
    """With the steps that CHANGELOG.md gives for its lessons 06, 08 and 19."""
    course = unpacked(LAST, tmp_path_factory.mktemp("release"))
    lesson, rum = course / "notebooks/06_build_an_assistant.ipynb", "¿Tienen ron? ¿Cuánto cuesta?"
    lesson.write_bytes(lesson.read_bytes().replace(rum.encode(), b"Do you sell gin?"))
    lesson, run = course / "notebooks/08_tools_that_act.ipynb", b"tool.run(json.dumps(arguments)"
    lesson.write_bytes(lesson.read_bytes().replace(run, run + b", approved=True"))
    lesson = course / "notebooks/19_trace_and_evaluate.ipynb"
    text = lesson.read_bytes().replace(b"Answer(BaseModel)", b"Answer(desk.answers.Answer)")
    lesson.write_bytes(text.replace(b"case.refunds if", b"case.filed if"))
    return course


def run_its_lesson(release, monkeypatch, number):
    async def run_all():
        for cell in cells(next(release.glob(f"notebooks/{number:02}_*.ipynb"))):
            if cell.cell_type == "code":
                printed.append(await execute(cell.source, names))

    monkeypatch.chdir(release / "notebooks")
    names, printed = {"__name__": "lesson"}, []
    asyncio.run(run_all())
    return names, "".join(printed)


@pytest.mark.parametrize("number", range(17))
def test_its_lessons_run_to_the_end_on_its_recordings(release, monkeypatch, number):
    names, printed = run_its_lesson(release, monkeypatch, number)
    assert names["lesson"].live is False
    assert "Replay: no key" in printed


@pytest.mark.parametrize("number", [17, 18, 19])
def test_its_desk_lessons_run_to_the_end_on_a_model(release, server, monkeypatch, number):
    """They send the desk's passages, which have changed, so their recordings no longer fit."""

    def model(request):
        if request.path.endswith("responses"):
            said = {"type": "message", "content": [{"type": "output_text", "text": "Hello."}]}
            return {"status": "completed", "output": [said]}
        form = request.body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        values = {"quote": "", "text": "Hello.", "kind": "answer", "sources": []}
        return reply(json.dumps({name: values[name] for name in form.get("properties", [])}))

    server.answer = model
    names, _ = run_its_lesson(release, monkeypatch, number)
    assert names["lesson"].live
    assert len(server.requests) > 3


def test_its_terminal_chat_replays(release):
    code, output = run(sys.executable, "-m", "helpers.commands", "chat", input="1\n", cwd=release)
    assert code == 0, output
    assert "Running get_categories" in output, output


@pytest.mark.heavy
def test_its_conftest_runs_its_lessons_in_real_kernels(release):
    words = ["--nbval-lax", "--ignore-glob=*/1[789]_*", "notebooks"]
    code, output = run(sys.executable, "-m", "pytest", *words, cwd=release)
    assert code == 0, output
    assert " passed" in output, output
    assert "skipped" not in output, output


@pytest.mark.heavy
def test_a_copy_of_its_shop_passes_its_tests(release, tmp_path):
    shutil.copytree(release.parent / "old/helpers/shop", tmp_path / "my_shop")
    code, output = run(sys.executable, "-m", "pytest", "my_shop", cwd=tmp_path)
    assert code == 0, output
    assert " passed" in output, output


@pytest.mark.heavy
def test_a_copy_of_its_help_desk_passes_its_tests_on_todays_library(release, tmp_path):
    desk = release.parent / "old/helpers/desk"
    shutil.copytree(desk, tmp_path / "desk", ignore=shutil.ignore_patterns("project"))
    shutil.move(tmp_path / "desk/documents", tmp_path)
    shutil.copytree(desk / "project", tmp_path, dirs_exist_ok=True)
    code, output = run(sys.executable, "-m", "pytest", cwd=tmp_path)
    assert code == 0, output
    assert " passed" in output, output


def test_every_name_that_it_showed_is_there_with_the_same_arguments(release):
    source = release.parent / "old"
    modules = {
        ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): tree
        for top, package in [(source, "helpers"), (source / "toolcalling/src", "toolcalling")]
        for path in top.glob(f"{package}/**/*.py")
        if (tree := ast.parse(path.read_bytes()))
    }
    imported, checked = imported_in(release), 0
    for module, tree in modules.items():
        shown = {*exported(tree), *imported[module], *ALSO_SHOWN.get(module, [])}
        if shown or module in ALSO_SHOWN:
            defined = definitions(tree, modules)
            for name in shown:
                exec(f"from {module} import {name} as today", found := {})
                assert_same_arguments(defined.get(name), found["today"])
                checked += 1
            import_module(module)
    assert checked > 90


def imported_in(course):
    """The names that its lessons and its manual import, by module."""
    texts = [path.read_text("utf-8") for path in course.glob("docs/**/*.md")]
    texts += [cell.source for path in course.glob("notebooks/*.ipynb") for cell in cells(path)]
    names = defaultdict(set)
    for module, listed in re.findall(r"(?m)^from ([\w.]+) import ([\w, ]+)$", "\n".join(texts)):
        names[module] |= {name.split()[0] for name in listed.split(",")}
    return names


def definitions(tree, modules):
    """Its functions and classes, and those that it imports from the course, by name."""
    found = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    for node in ast.walk(tree):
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


@pytest.mark.parametrize("commit", RELEASES)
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
    assert liquor.get_products()["total"] > 50
    assert pharmacy.shelf()
    assert len(cases.load_cases()) == 36


def run_on_its_source(course, program, **settings):
    old = course.parent / "old"
    path = os.pathsep.join(map(str, [old, old / "toolcalling/src"]))
    env = os.environ | {"PYTHONPATH": path, **settings}
    assert run(sys.executable, "-c", program, cwd=course, env=env) == (0, "")


@pytest.mark.parametrize(
    ("commit", "testing"), [("9f84c90", "helpers.testing.recorded"), (LAST, "toolcalling.testing")]
)
def test_saved_conversations_recorded_tests_and_progress_open(
    commit, testing, tmp_path, monkeypatch
):
    """tests/shop/test_service.py opens the shop's database."""
    release = unpacked(commit, tmp_path)
    with Loopback(polite_model) as server:
        program = STORE_THINGS.format(testing=testing)
        run_on_its_source(release, program, OPENAI_BASE_URL=f"{server.url}/v1")
    monkeypatch.chdir(release)

    ran = []
    tool = Tool("order", "", {}, lambda bottles: ran.append(bottles), needs_approval=True)
    assistant = Assistant(FakeModel(["Done."]).client, "a-model", [tool], pause_for_approval=True)
    assistant.restore(saved := (release / "saved.json").read_text())
    assert json.loads(saved)["format"] == 1
    assert assistant.messages == json.loads(saved)["messages"]
    assert (assistant.resume(approved=["call_1"]).stop, ran) == ("done", [2])

    recorded = Recorded(release / "test.json")
    recorded.ignore("Friday")
    assert Assistant(recorded.client, recorded.model).ask("It is Friday.").text == "Hello."
    assert has_passed("03.1")


def test_its_desks_database_opens(release):
    run_on_its_source(release, STORE_A_DESK)
    answer = {"quote": "Delivery costs 2,990 pesos.", "text": "Yes.", "kind": "answer"}
    model = FakeModel([json.dumps(answer)])
    app = create_app(release / "desk.db", lambda db, who: Desk(model.client, "a-model", db, who))
    web = TestClient(app, headers={"Authorization": f"Bearer {(release / 'token').read_text()}"})
    view = web.get("/me").json()
    [turn] = view["turns"]
    assert (turn["question"], turn["text"], turn["kind"]) == ("Delivery?", "2,990.", "answer")
    assert [source["id"] for source in turn["sources"]] == ["delivery.md#1"]
    assert view["records"][1] == "Order 1002: Red wine (refund requested)"
    assert web.post("/questions", json={"text": "Delivery, really?"}).json()["text"] == "Yes."
    assert "2,990." in model.messages[1]["content"]
    with database.opened(release / "desk.db") as db:
        [[saved]] = db.execute("SELECT saved FROM people")
    assert "search_help" in saved
