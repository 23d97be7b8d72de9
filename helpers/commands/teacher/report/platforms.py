"""How learning platforms name a download's folders and files."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from helpers.commands.teacher.report.places import Names, parts, shared_start, spelling


def apart(people: dict[Path, tuple[str, str]]) -> Names:
    """From each file's name and id. Namesakes get the id after their name."""
    bearers = Counter(name for name, _ in {(spelling(name), id) for name, id in people.values()})
    return {
        path: f"{name} ({id})" if id and bearers[spelling(name)] > 1 else name
        for path, (name, id) in people.items()
    }


def _moodle(paths: list[Path]) -> Names:
    return _accounts(_matches(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_", paths))


def _brightspace(paths: list[Path]) -> Names:
    return _accounts(_matches(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- ", paths))


def _canvas(paths: list[Path]) -> Names:
    pattern = re.compile(r"(?P<name>[^_]+)_(?:LATE_|late_)?(?P<id>\d{3,})_\d{3,}_")
    found = {path: match for path in paths if (match := pattern.match(parts(path)[-1]))}
    # Canvas gives each file its own second number, so a repeated CS_101_2026_ is not its work.
    uses = Counter(match[0] for match in found.values())
    return _accounts({path: match for path, match in found.items() if uses[match[0]] == 1})


def _blackboard(paths: list[Path]) -> Names:
    """Its names are TITLE_USER_attempt_DATE, and both TITLE and USER may hold underscores."""
    found = _matches(r"(.+_.+?)_attempt_\d{4}-", paths)
    words = {path: match[1].split("_") for path, match in found.items()}
    titles = [["0" if re.fullmatch(r"\d\d?", w) else w for w in ws[1:-1]] for ws in words.values()]
    # The title is the first word and those that all share, up to its number if it has one.
    first = next(iter(words.values()), [])[: 1 + shared_start(titles)]
    numbered = [count for count, word in enumerate(first, 1) if re.search(r"\d", word)]
    length = max(numbered, default=len(first))
    return {path: "_".join(ws[length:]) for path, ws in words.items()}


def _matches(pattern: str, paths: list[Path]) -> dict[Path, re.Match[str]]:
    # A folder around the whole download may look like a learner's, so it is tried last.
    shared = shared_start(path.parent.parts for path in paths)
    found = {}
    for path in paths:
        names = parts(path)[shared:] + parts(path)[:shared][::-1]
        if match := next(filter(None, map(re.compile(pattern).match, names)), None):
            found[path] = match
    return found


def _accounts(found: dict[Path, re.Match[str]]) -> Names:
    return apart({path: (match["name"], match["id"]) for path, match in found.items()})


PLATFORMS: dict[str, Callable[[list[Path]], Names]] = {
    "moodle": _moodle,
    "canvas": _canvas,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
}
