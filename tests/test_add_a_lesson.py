"""Follow docs/authors/add-a-lesson.md in a copy of the project, with its own code and commands."""

import os
import re
import shutil
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support.chat_wire import reply
from support.course import COURSE, ROOT, copy_course
from support.loopback import Loopback
from support.system import run

from helpers.commands.shared.originals import keep_originals

PAGE = (ROOT / "docs/authors/add-a-lesson.md").read_text("utf-8")
CHECK = 'check("20.1", ask)'
STARTER = f"def ask(client, model, question, tool):\n    raise NotImplementedError\n\n\n{CHECK}"
SOLUTION = """\
import json


def ask(client, model, question, tool):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        message = client.chat.completions.create(
            model=model, messages=messages, tools=[tool.as_chat()], max_completion_tokens=200
        ).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            try:
                result = json.dumps(tool.run(call.function.arguments))
            except Exception:
                result = json.dumps({"error": "The tool failed."})
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None
"""
MORE_ANSWERS = """
WRONG["20.1"][1:] = [(", max_completion_tokens=200", "", "cap"), ("call.id", "'1'")]
RIGHT["20.1"] = [("=200", "=300"), ("for _ in", "for step in")]
"""


def block(holding):
    blocks = re.findall(r"(?ms)^( *)```python\n(.*?)^ *```", PAGE)
    [code] = [re.sub(f"(?m)^{indent}", "", code) for indent, code in blocks if holding in code]
    return code.strip()


def span(start):
    return re.search(f"`({re.escape(start)}[^`]*)`", PAGE)[1]


def tagged(cell, tag):
    cell.metadata.tags = [tag]
    return cell


def folded(title, text):
    cell = new_markdown_cell(f"<details><summary>{title}</summary>\n\n{text}\n\n</details>")
    return tagged(cell, title.lower())


@pytest.mark.heavy
def test_a_lesson_made_as_the_page_says_is_recorded_checked_tested_and_published(tmp_path):
    clone = copy_course(tmp_path / "clone")
    for name in ("helpers", "tests", "toolcalling"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, clone)
    keep_originals(clone)  # as `course lab` does

    def follow(line):
        program, *words = line.split()
        command = COURSE if program == "course" else [sys.executable]
        return run(*command, *words, cwd=clone, env=os.environ | {"PYTHONPATH": str(clone)})

    def succeeds(line):
        code, output = follow(line)
        assert code == 0, output
        return output

    for name in ("images/chart.png", "handout.pdf", "menu.csv", "prices.py"):
        (path := clone / "notebooks" / name).parent.mkdir(exist_ok=True)
        path.write_text("gin = 1\n")
    prose = f"It names Carménère in one message. {span('![A chart')} {span('[the handout')}"
    cells = [
        new_markdown_cell(span("# 20 ·")),
        new_code_cell(block("connect(")),
        new_code_cell(block("Name one Chilean grape")),
        new_markdown_cell(prose),
        new_code_cell(f"{span('import prices')}\nwith {span('open(')} as file:\n    file.read()"),
        new_code_cell("from helpers.teaching import check, progress"),
        new_markdown_cell(span("### Exercise 1")),
        tagged(new_code_cell(STARTER), "exercise"),
        folded("Hint", "Loop."),
        folded("Solution", f"```python\n{SOLUTION}\n\n{CHECK}\n```"),
        new_code_cell(span('progress("20')),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = new_notebook(cells=cells, metadata=kernel)
    nbformat.write(notebook, clone / "notebooks" / span("20_my_lesson"))
    (clone / span("helpers/teaching/checks/lesson_20")).write_text(block("CHECKS ="), "utf-8")
    (clone / span("tests/lessons/lesson_20")).write_text(block("WRONG =") + MORE_ANSWERS, "utf-8")

    with Loopback(lambda request: reply("Carménère.")) as server:
        (clone / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1")
        succeeds(span("course record 20"))
    succeeds(span("course check 20"))
    succeeds(span("python -m pytest tests/test_lessons.py"))
    assert "20.1 passes: 200 -> " in follow(span("python -m pytest -m heavy"))[1]

    assert "20_my_lesson.ipynb links to" not in succeeds("course site site")
    for folder in (clone / "site/notebooks", clone / "site/es/notebooks"):
        page = BeautifulSoup((folder / "20_my_lesson.html").read_bytes(), "html.parser").main
        assert (folder / page.img["src"]).is_file()
        assert (folder / page.a["href"]).is_file()
