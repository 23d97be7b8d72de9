"""Gather new files in a temporary folder, and then replace the course's own with them.

Each file is replaced whole. So a process that is killed in between leaves some files old and
some new, and none damaged.
"""

import signal
from pathlib import Path

from helpers.replay.folder import content_of
from toolcalling import CourseError
from toolcalling.files import write_whole


class Stage:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self._before: dict[Path, bytes | None] = {}

    def place_for(self, target: Path) -> Path:
        """Where to write the file that will replace `target`."""
        self._before.setdefault(target, content_of(target))
        new = self._new(target)
        new.parent.mkdir(parents=True, exist_ok=True)
        return new

    def commit(self) -> None:
        """If one file cannot be written, the others are put back."""
        targets = [target for target in self._before if self._new(target).is_file()]
        for target in targets:
            if content_of(target) != self._before[target]:
                raise CourseError(f"{target.name} was edited while it was being recorded.")
        # Recordings go first, since `record --offline` can make all the rest from them.
        targets.sort(key=lambda target: target.parent.name != "recordings")
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # this takes only a moment
        try:
            for target in targets:
                _put(target, content_of(self._new(target)))
        except OSError:
            for target in targets:
                _put(target, self._before[target])
            raise
        finally:
            signal.signal(signal.SIGINT, handler)

    def _new(self, target: Path) -> Path:
        return self.folder / "new" / target.relative_to(self.root)


def _put(path: Path, content: bytes | None) -> None:
    if content == content_of(path):
        return
    if content is None:
        path.unlink()
    else:
        write_whole(path, content)
