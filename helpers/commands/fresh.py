"""`course fresh`: a clean copy of a lesson. The learner's own is never touched."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

from helpers.commands.notebooks import all_lessons, own_root, select
from helpers.errors import CourseError
from helpers.files import SHIPPED

ORIGINALS = ".originals"


def keep_originals() -> None:
    """A download with no git history has no other clean copy, so take one before any editing."""
    folder = own_root() / ORIGINALS
    folder.mkdir(exist_ok=True)
    for lesson in all_lessons():
        if not (folder / lesson.name).exists():
            shutil.copyfile(lesson, folder / lesson.name)


def run(lesson: str) -> int:
    root = own_root()
    folders = (root / "notebooks", root / ORIGINALS, SHIPPED / "notebooks")
    names = {path.name for folder in folders for path in folder.glob("[!.]*.ipynb")}
    known = [Path(name) for name in sorted(names) if ".fresh" not in name]
    name = select([lesson], among=known)[0]
    clean = _original(root, name.name)
    copies = (root / "notebooks" / f"{name.stem}.fresh{n or ''}.ipynb" for n in count())
    copy = next(path for path in copies if not path.exists())
    copy.write_bytes(clean)
    print(f"Made notebooks/{copy.name}. Your own {name} is as you left it.")
    return 0


def _original(root: Path, name: str) -> bytes:
    if shutil.which("git") and (root / ".git").exists() and root == SHIPPED:
        command = ["git", "show", f"HEAD:./notebooks/{name}"]
        committed = subprocess.run(command, cwd=root, capture_output=True)
        if committed.returncode == 0:
            return committed.stdout
    for path in (root / ORIGINALS / name, SHIPPED / "notebooks" / name):
        if path.is_file() and path.parent != root / "notebooks":
            return path.read_bytes()
    raise CourseError(f"No clean copy of {name} was kept. Download the course again for one.")
