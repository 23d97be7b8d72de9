"""Explain a request that was never recorded: what differs, and what can be asked instead."""

import json

from helpers.replay.recordings import Recording
from toolcalling.replay.differences import (
    Fields,
    differing,
    distance,
    fields_of,
    likeness,
    places_apart,
)
from toolcalling.replay.exchanges import Request
from toolcalling.text import shorten

_OFFERED = 8
_ALIKE = 0.6


def explain_miss(request: Request, recording: Recording) -> list[str]:
    ours = dict(fields_of(request.matched()))
    recorded = [
        (dict(fields_of(exchange.request.matched())), exchange.request.question)
        for exchange in recording
        if exchange.request.path == request.path
    ]
    if not recorded:
        return [f"It holds nothing for {request.method} {request.path}."]
    recorded.sort(key=lambda theirs: distance(ours, theirs[0]))
    nearest, its_question = recorded[0]
    if its_question == request.question:
        return differing(ours, nearest)

    # A difference from some unrelated request would only mislead.
    related = len(recorded) == 1 or likeness(request.question, its_question) > _ALIKE
    lines = differing(ours, nearest) if related else [f"You asked: {_quoted(request.question)}"]
    here = [q for theirs, q in recorded if q and _only_asks(q, ours, theirs)]
    offers = list(dict.fromkeys(here or [question for _, question in recorded if question]))
    if offers:
        lines.append("What can be asked here:" if here else "Elsewhere, the recording answers:")
        lines += [f"  {_quoted(question)}" for question in offers[:_OFFERED]]
    if len(offers) > _OFFERED:
        lines.append(f"  and {len(offers) - _OFFERED} more")
    return lines


def _only_asks(question: str, ours: Fields, theirs: Fields) -> bool:
    """Whether putting this question in our request would make it the recorded one."""
    asked = json.dumps(question, ensure_ascii=False)
    return all(place in ours and theirs.get(place) == asked for place in places_apart(ours, theirs))


def _quoted(question: str | None) -> str:
    return json.dumps(shorten(question or "", 200), ensure_ascii=False)
