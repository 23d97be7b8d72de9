"""Copies of the course, its command, and its notebooks."""

import shutil
import sys
from pathlib import Path

import nbformat
from support.chat_wire import HELLO
from support.system import run

ROOT = Path(__file__).resolve().parents[2]
LESSONS = sorted(p for p in ROOT.glob("notebooks/[0-9][0-9]_*.ipynb") if ".fresh" not in p.name)
RECIPES = sorted(p for p in ROOT.glob("notebooks/recipe_*.ipynb") if ".fresh" not in p.name)
NOTEBOOKS = [*LESSONS, *RECIPES]


def copy_course(folder):
    for name in ("notebooks", "data", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "*.fresh*"))
    shutil.copy(ROOT / "conftest.py", folder)
    return folder


COURSE = [sys.executable, "-X", "utf8", "-m", "helpers.commands"]


def course_command(*words, **options):
    return run(*COURSE, *words, **options)


def write_notebook(path, *sources):
    cells = [nbformat.v4.new_markdown_cell("# A lesson"), *map(nbformat.v4.new_code_cell, sources)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), str(path))


def by_requests(lesson, timeout=None, **body):
    url = f"{lesson.client.base_url}chat/completions"
    body = {"model": lesson.model, "messages": HELLO, **body}
    return lesson.http.post(url, json=body, timeout=timeout).json()


def cells(path):
    return nbformat.read(path, as_version=4).cells


def execute(source, names):
    exec(compile(source, "lesson", "exec", dont_inherit=True), names)


def run_lesson(path):
    names = {"__name__": "lesson"}
    for cell in cells(path):
        if cell.cell_type == "code":
            execute(cell.source, names)
    return names
