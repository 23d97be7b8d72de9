"""What was scripted lately, so that a display can say so in whichever cell it turns up.

The mark cannot travel inside a message or a result: those are sent on, and matched against
recordings, exactly as they are.
"""

from collections import deque
from typing import Any

_marked: deque[str] = deque(maxlen=2000)
_WORDS = ("content", "text", "refusal")


def mark(value: Any) -> None:
    """Remember that this JSON value, such as a weather result, is made up."""
    _marked.append(repr(value))


def is_marked(value: Any) -> bool:
    return repr(value) in _marked


def mark_reply(body: Any) -> None:
    """Remember the words and the calls of a whole reply, from any of the three APIs."""
    if isinstance(body, list):
        for item in body:
            mark_reply(item)
    elif isinstance(body, dict):
        if "function" in body or "call_id" in body:
            mark(name_of_call(body))
            return
        for key, item in body.items():
            if key in _WORDS and isinstance(item, str) and item:
                mark(item)
            else:
                mark_reply({"function": item} if key == "function_call" and item else item)


def name_of_call(call: dict[str, Any]) -> Any:
    """A call is known by its id, which outlives any mending of its name or arguments."""
    function = call.get("function")
    arguments = function.get("arguments") if isinstance(function, dict) else None
    return ["call", call.get("call_id") or call.get("id") or arguments]
