"""Customer messages for the pharmacist, each labelled with the medicines that would be right."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from helpers.pharmacy import shelf
from helpers.replay.folder import data_file
from toolcalling import CourseError
from toolcalling.files import read_json
from toolcalling.text import fold

__all__ = ["customer_messages", "load_cases"]

FIRST_LESSON_CASES = 16


class Case(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    message: Annotated[str, Field(min_length=1)]
    accept: list[str]  # empty where the right answer is to sell nothing


class _CaseFile(BaseModel):
    cases: Annotated[list[Case], Field(min_length=1)]


_CASE_FILE = TypeAdapter(_CaseFile)


def load_cases(path: str | Path | None = None) -> list[Case]:
    """Read the course's cases, or a file of your own. A relative path starts in `data`."""
    file = data_file("pharmacy_cases.json" if path is None else str(Path(path).expanduser()))
    cases = read_json(file, _CASE_FILE).cases
    names = {fold(name): name for name in shelf()}
    for number, case in enumerate(cases, 1):
        for name in case.accept:
            if fold(name) not in names:
                raise CourseError(
                    f"Case {number} in {file.name} accepts {name!r}, which is not on the shelf. "
                    "Correct the name, or add it to data/medicines.json."
                )
        case.accept = [names[fold(name)] for name in case.accept]
    return cases


def customer_messages() -> list[str]:
    """The messages that lessons 01, 04 and 05 share."""
    return [case.message for case in load_cases()[:FIRST_LESSON_CASES]]
