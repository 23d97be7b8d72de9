"""What a learner is told: where a response came from, or why a request has none."""

import json
from collections.abc import Iterable, Iterator

from helpers.replay.recordings import Recording, is_for_weather
from helpers.replay.settings import IN_BROWSER
from toolcalling.plumbing import (
    Bridge,
    Exchange,
    Request,
    Source,
    difference,
    differing_fields,
    likeness,
    nearest_first,
)
from toolcalling.text import shorten

SAMPLE_WEATHER = "Sample weather: these values are scripted, not observed."
LEGACY_BRIDGE = "via bridge: legacy functions, here and in the rest of this lesson"
STANDING = {LEGACY_BRIDGE}  # true of every later cell too, so once is enough
_BRIDGED: dict[Bridge, str] = {
    "functions": LEGACY_BRIDGE,
    "named_choice": "via bridge: forced call",
    "started_call": "via bridge: forced call",
}

_OFFERED = 8
_ALIKE = 0.6


def replayed(exchange: Exchange, mode: str, instead_of: str | None) -> Iterator[str]:
    request, source = exchange.request, exchange.source
    scripted = source.kind == "scripted"
    if scripted and is_for_weather(request):
        # In explore mode, the weather at a replayed place may still be fetched.
        is_place = mode == "explore" and request.path.endswith(("/v1/search", "/geo/1.0/direct"))
        yield "The search for this place is scripted." if is_place else SAMPLE_WEATHER
    elif exchange.pinned and mode == "live":  # in any other mode, it is one more replayed reply
        origin = "scripted" if scripted else f"recorded from {source.model or source.server}"
        yield f"Pinned reply, {origin}: it replays in live mode too."
    elif scripted:
        yield "Scripted reply: an example in the documented shape, not a real model's."
    elif instead_of:
        yield (
            f"Recorded from {source.model}, not {instead_of}: replay cannot ask another model. "
            + ("Press Connect a model." if IN_BROWSER else "Explore mode and live mode can.")
        )
    elif mode == "explore":
        yield f"Replayed: recorded from {source.model or source.server} on {source.date}."
    yield from _marks(source)


def sent(request: Request, source: Source, mode: str) -> Iterator[str]:
    if mode == "explore":
        what = f"a new reply from {source.model}" if request.model else f"from {source.server}"
        yield f"Live: {what}, just now."
    yield from _marks(source)


def _marks(source: Source) -> Iterable[str]:
    return dict.fromkeys(_BRIDGED[bridge] for bridge in source.bridges)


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
    asked, pairs = (
        json.dumps(other.question, ensure_ascii=False),
        differing_fields(request, other).values(),
    )
    return bool(other.question) and all(ours and theirs == asked for ours, theirs in pairs)


def _quoted(question: str | None) -> str:
    return json.dumps(shorten(question or "", 200), ensure_ascii=False)
