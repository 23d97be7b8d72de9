"""Where one request differs from another, in words for whoever has to put it right."""

import json
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

from toolcalling.replay.exchanges import Request
from toolcalling.text import shorten

Fields = dict[str, str]  # each value in a request, by its place

_ABSENT = "(absent)"
_SHOWN = 4


def difference(request: Request, candidates: Iterable[Request]) -> list[str]:
    """Where a request differs from the nearest of these."""
    ours = dict(fields_of(request.matched()))
    theirs = (dict(fields_of(candidate.matched())) for candidate in candidates)
    return differing(ours, min(theirs, key=lambda fields: distance(ours, fields)))


def differing(ours: Fields, nearest: Fields) -> list[str]:
    lines = ["It differs from the nearest recorded request here:"]
    places = places_apart(ours, nearest)
    for place in places[:_SHOWN]:
        recorded, sent = _excerpts(nearest.get(place, _ABSENT), ours.get(place, _ABSENT))
        lines += [f"  {place}", f"    recorded: {recorded}", f"    yours:    {sent}"]
    if len(places) > _SHOWN:
        lines.append(f"  and in {len(places) - _SHOWN} more places")
    return lines


def fields_of(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from fields_of(item, f"{place}.{key}".lstrip("."))
    elif value and isinstance(value, list):
        for number, item in enumerate(value):
            yield from fields_of(item, f"{place}[{number}]")
    else:
        yield place, json.dumps(value, ensure_ascii=False)


def places_apart(ours: Fields, theirs: Fields) -> list[str]:
    return [place for place in ours | theirs if ours.get(place) != theirs.get(place)]


def distance(ours: Fields, theirs: Fields) -> float:
    return sum(2 - likeness(ours.get(p), theirs.get(p)) for p in places_apart(ours, theirs))


def likeness(one: str | None, other: str | None) -> float:
    return SequenceMatcher(None, (one or "")[:200], (other or "")[:200]).ratio()


def _excerpts(recorded: str, sent: str) -> tuple[str, str]:
    """Start just before the first difference, which may be deep in a long prompt."""
    start = max(len(commonprefix([recorded, sent])) - 40, 0)
    lead = "…" if start else ""
    return lead + shorten(recorded[start:], 120), lead + shorten(sent[start:], 120)
