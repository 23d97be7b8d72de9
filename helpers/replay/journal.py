"""What a run used and what it missed: `record` saves the first, and `check` reads both."""

import json
import threading
from pathlib import Path
from typing import Any

from helpers.replay.recordings import Recording
from toolcalling.plumbing import Exchange
from toolcalling.secrets import hide

_USED, _MISSED = ".used", ".missed"


class Journal:
    """Each entry is a line in a file, for another process to read."""

    def __init__(self, folder: Path, name: str, secrets: tuple[str | None, ...] = ()) -> None:
        self._folder, self._name, self._secrets = folder, name, secrets
        self._lock = threading.Lock()
        (path := folder / f"{name}{_USED}").touch()
        self.used = _read_used(path)

    def add(self, exchange: Exchange) -> None:
        with self._lock:
            if exchange not in self.used:
                text = hide(json.dumps(exchange.model_dump()), *self._secrets)
                self.used.add(Exchange.model_validate(json.loads(text)))
                self._append(_USED, text)

    def add_miss(self, message: str) -> None:
        """The lesson may catch the error, but whoever runs the lesson still has to know."""
        with self._lock:
            self._append(_MISSED, json.dumps(message))

    def _append(self, suffix: str, line: str) -> None:
        with (self._folder / f"{self._name}{suffix}").open("ab") as file:
            file.write(f"{line}\n".encode())


def used_in(folder: Path) -> dict[str, Recording]:
    """The exchanges that were used, for each name that was given to `connect`."""
    return {path.stem: _read_used(path) for path in sorted(folder.glob(f"*{_USED}"))}


def take_misses(folder: Path) -> list[str]:
    """The misses since this was last asked."""
    misses = []
    for path in folder.glob(f"*{_MISSED}"):
        misses += _entries(path)
        path.unlink()
    return misses


def _read_used(path: Path) -> Recording:
    return Recording(map(Exchange.model_validate, _entries(path)))


def _entries(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]
