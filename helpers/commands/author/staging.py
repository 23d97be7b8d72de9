"""Replace several of the course's files together: all of them or none, even after `kill -9`.

A stage is a hidden folder. New files gather in its `new/`, and `old/` holds what they will replace.
Renaming `new/` to `ready/` is the decision. From then on, any command can finish the work.
"""

import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from helpers.replay.folder import content_of
from toolcalling import CourseError
from toolcalling.files import write_whole

_PREFIX = ".record-"


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder, self.root = folder, folder.parent
        self.lock = FileLock(folder / "lock")  # held for as long as its maker lives

    def place_for(self, target: Path) -> Path:
        """Where to write the file that will replace `target`, as that is now."""
        old, new = (self.folder / part / target.relative_to(self.root) for part in ("old", "new"))
        _put(old, content_of(target))
        new.parent.mkdir(parents=True, exist_ok=True)
        return new

    def commit(self) -> None:
        """This takes a moment, so Ctrl-C can wait."""
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            (self.folder / "new").mkdir(exist_ok=True)
            (self.folder / "new").rename(self.folder / "ready")
            self.finish()
        finally:
            signal.signal(signal.SIGINT, handler)

    def finish(self) -> None:
        """Move everything in. If that cannot be done, put back what has been moved."""
        ready = self.folder / "ready"
        names = sorted(path.relative_to(ready) for path in ready.rglob("*") if path.is_file())
        changes = [
            (self.root / name, content_of(self.folder / "old" / name), content_of(ready / name))
            for name in names
        ]
        try:
            for target, old, new in changes:
                if content_of(target) not in (old, new):
                    raise CourseError(f"{target.name} was edited while it was being recorded.")
            for target, _, new in changes:
                _put(target, new)
        except (OSError, CourseError):
            for target, old, new in changes:
                if content_of(target) == new:
                    _put(target, old)
            ready.rename(self.folder / "undone")
            raise
        ready.rename(self.folder / "done")

    def clear(self) -> None:
        if not (self.folder / "ready").exists():
            shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def staging(root: Path) -> Iterator[Stage]:
    stage = Stage(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root)))
    try:
        with stage.lock:
            (stage.folder / "old").mkdir()
            yield stage
    finally:
        stage.clear()


def finish_interrupted(root: Path) -> None:
    """Deal with any stage whose maker was killed."""
    for old in root.glob(f"{_PREFIX}*/old"):
        stage = Stage(old.parent)
        with suppress(Timeout):
            with stage.lock.acquire(timeout=0):
                if (stage.folder / "ready").exists():
                    print(f"`course record` was cut short. {_finished(stage)}", file=sys.stderr)
            stage.clear()


def _finished(stage: Stage) -> str:
    try:
        stage.finish()
    except CourseError as error:
        return f"{error} So the recording has been undone."
    return "Its files have now been moved in."


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    elif content != content_of(path):
        write_whole(path, content)
