"""The one reader of notebook files."""

import json
from typing import Any

import nbformat
from nbformat.v4.rwbase import rejoin_lines

from toolcalling import CourseError


def parse(content: bytes, name: str, advice: str = "") -> Any:
    """It is not checked against Jupyter's schema, which would take long on a class's hand-ins."""
    try:
        return rejoin_lines(nbformat.from_dict(json.loads(content)))
    except (ValueError, AttributeError, TypeError, RecursionError, LookupError):
        raise CourseError(f"{name} is damaged.{advice}") from None
