"""Finding what was handed in."""

from collections.abc import Callable, Iterator
from pathlib import Path

from helpers.replay.folder import LANGUAGE_FILE

_NOT_WORK = ("__MACOSX", "__pycache__", "figures", LANGUAGE_FILE)


def handed_in(top: Path, skip: Callable[[Path, str], None]) -> Iterator[Path]:
    """Every file under `top`, through links too. Of a whole course folder, only its notebooks."""
    seen = {top.resolve(), *top.resolve().parents}

    def walk(folder: Path) -> Iterator[Path]:
        try:
            paths = [path for path in folder.iterdir() if _may_be_work(path)]
        except OSError as error:
            skip(folder, f"it cannot be read ({error.strerror})")
            return
        if _is_course(folder):
            paths = [path for path in paths if _holds_lessons(path) or path.suffix == ".ipynb"]
        for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
            if not path.is_dir():
                yield path
            elif path.resolve() in seen:
                skip(path, "it leads to a folder that is read already, or that holds this one")
            else:
                seen.add(path.resolve())
                yield from walk(path)

    return walk(top)


def _is_course(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "data").is_dir()


def _holds_lessons(path: Path) -> bool:
    return path.name.startswith("notebooks") and path.is_dir()


def _may_be_work(path: Path) -> bool:
    return not path.name.startswith(".") and path.name not in _NOT_WORK
