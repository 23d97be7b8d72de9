"""What an output says about exercises, in a form that a program can read from a saved notebook.

Its metadata lists exercises by verdict: {"course": {"passed": ["03.1", "03.2"]}}.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

PASSED, NOT_YET, NOT_TRIED = "passed", "not yet", "not tried"

EXERCISE = r"[0-9]{2}\.[0-9]+"
CHECK_CALL = re.compile(rf"""\bcheck(?:_async)?\(\s*["']({EXERCISE})["']""")  # in a cell's code
_VERDICT = re.compile(rf"Exercise ({EXERCISE}): ({PASSED}|{NOT_YET}|{NOT_TRIED})")
_BOARD_ROW = re.compile(rf"(?:{EXERCISE} (?:passed|to do)[,:] )+\d+ of \d+ passed")


def as_metadata(verdict: str, exercises: Iterable[str]) -> dict[str, Any]:
    return {"course": {verdict: list(exercises)}}


def marks_in(output: Mapping[str, Any]) -> dict[str, str]:
    """The verdicts in one output of a saved notebook, by exercise."""
    if output.get("output_type") != "display_data":
        return {}
    if "course" not in output.get("metadata", {}):
        return _saved_by_1_1("".join(output.get("data", {}).get("text/plain", "")).splitlines())
    listed = output["metadata"]["course"]
    return {
        exercise: verdict
        for verdict in (NOT_TRIED, NOT_YET, PASSED)
        for exercise in listed.get(verdict, [])
        if re.fullmatch(EXERCISE, exercise)
    }


def _saved_by_1_1(lines: list[str]) -> dict[str, str]:
    """That release wrote no metadata, so its two kinds of output are known by their exact form."""
    if lines and (verdict := _VERDICT.fullmatch(lines[0])):
        return {verdict[1]: verdict[2]}
    if all(map(_BOARD_ROW.fullmatch, lines)):
        return dict.fromkeys(re.findall(rf"({EXERCISE}) passed", "\n".join(lines)), PASSED)
    return {}
