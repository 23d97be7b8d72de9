"""`course fresh`: a clean copy of a lesson. The learner's own is never touched."""

from itertools import count
from pathlib import Path

from helpers.commands.shared.editions import Edition
from helpers.commands.shared.notebooks import is_scratch, own_root, select
from helpers.commands.shared.originals import ORIGINALS, original
from helpers.replay.folder import CHAT, LANGUAGE_FILE, SHIPPED, language_of, write_new
from toolcalling import CourseError


def run(lesson: str) -> int:
    root = own_root()
    name = _lesson_meant(root, lesson)
    clean = original(root, name.name)
    if clean is None:
        raise CourseError(
            f"No clean copy of {name} was kept. If it is one of the course's lessons, download "
            f"the course again. If it is your own, `course record {name.stem}` keeps one."
        )
    translated = sorted(path.parent for path in root.glob(f"notebooks-*/{LANGUAGE_FILE}"))
    for folder in [root / "notebooks", *translated]:
        content = Edition(folder, language_of(folder).language).lesson(name.stem, clean)
        if write_new(folder / name, content):
            print(f"Put {folder.name}/{name} back.")
            continue
        copies = (folder / f"{name.stem}.fresh{n or ''}.ipynb" for n in count())
        copy = next(path for path in copies if write_new(path, content))
        print(f"Made {folder.name}/{copy.name}. Your own {name} is as you left it.")
    return 0


def _lesson_meant(root: Path, lesson: str) -> Path:
    """The lesson itself, even if it was deleted, and not a learner's renamed copy of it."""
    folders = (root / "notebooks", root / ORIGINALS, SHIPPED / "notebooks")
    paths = [path for folder in folders for path in folder.glob("*.ipynb")]
    recorded = {path.stem for path in root.glob("data/recordings/*.json")}
    names = {Path(path.name) for path in paths if not is_scratch(path)}
    names |= {Path(f"{stem}.ipynb") for stem in recorded - {CHAT}}
    matches = select([lesson], among=sorted(names))
    return min(matches, key=lambda name: (name.stem not in recorded, len(name.stem)))
