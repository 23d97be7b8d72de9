"""Put a streamed Responses reply back together, into the shape that it has when not streamed."""

from typing import Any

from toolcalling.wire.replies import as_dict, check_count, text_of

_ENDS = ("response.completed", "response.incomplete", "response.failed")
_TEXTS = ("response.output_text.delta", "response.refusal.delta")


class ResponseAssembler:
    def __init__(self) -> None:
        self.has_ended = False
        self._response: dict[str, Any] = {}
        self._items: list[dict[str, Any]] = []  # those that are done
        self._text = ""  # of a message that is not

    def add(self, event: Any) -> str:
        """Take in one event, and return whatever text it brought."""
        kind = (event := as_dict(event)).get("type")
        self._response = as_dict(event.get("response")) or self._response
        if kind in _ENDS:
            self._response.setdefault("status", kind.removeprefix("response."))
            self.has_ended = True
        elif kind == "response.output_item.done":
            self._items.append(item := as_dict(event.get("item")))
            self._text = "" if item.get("type") == "message" else self._text
            check_count([item for item in self._items if item.get("type") == "function_call"])
        elif kind in _TEXTS:
            self._text += (text := text_of(event.get("delta")))
            return text
        return ""

    def body(self, saw_done: bool) -> dict[str, Any]:
        if self.has_ended:
            # Some servers send each item only once, and some only at the end.
            at_the_end = self._response.get("output") or []
            return self._response | {"output": max(self._items, at_the_end, key=len)}
        part = {"type": "output_text", "text": self._text, "annotations": []}
        begun = [{"type": "message", "role": "assistant", "content": [part]}] * bool(self._text)
        return self._response | {"status": "incomplete", "output": [*self._items, *begun]}
