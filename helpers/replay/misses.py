"""Explain a request that was never recorded, by its difference from the nearest one that was."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

from helpers.replay.exchanges import Request
from helpers.replay.recordings import Recording
from helpers.text import printable, redact, shorten

_ABSENT = "(absent)"
_SHOWN = 4


def explain_miss(request: Request, recording: Recording, name: str) -> str:
    ours = dict(_fields(request.matched()))
    candidates = [
        dict(_fields(exchange.request.matched()))
        for exchange in recording
        if exchange.request.path == request.path
    ]
    lines = [f"This request is not in the recording for {name}, so it cannot be replayed."]
    if candidates:
        nearest = min(candidates, key=lambda theirs: _distance(ours, theirs))
        places = _differences(ours, nearest)
        lines.append("It differs from the nearest recorded request here:")
        for place in places[:_SHOWN]:
            recorded, sent = _excerpts(nearest.get(place, _ABSENT), ours.get(place, _ABSENT))
            lines += [f"  {place}", f"    recorded: {recorded}", f"    yours:    {sent}"]
        if len(places) > _SHOWN:
            lines.append(f"  and in {len(places) - _SHOWN} more places")
    else:
        lines.append(f"It holds nothing for {request.method} {request.path}.")
    lines.append(
        "Undo your change, or run the cells above again in order. To ask something new, put "
        "COURSE_MODE=live and a key or a local server in .env, then run the first cell again."
    )
    return printable(redact("\n".join(lines)))


def _fields(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{place}.{key}".lstrip("."))
    elif value and isinstance(value, list):
        for number, item in enumerate(value):
            yield from _fields(item, f"{place}[{number}]")
    else:
        yield place, json.dumps(value, ensure_ascii=False)


def _differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    return [place for place in ours | theirs if ours.get(place) != theirs.get(place)]


def _distance(ours: dict[str, str], theirs: dict[str, str]) -> float:
    return sum(
        2 - SequenceMatcher(None, ours.get(p, "")[:200], theirs.get(p, "")[:200]).ratio()
        for p in _differences(ours, theirs)
    )


def _excerpts(recorded: str, sent: str) -> tuple[str, str]:
    """Start just before the first difference, which may be deep in a long prompt."""
    start = max(len(commonprefix([recorded, sent])) - 40, 0)
    lead = "…" if start else ""
    return lead + shorten(recorded[start:], 120), lead + shorten(sent[start:], 120)
