"""The two promises: what was released keeps working on today's `helpers`."""

import ast
import inspect
import os
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from support import ROOT, run, run_lesson

RELEASE = "c3b8fa9"
# Named in that release's manual or imported by its lessons, though in no __all__.
ALSO_PUBLIC = {
    "helpers.connection.settings": ["DEFAULT_MODEL"],
    "helpers.teaching.views": ["panel", "stack"],
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Its course folder as `course init` made it, with its source in `old`, out of reach."""
    folder = tmp_path_factory.mktemp("release")
    try:
        archive = ["git", "archive", "-o", folder / "all.tar", RELEASE]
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


@pytest.mark.parametrize("number", range(12))
def test_its_lessons_run_to_the_end_on_its_recordings(release, monkeypatch, number):
    monkeypatch.chdir(release / "notebooks")
    names = run_lesson(next(release.glob(f"notebooks/{number:02}_*.ipynb")))
    assert names["lesson"].live is False


def test_its_terminal_chat_replays(release):
    code, output = run(sys.executable, "-m", "helpers.commands", "chat", input="1\n", cwd=release)
    assert code == 0 and "Running get_categories" in output, output


@pytest.mark.heavy
def test_its_conftest_runs_its_lessons_in_real_kernels(release):
    code, output = run(sys.executable, "-m", "pytest", "--nbval-lax", "notebooks", cwd=release)
    assert code == 0 and " passed" in output and "skipped" not in output, output


def test_every_name_that_it_exported_is_there_with_the_same_arguments(release):
    source = release.parent / "old"
    modules = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): tree
        for path in source.glob("helpers/**/*.py")
        if (tree := ast.parse(path.read_bytes()))
    }
    defined = {
        node.name: node
        for name, tree in sorted(modules.items(), reverse=True)
        if ".checks" not in name
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }
    checked = 0
    for module, tree in modules.items():
        for name in exported(tree) + ALSO_PUBLIC.get(module, []):
            today = getattr(import_module(module), name)
            if name in defined:
                assert_same_arguments(defined[name], today)
            checked += 1
    assert checked > 30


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
        return
    parameters = list(inspect.signature(today).parameters)
    positional = [argument.arg for argument in old.args.args]
    assert parameters[: len(positional)] == positional, today
    assert {argument.arg for argument in old.args.kwonlyargs} <= set(parameters), today
