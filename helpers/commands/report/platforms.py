"""How learning platforms name a download's folders and files."""

import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from helpers.commands.report.places import parts, spelling

Names = dict[Path, str]  # whose each file is; those that a layout cannot name are left out


def _moodle(paths: list[Path]) -> Names:
    return _apart(_matches(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_", paths))


def _brightspace(paths: list[Path]) -> Names:
    return _apart(_matches(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- ", paths))


def _canvas(paths: list[Path]) -> Names:
    pattern = re.compile(r"(?P<name>[^_]+)_(?:LATE_|late_)?(?P<id>\d{3,})_\d{3,}_")
    found = {path: match for path in paths if (match := pattern.match(parts(path)[-1]))}
    # Canvas gives each file its own second number, so a repeated CS_101_2026_ is not its work.
    uses = Counter(match[0] for match in found.values())
    return _apart({path: match for path, match in found.items() if uses[match[0]] == 1})


def _blackboard(paths: list[Path]) -> Names:
    """Its names are TITLE_USER_attempt_DATE, and both TITLE and USER may hold underscores."""
    found = _matches(r"(.+_.+?)_attempt_\d{4}-", paths)
    words = {path: match[1].split("_") for path, match in found.items()}
    titles = [["0" if re.fullmatch(r"\d\d?", w) else w for w in ws[1:-1]] for ws in words.values()]
    shared = os.path.commonprefix(titles)
    # The title is the first word and those that all share, up to its number if it has one.
    first = next(iter(words.values()), [])[: 1 + len(shared)]
    numbered = [count for count, word in enumerate(first, 1) if re.search(r"\d", word)]
    length = max(numbered, default=len(first))
    return {path: "_".join(ws[length:]) for path, ws in words.items()}


def _matches(pattern: str, paths: list[Path]) -> dict[Path, re.Match[str]]:
    found = {
        path: next(filter(None, map(re.compile(pattern).match, parts(path))), None)
        for path in paths
    }
    return {path: match for path, match in found.items() if match}


def _apart(found: dict[Path, re.Match[str]]) -> Names:
    """Namesakes get the platform's number after their name."""
    people = {(spelling(match["name"]), match["id"]) for match in found.values()}
    bearers = Counter(name for name, _ in people)
    return {
        path: "{name} ({id})".format_map(match)
        if bearers[spelling(match["name"])] > 1
        else match["name"]
        for path, match in found.items()
    }


PLATFORMS: dict[str, Callable[[list[Path]], Names]] = {
    "moodle": _moodle,
    "canvas": _canvas,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
}
