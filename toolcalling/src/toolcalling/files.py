"""Read a text or JSON file with care, and write any file whole."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from toolcalling.errors import CourseError
from toolcalling.text import RepeatedKey, unique_keys

T = TypeVar("T")


def read_json(path: Path, shape: TypeAdapter[T]) -> T:
    """Read a JSON file of the given shape, or say what is wrong with it and where."""
    try:
        content = path.read_bytes()
        return shape.validate_python(json.loads(content, object_pairs_hook=unique_keys))
    except OSError as error:
        cause = f"it cannot be read ({error.strerror})"
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"it is not UTF-8 text, at line {line}; save it again with the encoding UTF-8"
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 20].split())
        cause = f"it is not valid JSON at line {error.lineno}, near {near!r} ({error.msg})"
        cause = cause if error.doc.strip() else "it is empty, which is not valid JSON"
    except ValidationError as error:
        first = error.errors()[0]
        found = "" if isinstance(first["input"], dict | list) else f", not {first['input']!r:.40}"
        # Pydantic would name one of our classes, which means nothing to the file's editor.
        wanted = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        cause = f"{_place(first['loc'])}: {wanted}{found}"
    except RepeatedKey as error:
        cause = f"{_place_of_repeat(content)}: {error}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise CourseError(f"Cannot use {path.parent.name}/{path.name}: {cause}. Fix or restore it.")


def read_text(path: Path, name: str = "") -> str:
    """`name` is what a message calls the file, if not by its own name and its folder's."""
    name = name or f"{path.parent.name}/{path.name}"
    if b"\0" in path.read_bytes():
        raise CourseError(f"{name} is not UTF-8 text; it may be UTF-16. Save it again as UTF-8.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise CourseError(
            f"Line {number} of {name} has a character that is not UTF-8: the file may be in a code "
            "page such as Windows-1252 (ANSI). Save it again as UTF-8."
        ) from None


def write_whole(path: Path, content: str | bytes) -> None:
    """Write beside the file and then rename, so that nobody ever sees half of it.

    A file that is there already keeps its mode, a symbolic link stays a link, and a missing
    folder is made.
    """
    if isinstance(content, str):
        # Half an emoji can only stand inside a JSON string, where its escape means the same.
        content = content.encode(errors="backslashreplace")
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{token_hex(4)}.draft"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        replaces = target.exists()
        draft.touch(0o600 if replaces else 0o666)  # nobody may read it before it has its mode
        draft.write_bytes(content)
        if replaces:
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _place(steps: Iterable[int | str]) -> str:
    named = (f"entry {step + 1}" if isinstance(step, int) else step for step in steps)
    return ", ".join(named) or "the top level"


def _place_of_repeat(content: bytes) -> str:
    def repeats(value: Any, steps: list[int | str]) -> Iterator[str]:
        if isinstance(value, list | tuple):
            for step, item in enumerate(value) if isinstance(value, list) else value:
                yield from repeats(item, [*steps, step])
            if isinstance(value, tuple) and len(dict(value)) < len(value):
                yield _place(steps)

    try:
        return next(repeats(json.loads(content, object_pairs_hook=tuple), []))
    except json.JSONDecodeError as error:  # a second fault, further on
        return f"before line {error.lineno}"
