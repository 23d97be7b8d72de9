"""Where the latest replies came from, so that a display can say so in whichever cell they turn up.

The mark cannot travel inside a message or a result: those are sent on, and matched against
recordings, exactly as they are. So we remember the very objects. A copy, such as a stream that
was joined by hand, goes by whoever said those words last.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

from toolcalling.plumbing import reply_listeners

_seen: deque[tuple[Any, bool]] = deque(maxlen=4000)
_WORDS = ("content", "text", "refusal")


def mark(value: Any, is_scripted: bool = True) -> None:
    """Remember whether this JSON value, such as a weather result, is made up."""
    _seen.appendleft((value, is_scripted))


def is_marked(value: Any) -> bool:
    equal = [(seen, is_scripted) for seen, is_scripted in list(_seen) if seen == value]
    same = [(seen, is_scripted) for seen, is_scripted in equal if seen is value]
    latest_first = same or equal
    return bool(latest_first) and latest_first[0][1]


def mark_reply(body: Any, is_scripted: bool = True) -> None:
    """Remember the words and the calls of a whole reply, from any of the three APIs."""
    for part in _parts(body):
        mark(part, is_scripted)


def name_of_call(call: dict[str, Any]) -> Any:
    """A call is known by its id, which outlives any repair of its name or arguments."""
    function = call.get("function")
    arguments = function.get("arguments") if isinstance(function, dict) else None
    return call.get("call_id") or call.get("id") or arguments


def _parts(body: Any) -> Iterator[Any]:
    if isinstance(body, list):
        for item in body:
            yield from _parts(item)
    elif isinstance(body, dict) and ("function" in body or "call_id" in body):
        yield name_of_call(body)
    elif isinstance(body, dict):
        for key, item in body.items():
            if key in _WORDS and isinstance(item, str) and item:
                yield item
            else:
                yield from _parts({"function": item} if key == "function_call" and item else item)


reply_listeners.append(mark_reply)
