"""`course init`: copy the course out of the package."""

from pathlib import Path

from helpers.commands.notebooks import is_scratch
from helpers.commands.originals import ORIGINALS
from helpers.errors import CourseError
from helpers.files import SHIPPED, write_new

FOLDERS = ("notebooks", "data", "docs")
FILES = ("conftest.py", ".env.example")


def run(folder: Path) -> int:
    try:
        written = [_copy(path, folder) for path in _contents()]
    except OSError as error:
        raise CourseError(
            f"Could not write {error.filename} ({error.strerror}). No file is left half written: "
            "put that right, and run the same command again."
        ) from None
    copied, kept = written.count(True), written.count(False)
    print(f"Copied {copied} files into {folder}, and left {kept} that were already there.")
    print("Go into that folder and run `course lab`.")
    return 0


def _contents() -> list[Path]:
    found = [path for name in FOLDERS for path in (SHIPPED / name).rglob("*") if path.is_file()]
    paths = sorted(path.relative_to(SHIPPED) for path in found if not is_scratch(path))
    visible = [
        p for p in paths if not any(part.startswith((".", "__pycache__")) for part in p.parts)
    ]
    return [*visible, *map(Path, FILES)]


def _copy(path: Path, folder: Path) -> bool:
    content = (SHIPPED / path).read_bytes()
    if path.match("notebooks/*.ipynb"):
        write_new(folder / ORIGINALS / path.name, content)
    return write_new(folder / path, content)
