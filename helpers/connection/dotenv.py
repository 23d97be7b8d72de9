"""The lines of a `.env` file."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import parse_stream

from helpers.errors import CourseError


def read_dotenv(path: Path) -> Iterator[tuple[int, str, str]]:
    """The number, the name in capitals and the value of each line that has a value."""
    if not path.is_file():
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise CourseError(f".env cannot be read ({error.strerror}).") from None
    if "\0" in text:
        raise CourseError(".env is not UTF-8 text; it may be UTF-16. Save it again as UTF-8.")

    for line in parse_stream(io.StringIO(text)):
        number = line.original.line + re.split(r"\S", line.original.string)[0].count("\n")
        if line.error or (line.key and line.value is None):
            # The line itself may hold a key, so it is not quoted.
            raise CourseError(
                f"Line {number} of .env is not NAME=value. "
                "Look for a missing = or an unclosed quote."
            )
        if line.key and (value := (line.value or "").strip()):
            yield number, line.key.upper(), value
