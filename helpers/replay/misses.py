"""Explain a request that was never recorded: what differs, and what can be asked instead."""

import json

from helpers.replay.recordings import Recording
from toolcalling.replay import Request, apart, difference, likeness, nearest_first
from toolcalling.text import shorten

_OFFERED = 8
_ALIKE = 0.6


def explain_miss(request: Request, recording: Recording) -> list[str]:
    recorded = nearest_first(
        request, (e.request for e in recording if e.request.path == request.path)
    )
    if not recorded:
        return [f"It holds nothing for {request.method} {request.path}."]
    lines, its_question = difference(request, recorded[0]), recorded[0].question
    if its_question == request.question:
        return lines
    if len(recorded) > 1 and likeness(request.question, its_question) <= _ALIKE:
        lines = [f"You asked: {_quoted(request.question)}"]  # a difference would only mislead

    here = [other for other in recorded if _only_asks_otherwise(request, other)]
    offers = list(dict.fromkeys(other.question for other in here or recorded if other.question))
    if offers:
        lines.append("What can be asked here:" if here else "Elsewhere, the recording answers:")
        lines += [f"  {_quoted(question)}" for question in offers[:_OFFERED]]
    if len(offers) > _OFFERED:
        lines.append(f"  and {len(offers) - _OFFERED} more")
    return lines


def _only_asks_otherwise(request: Request, other: Request) -> bool:
    """Whether putting the other's question in this request would make the two the same."""
    asked, pairs = json.dumps(other.question, ensure_ascii=False), apart(request, other).values()
    return bool(other.question) and all(ours and theirs == asked for ours, theirs in pairs)


def _quoted(question: str | None) -> str:
    return json.dumps(shorten(question or "", 200), ensure_ascii=False)
