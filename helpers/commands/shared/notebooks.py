"""Finding lessons, and the one reader of notebook files."""

import json
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4.rwbase import rejoin_lines

from helpers.replay.folder import LANGUAGE_FILE, PACKAGE, course_root
from toolcalling import CourseError

_SCRATCH = re.compile(r"\.fresh\d*$|^Untitled\d*$|-Copy\d+$|^\.")


def own_root() -> Path:
    """A course folder that may be written to, which the inside of a package is not."""
    root = course_root()
    if root.is_relative_to(PACKAGE):
        raise CourseError("This is not a course folder. Run `course init DIR`, then go into DIR.")
    return root


def is_scratch(path: Path) -> bool:
    return bool(_SCRATCH.search(path.stem))


def all_lessons() -> list[Path]:
    """Those in notebooks/, unless we are working in a translated folder beside it."""
    is_translated = Path(LANGUAGE_FILE).exists()
    return lessons_in(Path.cwd() if is_translated else course_root() / "notebooks")


def lessons_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.ipynb") if not is_scratch(path))


def recorded_in(root: Path) -> list[Path]:
    """The course's lessons. Any other notebook, having no recording, is a draft or is private."""
    recordings = root / "data" / "recordings"
    return [p for p in lessons_in(root / "notebooks") if (recordings / f"{p.stem}.json").is_file()]


def files_in(folder: Path) -> list[Path]:
    """Every file under a folder, but for those that are hidden or that Python made."""
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [folder / path for path in paths if not is_hidden(path)]


def is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in path.parts)


def select(names: list[str], among: list[Path] | None = None) -> list[Path]:
    lessons = all_lessons() if among is None else among
    if not lessons:
        raise CourseError("There are no notebooks here. `course init .` puts them back.")
    chosen = []
    for name in names:
        stem = Path(name).name.removesuffix(".ipynb")
        found = [p for p in lessons if p.stem == stem or p.stem.startswith(f"{stem:0>2}_")]
        if not found:
            known = ", ".join(path.stem for path in lessons)
            raise CourseError(f"There is no lesson {name!r}. Choose from: {known}.")
        chosen += found
    return list(dict.fromkeys(chosen)) or lessons


def read(path: Path) -> Any:
    advice = f" `course fresh {path.stem}` makes a clean copy."
    return parse(path.read_bytes(), path.name, advice)


def needs_sandbox(notebook: Any) -> bool:
    """Whether it uses pydantic-monty, which has no build for a browser or for Windows on Arm."""
    return any("sandbox" in cell.metadata.get("tags", []) for cell in notebook.cells)


def as_bytes(notebook: Any) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def parse(content: bytes, name: str, advice: str = "") -> Any:
    """It is not checked against Jupyter's schema, which would take long on a class's hand-ins."""
    try:
        return rejoin_lines(nbformat.from_dict(json.loads(content)))
    except (ValueError, AttributeError, TypeError, RecursionError, LookupError):
        raise CourseError(f"{name} is damaged.{advice}") from None
