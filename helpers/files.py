"""Where the course's files are."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from toolcalling.files import write_whole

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


def read_json(path: Path, shape: TypeAdapter[T], parse_float: Callable[[str], Any] = float) -> T:
    """Read a JSON file of the given shape, or say what is wrong with it and where."""
    try:
        content = path.read_bytes()
        value = json.loads(content, object_pairs_hook=unique_keys, parse_float=parse_float)
        return shape.validate_python(value)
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
    except _RepeatedKey as error:
        cause = f"{_place_of_repeat(content)}: {error}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise CourseError(f"Cannot use {path.parent.name}/{path.name}: {cause}. Fix or restore it.")


def write_whole(path: Path, content: str | bytes) -> None:
    """Write beside the file and then rename, so that nobody ever sees half of it.

    A file that is there already keeps its mode, and a symbolic link stays a link.
    """
    if isinstance(content, str):
        # Half an emoji can only stand inside a JSON string, where its escape means the same.
        content = content.encode(errors="backslashreplace")
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{token_hex(4)}.draft"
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


def write_new(path: Path, content: str | bytes) -> bool:
    """Write a whole file, unless something of that name is there. Say whether it was written."""
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
    return True
