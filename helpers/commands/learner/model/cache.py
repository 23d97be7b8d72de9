"""The folder that keeps what was downloaded, so that only the first start needs a network."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from rich.filesize import decimal

from helpers.commands.shared.on_demand import user_cache
from toolcalling import CourseError


def cache_folder() -> Path:
    chosen = os.environ.get("COURSE_MODEL_CACHE")
    folder = Path(chosen).expanduser().absolute() if chosen else user_cache() / "model"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def only_writer() -> Iterator[None]:
    """Two starts at once would write into the same files."""
    lock = FileLock(cache_folder() / "lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        print("Waiting for another `course` command to finish its download.", flush=True)
        held = lock.acquire()
    with held:
        yield


def require_room(size: int, what: str) -> None:
    folder = cache_folder()
    if (free := shutil.disk_usage(folder).free) < size:
        raise CourseError(
            f"{what} needs {decimal(size)} in {folder}, and that disk has {decimal(free)} free. "
            "Make room, or set COURSE_MODEL_CACHE to a folder on another disk."
        )
