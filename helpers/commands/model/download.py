"""Download one file from the Hugging Face hub, going on from where the last try stopped."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import requests
from rich.filesize import decimal
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from helpers.commands.model.cache import cache_folder, only_writer, require_room
from toolcalling import CourseError

_SECONDS = 60
_AS_STORED = {"Accept-Encoding": "identity"}  # so that sizes and ranges count the file's own bytes


def fetch(repository: str, name: str) -> Path:
    path = cache_folder() / name
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    with only_writer():
        try:
            if not path.exists():
                _download(f"{hub}/{repository}/resolve/main/{name}", path)
        except requests.RequestException as error:
            refusal = error.response
            cause = type(error).__name__ if refusal is None else f"HTTP {refusal.status_code}"
            raise CourseError(
                f"Could not get {name} of {repository} from {urlsplit(hub).hostname} ({cause}). "
                "Run the command again, and it goes on from where it stopped. Or get the file "
                f"some other way, and put it in {path.parent}."
            ) from None
    return path


def _download(url: str, path: Path) -> None:
    size, digest = _describe(url)
    part = path.with_name(f"{path.name}.part")
    part.touch()
    have = part.stat().st_size
    if have < size:
        require_room(size - have, path.name)
        left = f", of which {decimal(size - have)} is left" if have else ""
        print(f"Downloading {path.name} into {path.parent}: {decimal(size)}{left}.", flush=True)
        _append(url, part, size)
    if part.stat().st_size < size:
        raise requests.ConnectionError
    if part.stat().st_size > size or (digest and digest != _sha256(part)):
        part.unlink()
        raise CourseError(
            f"{path.name} arrived damaged, and was thrown away. Run the command again."
        )
    part.replace(path)


def _describe(url: str) -> tuple[int, str | None]:
    """Its size, and the SHA-256 that the hub gives for a large file as it redirects to it."""
    response = requests.head(url, headers=_AS_STORED, allow_redirects=True, timeout=_SECONDS)
    response.raise_for_status()
    size = response.headers.get("content-length", "")
    if not size.isdecimal() or "html" in response.headers.get("content-type", ""):
        raise CourseError(
            f"{urlsplit(response.url).hostname} answered with something other than the file. "
            "If this network wants you to sign in, do so in a browser, and try again."
        )
    tags = " ".join(step.headers.get("x-linked-etag", "") for step in [*response.history, response])
    found = re.search(r"[0-9a-f]{64}", tags)
    return int(size), found[0] if found else None


def _append(url: str, part: Path, size: int) -> None:
    headers = {**_AS_STORED, "Range": f"bytes={part.stat().st_size}-"}
    with requests.get(url, headers=headers, stream=True, timeout=_SECONDS) as response:
        response.raise_for_status()
        # A server that ignores the range sends the whole file.
        mode = "ab" if response.status_code == 206 else "wb"
        columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
        with part.open(mode) as file, Progress(*columns) as bar:
            task = bar.add_task("", total=size, completed=file.tell())
            for piece in response.iter_content(1 << 16):
                bar.advance(task, file.write(piece))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
