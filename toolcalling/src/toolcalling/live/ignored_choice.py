"""Say so when a reply breaks the request's `tool_choice`. Many servers accept one and ignore it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from toolcalling.incoming.guard import Guard
from toolcalling.wire.bodies import body_of
from toolcalling.wire.choice import allows, for_responses
from toolcalling.wire.replies import as_dict, first_choice


def report_any(choice: Any, response: httpx2.Response, notify: Callable[[str], None]) -> None:
    """A stream still arrives as it is written, and is judged when it closes."""

    def judge(body: Any) -> None:
        with suppress(LookupError, TypeError, AttributeError):  # its reader reports an odd shape
            if breach := _breach(choice, body):
                notify(f"The server ignored tool_choice: {breach}.")

    if choice in (None, "auto") or not response.is_success:
        return
    if isinstance(response.stream, Guard) and not response.is_stream_consumed:
        response.stream.at_the_end = judge
    else:
        judge(body_of(response))


def _breach(choice: Any, body: Any) -> str | None:
    names, has_ended = [], False
    for part in map(as_dict, body if isinstance(body, list) else [body]):
        chat, responses = first_choice(part), part.get("response", part)
        message = chat.get("message") or chat.get("delta") or {}
        names += [call.get("function", {}).get("name") for call in message.get("tool_calls") or []]
        items = responses.get("output") or []
        names += [item["name"] for item in items if item["type"] == "function_call"]
        has_ended |= (chat.get("finish_reason") or "length") != "length"  # cut off is not ended
        has_ended |= responses.get("status") == "completed"
    if not all(allows(choice, name) for name in names if name):
        return "the reply has a call that was not allowed"
    flat = as_dict(for_responses(choice))
    is_forced = "required" in (choice, flat.get("mode")) or flat.get("type") == "function"
    if is_forced and has_ended and not names:
        return "a call was required, and the reply ended with none"
    return None
