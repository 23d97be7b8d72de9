"""One module for each lesson. Its CHECKS list has one function for each exercise, in order."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from toolcalling import CourseError

_PREFIX = "lesson_"


def lessons_with_checks() -> list[str]:
    names = [module.name for module in iter_modules(__path__)]
    return sorted(name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX))


def checks_of(lesson: str) -> dict[str, Callable[[Any], Any]]:
    if lesson not in lessons_with_checks():
        raise CourseError(f"Lesson {lesson!r} has no exercises. Use a number such as '01'.")
    module = import_module(f"{__name__}.{_PREFIX}{lesson}")
    return {f"{lesson}.{number}": run for number, run in enumerate(module.CHECKS, 1)}
