"""Get a file from the Hugging Face hub into a cache, so that later starts need no network."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from filelock import FileLock, Timeout
from rich.filesize import decimal

from helpers.commands.shared.on_demand import provide, user_cache
from toolcalling import CourseError

HUB_LIBRARY = "huggingface-hub==2.8.0"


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


def fetch(repository: str, name: str, revision: str = "main", size: int | None = None) -> Path:
    path = cache_folder() / name
    with only_writer():
        if not path.exists():
            provide(HUB_LIBRARY, cache_folder())
            try:
                _download(repository, revision, size, path)
            except (OSError, httpx2.HTTPError) as error:
                raise CourseError(
                    f"Could not get {name} of {repository}. {_cause(error)} "
                    f"Or get the file some other way, and put it in {path.parent}."
                ) from None
    if size not in (None, found := path.stat().st_size):
        raise CourseError(
            f"{path} has {found:,} bytes, and should have {size:,}. Delete it, and run the "
            "command again. Or, to serve it as it is, give it to --file."
        )
    return path


def _download(repository: str, revision: str, size: int | None, path: Path) -> None:
    """`hf_hub_download` would start again after a Ctrl-C, and checks no digest. Its parts can."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    url = hf_hub_url(repository, path.name, revision=revision, endpoint=mirror)
    file = get_hf_file_metadata(url, endpoint=mirror)
    if not (file.etag or file.commit_hash):
        raise CourseError(
            f"{httpx2.URL(url).host} did not answer as the hub does. "
            "If this network wants you to sign in, do so in a browser, and try again."
        )
    if size and file.size not in (None, size):
        raise CourseError(
            f"{httpx2.URL(url).host} offers a {path.name} of {file.size:,} bytes, and revision "
            f"{revision} has {size:,}. Nothing was downloaded. Check HF_ENDPOINT."
        )
    part = path.with_name(f"{path.name}.part")
    with part.open("a+b") as draft:
        have = draft.tell()
        if file.size is None or have < file.size:
            require_room((file.size or have) - have, path.name)
            amount = f": {decimal(file.size)}" if file.size else ""
            print(f"Downloading {path.name} into {path.parent}{amount}.", flush=True)
            headers = build_hf_headers()
            http_get(url, draft, resume_size=have, headers=headers, expected_size=file.size)
        is_whole = file.size in (None, draft.seek(0, os.SEEK_END))
        draft.seek(0)
        if re.fullmatch("[0-9a-f]{64}", file.etag or ""):  # a large file's tag is its SHA-256
            is_whole = hashlib.file_digest(draft, "sha256").hexdigest() == file.etag
    if not is_whole:
        part.unlink()
        raise CourseError(
            f"{path.name} arrived damaged, and was thrown away. Run the command again."
        )
    part.replace(path)


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"The hub refused (HTTP {status}). If it wants a token, set HF_TOKEN."
    if status == 404:
        return "The hub does not have it (HTTP 404). If HF_ENDPOINT names a mirror, try another."
    if status == 429:
        return (
            "The hub has had too many requests (HTTP 429). Without a token, everyone on your "
            "network shares one limit, so set HF_TOKEN to a token of your own, or wait a while."
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "Its certificate is not trusted. Set SSL_CERT_FILE to your network's certificates."
    what = f"HTTP {status}" if status else type(error).__name__
    return f"It failed with {what}. Run the command again, and it goes on from where it stopped."
