"""Run a lesson once, and hold it to its file in tests/lessons (docs/authors/add-a-lesson.md)."""

import ast
import inspect
import io
import os
import re
import runpy
import subprocess
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import dataclass
from types import SimpleNamespace

import nbformat
from support.course import ROOT, cells

from helpers.replay.folder import course_root

RELEASE = "34ec65b"
FEWEST = {"WRONG": 3, "RIGHT": 2}


@dataclass
class Exercise:
    number: str
    starter: str
    solution: str
    check: str
    to_paste: str  # the solution as it is shown, with its check

    def written(self, answer):
        """The source of an answer, which is whole or else an edit of the solution."""
        if isinstance(answer, str):
            return textwrap.dedent(answer)
        assert answer[0] in self.solution, f"{self.number}'s solution has no {answer[0]!r}"
        return self.solution.replace(*answer[:2])


def has_tag(cell, tag):
    return tag in cell.metadata.get("tags", [])


def exercises(page):
    for index, cell in enumerate(page):
        if has_tag(cell, "exercise"):
            starter, _, check = cell.source.rstrip().rpartition("\n")
            folded = next(c.source for c in page[index:] if "<summary>Solution" in c.source)
            solution = re.search(r"Solution<.*?\n```python\n(.*)\n```\n", folded, re.DOTALL)[1]
            answer = solution.removesuffix(check).rstrip()
            yield Exercise(check.split('"')[1], starter, answer, check, solution)


def saved_texts(page):
    """Every form of every saved output, but for pictures that are not text."""
    for cell in page:
        for output in cell.get("outputs", []):
            forms = {"text": output.get("text", ""), **output.get("data", {})}
            yield from (str(text) for form, text in forms.items() if form != "image/png")


def notes_on(path):
    name = path.stem if path.stem.startswith("recipe_") else f"lesson_{path.name[:2]}"
    file = ROOT / f"tests/lessons/{name}.py"
    empty = {
        "WRONG": {},
        "RIGHT": {},
        "RELEASED_WRONG": {},
        "STILL_RIGHT": {},
        "FACTS": [],
        "FACTS_AFTER_EDITS": [],
        "HEAVY": False,
    }
    return SimpleNamespace(**empty | (runpy.run_path(str(file)) if file.exists() else {}))


async def execute(source, names):
    """Run a cell as Jupyter would, inside an event loop. Returns what it printed."""
    code = compile(source, "lesson", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n")) as printed:
        await finished(eval(code, names))
    printed.seek(0)
    return printed.read()


async def finished(value):
    return await value if inspect.isawaitable(value) else value


async def problems_in(path):
    page, notes, names = cells(path), notes_on(path), {"__name__": "lesson"}
    from_starters = await run_cells(page, names)
    problems = list(untrue_facts(page, notes.FACTS, names))
    for name, verify in vars(notes).items():
        if name.startswith("verify_"):
            await finished(verify(names))
    released = released_solutions(path)
    pasted = {name: value for name, value in names.items() if name not in from_starters}
    for exercise in exercises(page):
        problems += await misjudged(exercise, notes, released.get(exercise.number), names)
        if exercise.check in exercise.to_paste:
            said = await execute(exercise.to_paste, pasted)
            if f"Exercise {exercise.number}: passed" not in said:
                problems.append(
                    f"{exercise.number}'s solution, pasted over its cell, gave:\n{said}"
                )
    return problems


async def run_cells(page, names):
    """Returns the names that only the starters define, which a pasted solution would wipe out."""
    # As in a kernel, which finds the files beside its notebook. conftest.py undoes both.
    os.chdir(folder := course_root() / "notebooks")
    sys.path.append(str(folder))
    from_starters = set()
    for cell in page:
        if cell.cell_type == "code":
            before = set(names)
            await execute(cell.source, names)
            if has_tag(cell, "exercise"):
                from_starters |= set(names) - before
    return from_starters


def untrue_facts(page, facts, names):
    prose = " ".join(" ".join(c.source for c in page if c.cell_type == "markdown").split())
    for words, evidence in facts:
        if words not in prose:
            yield f"The prose no longer says {words!r}."
        elif callable(evidence):
            if not evidence(names):
                yield f"The prose says {words!r}, which this run does not bear out."
        elif not any(evidence in text for text in saved_texts(page)):
            yield f"The prose says {words!r}, but no saved output holds {evidence!r}."


async def misjudged(exercise, notes, released, names):
    number = exercise.number
    problems = [
        f"{number} needs {fewest} {kind} answers in tests/lessons."
        for kind, fewest in FEWEST.items()
        if len(set(getattr(notes, kind).get(number, []))) < fewest
    ]
    trials = [(exercise.starter, "not ", "")]
    if exercise.check not in exercise.to_paste:
        trials.append((exercise.solution, "passed", ""))
    for answer in notes.WRONG.get(number, []):
        words = answer[2] if isinstance(answer, tuple) and len(answer) == 3 else ""
        trials.append((exercise.written(answer), "not yet", words))
    trials += [(exercise.written(answer), "passed", "") for answer in notes.RIGHT.get(number, [])]
    if released:
        trials.append((released, "not yet" if number in notes.RELEASED_WRONG else "passed", ""))
    for source, state, words in trials:
        said = await execute(f"{source}\n{exercise.check}", dict(names))
        if f"Exercise {number}: {state}" not in said or words not in said:
            problems.append(f"{source}\nshould be '{state}' {words}, but the check said:\n{said}")
    await execute(exercise.solution, names)  # a later exercise may build on this one
    return problems


def released_solutions(path):
    """Empty for a newer lesson, and where there is no git history."""
    try:
        show = ["git", "show", f"{RELEASE}:notebooks/{path.name}"]
        text = subprocess.run(show, cwd=ROOT, capture_output=True, check=True).stdout.decode()
    except (OSError, subprocess.CalledProcessError):
        return {}
    return {one.number: one.solution for one in exercises(nbformat.reads(text, 4).cells)}
