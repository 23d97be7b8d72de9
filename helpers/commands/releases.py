"""Whether a folder that `course init` made still goes with the installed package."""

from importlib.metadata import version
from pathlib import Path

from helpers.commands.editions import SHEET
from helpers.commands.originals import ORIGINALS
from helpers.files import SHIPPED, write_new

STAMP = Path(ORIGINALS, "release.txt")


def installed() -> str:
    return version("function-calling-course")


def stamp(folder: Path) -> None:
    if not mismatch(folder):
        write_new(folder / STAMP, installed())


def mismatch(folder: Path) -> str | None:
    """What to tell the owner of a folder from another release."""
    if folder.resolve() == SHIPPED:
        return None
    if (folder / STAMP).is_file():
        release = (folder / STAMP).read_text("utf-8", "replace").strip()
        made_by = None if release == installed() else f"release {release}"
    else:
        made_by = "an older release" if _has_other_copies(folder) else None
    return made_by and (
        f"This folder was made by {made_by}, and {installed()} is installed. Run `course init` "
        "on a new folder, and bring your .env and your work across. CHANGELOG.md has the steps, "
        'under "Update a course folder".'
    )


def _has_other_copies(folder: Path) -> bool:
    """With no stamp, go by the files that learners do not work in."""
    copies = {folder / ORIGINALS / path.name: path for path in SHIPPED.glob("notebooks/*.ipynb")}
    copies |= {folder / "docs" / path.name: path for path in SHIPPED.glob("docs/*.md")}
    return any(
        copy.is_file() and copy.read_bytes().splitlines() != ours.read_bytes().splitlines()
        for copy, ours in copies.items()
        if copy.name != SHEET  # it may be a translation
    )
