"""Where one request differs from another, in words for whoever has to put it right."""

import json
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from toolcalling.replay.exchanges import Request
from toolcalling.text import shorten

_ABSENT = "(absent)"
_SHOWN = 4


def nearest_first(request: Request, candidates: Iterable[Request]) -> list[Request]:
    def distance(other: Request) -> float:
        return sum(2 - likeness(*values) for values in apart(request, other).values())

    return sorted(candidates, key=distance)


def apart(ours: Request, theirs: Request) -> dict[str, tuple[str, str]]:
    """Each place where two requests differ, with the JSON that each of them has there."""
    one, other = (dict(_fields_of(request.matched())) for request in (ours, theirs))
    pairs = {place: (one.get(place, ""), other.get(place, "")) for place in one | other}
    return {place: pair for place, pair in pairs.items() if pair[0] != pair[1]}


def difference(request: Request, nearest: Request) -> list[str]:
    lines = ["It differs from the nearest recorded request here:"]
    places = list(apart(request, nearest).items())
    for place, (ours, theirs) in places[:_SHOWN]:
        recorded, sent = _excerpts(theirs or _ABSENT, ours or _ABSENT)
        lines += [f"  {place}", f"    recorded: {recorded}", f"    yours:    {sent}"]
    if len(places) > _SHOWN:
        lines.append(f"  and in {len(places) - _SHOWN} more places")
    return lines


def _fields_of(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _fields_of(item, f"{place}.{key}".lstrip("."))
    elif value and isinstance(value, list):
        for number, item in enumerate(value):
            yield from _fields_of(item, f"{place}[{number}]")
    else:
        yield place, json.dumps(value, ensure_ascii=False)


def likeness(one: str | None, other: str | None) -> float:
    return SequenceMatcher(None, (one or "")[:200], (other or "")[:200]).ratio()


def _excerpts(recorded: str, sent: str) -> tuple[str, str]:
    """Start just before the first difference, which may be deep in a long prompt."""
    shared = min(len(recorded), len(sent))
    first = next((n for n in range(shared) if recorded[n] != sent[n]), shared)
    start = max(first - 40, 0)
    lead = "…" if start else ""
    return lead + shorten(recorded[start:], 120), lead + shorten(sent[start:], 120)
