"""The small print that says where a response came from."""

from collections.abc import Iterable, Iterator

from helpers.replay.recordings import is_for_weather
from helpers.replay.settings import IN_BROWSER
from toolcalling.live.bridges import Bridge
from toolcalling.replay import Exchange, Request, Source

SAMPLE_WEATHER = "Sample weather: these values are scripted, not observed."
LEGACY_BRIDGE = "via bridge: legacy functions, here and in the rest of this lesson"
STANDING = {LEGACY_BRIDGE}  # true of every later cell too, so once is enough
_BRIDGED: dict[Bridge, str] = {
    "functions": LEGACY_BRIDGE,
    "named_choice": "via bridge: forced call",
    "started_call": "via bridge: forced call",
}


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
