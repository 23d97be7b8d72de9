"""Explain a request that was never recorded: what differs, and what can be asked instead."""

import json
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

from helpers.replay.exchanges import Request
from helpers.replay.recordings import Recording
from helpers.text import shorten

Fields = dict[str, str]  # each value in a request, by its place

_ABSENT = "(absent)"
_SHOWN = 4
_OFFERED = 8
_ALIKE = 0.6


def explain_miss(request: Request, recording: Recording) -> list[str]:
    ours = dict(_fields(request.matched()))
    recorded = [
        (dict(_fields(exchange.request.matched())), exchange.request.question)
        for exchange in recording
        if exchange.request.path == request.path
    ]
    if not recorded:
        return [f"It holds nothing for {request.method} {request.path}."]
    recorded.sort(key=lambda theirs: _distance(ours, theirs[0]))
    nearest, its_question = recorded[0]
    if its_question == request.question:
        return _difference(ours, nearest)

    # A difference from some unrelated request would only mislead.
    related = len(recorded) == 1 or _likeness(request.question, its_question) > _ALIKE
    lines = _difference(ours, nearest) if related else [f"You asked: {_quoted(request.question)}"]
    here = [q for theirs, q in recorded if q and _only_asks(q, ours, theirs)]
    offers = list(dict.fromkeys(here or [question for _, question in recorded if question]))
    if offers:
        lines.append("What can be asked here:" if here else "Elsewhere, the recording answers:")
        lines += [f"  {_quoted(question)}" for question in offers[:_OFFERED]]
    if len(offers) > _OFFERED:
        lines.append(f"  and {len(offers) - _OFFERED} more")
    return lines


def difference(request: Request, candidates: Iterable[Request]) -> list[str]:
    """Where a request differs from the nearest of these."""
    ours = dict(_fields(request.matched()))
    theirs = (dict(_fields(candidate.matched())) for candidate in candidates)
    return _difference(ours, min(theirs, key=lambda fields: _distance(ours, fields)))


def _only_asks(question: str, ours: Fields, theirs: Fields) -> bool:
    """Whether putting this question in our request would make it the recorded one."""
    asked = json.dumps(question, ensure_ascii=False)
    return all(place in ours and theirs.get(place) == asked for place in _places(ours, theirs))


def _difference(ours: Fields, nearest: Fields) -> list[str]:
    lines = ["It differs from the nearest recorded request here:"]
    places = _places(ours, nearest)
    for place in places[:_SHOWN]:
        recorded, sent = _excerpts(nearest.get(place, _ABSENT), ours.get(place, _ABSENT))
        lines += [f"  {place}", f"    recorded: {recorded}", f"    yours:    {sent}"]
    if len(places) > _SHOWN:
        lines.append(f"  and in {len(places) - _SHOWN} more places")
    return lines


def _fields(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{place}.{key}".lstrip("."))
    elif value and isinstance(value, list):
        for number, item in enumerate(value):
            yield from _fields(item, f"{place}[{number}]")
    else:
        yield place, json.dumps(value, ensure_ascii=False)


def _places(ours: Fields, theirs: Fields) -> list[str]:
    return [place for place in ours | theirs if ours.get(place) != theirs.get(place)]


def _distance(ours: Fields, theirs: Fields) -> float:
    return sum(2 - _likeness(ours.get(p), theirs.get(p)) for p in _places(ours, theirs))


def _likeness(one: str | None, other: str | None) -> float:
    return SequenceMatcher(None, (one or "")[:200], (other or "")[:200]).ratio()


def _quoted(question: str | None) -> str:
    return json.dumps(shorten(question or "", 200), ensure_ascii=False)


def _excerpts(recorded: str, sent: str) -> tuple[str, str]:
    """Start just before the first difference, which may be deep in a long prompt."""
    start = max(len(commonprefix([recorded, sent])) - 40, 0)
    lead = "…" if start else ""
    return lead + shorten(recorded[start:], 120), lead + shorten(sent[start:], 120)
