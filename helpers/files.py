"""Where the course's files are, and how its JSON files are read and written."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from helpers.errors import CourseError

T = TypeVar("T")

PACKAGE = Path(__file__).resolve().parent
# An installed wheel carries the course inside the package; a checkout has it next door.
SHIPPED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent


def course_root() -> Path:
    """The course folder that we are working in or under, or else the one that was shipped."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "data" / "recordings").is_dir():
            return folder
    return SHIPPED


def data_file(name: str) -> Path:
    return course_root() / "data" / name


def read_json(path: Path, shape: TypeAdapter[T]) -> T:
    """Read a JSON file of the given shape, or say what is wrong with it and where."""
    try:
        return shape.validate_python(json.loads(path.read_bytes(), object_pairs_hook=unique_keys))
    except OSError as error:
        cause = f"it cannot be read ({error.strerror})"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; save it again with the encoding UTF-8"
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 20].split())
        cause = f"it is not valid JSON at line {error.lineno}, near {near!r} ({error.msg})"
        cause = cause if error.doc.strip() else "it is empty, which is not valid JSON"
    except ValidationError as error:
        first = error.errors()[0]
        place = ", ".join(f"entry {p + 1}" if isinstance(p, int) else p for p in first["loc"])
        found = "" if isinstance(first["input"], dict | list) else f", not {first['input']!r:.40}"
        cause = f"{place or 'the top level'}: {first['msg']}{found}"
    except ValueError as error:
        cause = str(error)
    raise CourseError(f"Cannot use {path.parent.name}/{path.name}: {cause}. Fix or restore it.")


def write_whole(path: Path, text: str) -> None:
    """Write beside the file and then rename, so that nobody ever sees half of it."""
    draft = path.with_name(f".{path.name}.draft")
    # Half an emoji can only stand inside a JSON string, where its escape means the same.
    draft.write_bytes(text.encode(errors="backslashreplace"))
    draft.replace(path)


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`, which would keep the last of two equal keys and say nothing."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice in one object")
        found[key] = value
    return found
