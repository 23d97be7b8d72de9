"""The lines of a `.env` file, as python-dotenv reads them, with none skipped in silence."""

import io
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream

from toolcalling.errors import CourseError
from toolcalling.files import read_text

_VARIABLE = re.compile(r"\$\{([^}:]*)(:-[^}]+)?(?::-)?\}")


@dataclass(frozen=True)
class Line:
    number: int
    name: str  # in capitals
    value: str = field(repr=False)
    lacks: str | None = None  # the variable for want of which `value` is empty


def read_dotenv(path: Path, names: Collection[str], lent: Collection[str]) -> Iterator[Line]:
    """Each line that gives a value. `names` are the settings that matter to the caller.

    `${NAME}` is taken from a line above, or else from the environment if it is among `lent`.
    """
    above: dict[str, str] = {}
    source = ""
    # `dotenv_values` alone would drop a broken line, and let an empty line undo a full one.
    # An address lost in either way would send its key to the default server.
    for line in parse_stream(io.StringIO(_text(path))):
        number = line.original.line + re.split(r"\S", line.original.string)[0].count("\n")
        if problem := _problem(line, names):
            # The line itself may hold a key, so it is not quoted.
            raise CourseError(f"Line {number} of .env {problem}")
        if not line.key or not (value := (line.value or "").strip()):
            continue
        if lacks := _lacking(value, above, lent):
            yield Line(number, line.key.upper(), "", lacks)
            continue
        source += line.original.string
        if "${" in value:
            value = (dotenv_values(stream=io.StringIO(source))[line.key] or "").strip()
        above[line.key] = value
        yield Line(number, line.key.upper(), value)


def _text(path: Path) -> str:
    try:
        return read_text(path, ".env") if path.is_file() else ""
    except OSError as error:
        raise CourseError(f".env cannot be read ({error.strerror}).") from None


def _problem(line: Binding, names: Collection[str]) -> str | None:
    value = line.original.string.partition("=")[2] if line.error else line.value or ""
    hides_a_setting = re.search(rf"({'|'.join(names)})\s*=", value, re.IGNORECASE)
    runs_on = (line.key or "").upper() in names and re.search(r"[\s;,]\w+=", value)
    if hides_a_setting or runs_on:
        return "holds two settings. Give each its own line, and close any quote."
    if line.error or (line.key and line.value is None):
        return "is not NAME=value. Look for a missing = or an unclosed quote."
    return None


def _lacking(value: str, above: Collection[str], lent: Collection[str]) -> str | None:
    for name, default in _VARIABLE.findall(value):
        if name in os.environ:
            is_known = name in lent and bool(os.environ[name].strip())
        else:
            is_known = bool(default)
        if not is_known and name not in above:
            return str(name)
    return None
