"""Whether a folder that `course init` made still goes with the installed package."""

from importlib.metadata import version
from pathlib import Path

from helpers.commands.shared.originals import ORIGINALS
from helpers.replay.folder import SHIPPED, write_new

STAMP = Path(ORIGINALS, "release.txt")


def installed() -> str:
    return version("function-calling-course")


def stamp(folder: Path) -> None:
    write_new(folder / STAMP, installed())


def mismatch(folder: Path) -> str | None:
    """What to tell the owner of a folder from another release."""
    if folder.resolve() == SHIPPED or not (folder / STAMP).is_file():
        return None
    release = (folder / STAMP).read_text("utf-8", "replace").strip()
    if release == installed():
        return None
    return (
        f"This folder was made by release {release}, and {installed()} is installed. Run "
        "`course init` on a new folder, and bring your .env and your work across. CHANGELOG.md "
        'has the steps, under "Update a course folder".'
    )
