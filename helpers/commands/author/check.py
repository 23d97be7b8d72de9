"""`course check`, and the faults that it looks for beyond nbval's comparison of outputs."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from helpers.commands.shared.notebooks import read, select
from helpers.replay.folder import course_root
from helpers.replay.journal import take_misses, used_in
from helpers.replay.recordings import Recording
from helpers.replay.settings import load_settings
from toolcalling.plumbing import LiveTransport
from toolcalling.text import shorten

MOST_WORKERS = 8  # each has a kernel, and a laptop has only so much memory

MISS_TAG = "replay-miss"  # on a cell that shows a miss on purpose

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMAGE = re.compile(r"""(?:!\[.*?\]\(\s*|<img\b[^>]*?\bsrc=["'])([^\s"')#?]+)""", re.DOTALL)
_LISTED = 5


def run(lessons: list[str], live: bool) -> int:
    paths = select(lessons)
    for path in paths:
        read(path)  # so that a damaged notebook gets a plain message
    if live:
        settings = load_settings(mode="live")
        print(f"Checking against {settings.model} at {settings.server}.", flush=True)
        LiveTransport(settings).ping()  # so that a wrong model fails once, not in every lesson
    # Each request has a timeout of its own, and one cell can keep a slow model busy for an hour.
    patient = "--nbval-cell-timeout=86400"
    mode = ["--nbval-lax", "--course-live", patient] if live else ["--nbval"]
    plugins = ["-p", "helpers.commands.nbval_plugin", "-p", "no:cacheprovider"]
    options = ["--no-header", "-rN", *plugins, *mode, *([] if live else _in_parallel(len(paths)))]
    command = [sys.executable, "-m", "pytest", *options, *map(str, paths)]
    return subprocess.call(command, cwd=course_root())


def _in_parallel(lessons: int) -> list[str]:
    """Each worker takes whole lessons. An extra one keeps the cores busy while kernels start."""
    workers = min(lessons, (os.cpu_count() or 1) + 1, MOST_WORKERS)
    return ["--numprocesses", str(workers), "--dist", "loadfile"] if workers > 1 else []


def caught_miss(cell: Any, journal: Path) -> str | None:
    """Call this after every cell. It reports a replay miss that the cell caught."""
    misses = take_misses(journal)
    if misses and not {MISS_TAG, "raises-exception"} & set(cell.metadata.get("tags", [])):
        return (
            f"The cell caught this error, and went on. If it is meant to, tag it {MISS_TAG}.\n"
            + misses[0]
        )
    return None


def not_compared(cell: Any, outputs: list[Any]) -> str | None:
    """nbval passes a cell that was saved unrun, and never looks at a picture."""
    if cell.source.strip() and cell.execution_count is None:
        return "This cell was saved without being run, so there is nothing to compare."
    saved, now = _pictures(cell.outputs), _pictures(outputs)
    return None if saved == now else f"Pictures in its output: {saved} saved, and {now} now."


def figure_problems(path: Path, notebook: Any) -> list[str]:
    prose = [_CODE.sub("", cell.source) for cell in notebook.cells if cell.cell_type == "markdown"]
    links = [unquote(link) for text in prose for link in _IMAGE.findall(text) if ":" not in link]
    problems = [
        f"It shows {link}, which is missing."
        for link in links
        if not (path.parent / link).is_file()
    ]
    number = path.stem.partition("_")[0]
    lessons = [lesson.read_bytes() for lesson in path.parent.glob("*.ipynb")]
    for figure in sorted(path.parent.glob("figures/*")):
        shown = any(figure.name.encode() in lesson for lesson in lessons)
        if figure.name.startswith(f"{number}_") and not shown:
            problems.append(f"No lesson shows figures/{figure.name}. Put it back, or delete it.")
    return problems


def unused_exchanges(path: Path, journal: Path) -> list[str]:
    used = used_in(journal).get(path.stem)
    if used is None:  # it has no recording of its own
        return []
    file = path.parent.parent / "data" / "recordings" / f"{path.stem}.json"
    unused = [e.request for e in Recording.load(file) if e not in used and not e.optional]
    if not unused:
        return []
    return [
        f"No cell uses {len(unused)} of the exchanges in data/recordings/{file.name}:",
        *(f"  {r.path}  {shorten(r.question or '', 70)}" for r in unused[:_LISTED]),
        f"Was a cell deleted? If that is right: course record {path.stem} --offline --prune",
    ]


def _pictures(outputs: list[Any]) -> int:
    return sum(form.startswith("image/") for output in outputs for form in output.get("data", {}))
