"""Put a streamed reply back together, into the shape that it has when it is not streamed."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2

from toolcalling.history import Message
from toolcalling.text import as_dict, json_or_text
from toolcalling.wire.bodies import EVENT_STREAM
from toolcalling.wire.chat import (
    Api,
    as_json,
    call_entries,
    check_count,
    first_choice,
    json_or_raise,
    parse_or_raise,
    text_of,
)
from toolcalling.wire.guard import guarded
from toolcalling.wire.responses import as_completion

_ABOUT = ("id", "model", "usage")
_JOINED_APART = ("role", "tool_calls", "function_call", "reasoning_details")
_REASONING_TEXTS = ("text", "summary", "data", "signature")

_ENDS = ("response.completed", "response.incomplete", "response.failed")
_TEXTS = ("response.output_text.delta", "response.refusal.delta")


class StreamReader:
    """Loop over it, plainly or with `async for`, for the text. Then ask for the `body`."""

    def __init__(self, response: httpx2.Response, api: Api, key: str | None) -> None:
        self._key, self._done = key, False
        self._assembler = ChatAssembler() if api == "chat" else ResponseAssembler()
        # Some servers ignore stream=True, and some stream without saying so.
        kind = response.headers.get("content-type", "")
        self._in_events = not kind.startswith(("application/json", "text/html"))
        if self._in_events:
            response.headers["content-type"] = EVENT_STREAM
        self._response = guarded(response, key)

    def __iter__(self) -> Iterator[str]:
        if not self._in_events:
            self._response.read()
            yield from self._whole_text()
            return
        for event in httpx2.EventSource(self._response, max_event_size=None):
            if text := self._text_in(event):
                yield text
            if self._done or self._assembler.has_ended:
                break

    async def __aiter__(self) -> AsyncIterator[str]:
        if not self._in_events:
            await self._response.aread()
            for text in self._whole_text():
                yield text
            return
        async for event in httpx2.EventSource(self._response, max_event_size=None):
            if text := self._text_in(event):
                yield text
            if self._done or self._assembler.has_ended:
                break

    def body(self) -> Any:
        """The whole reply, in the shape that it has when it is not streamed."""
        if self._in_events:
            return self._assembler.body(self._done)
        return json_or_raise(self._response, self._key)

    def _text_in(self, event: httpx2.ServerSentEvent) -> str:
        self._done = event.data.lstrip().startswith("[DONE]")
        if self._done or event.event == "ping" or not event.data.strip():
            return ""
        return self._assembler.add(parse_or_raise(event.data.encode(), self._response, self._key))

    def _whole_text(self) -> list[str]:
        reply = first_choice(as_completion(self.body(), None))
        return [text] if (text := text_of(as_dict(reply.get("message")).get("content"))) else []


@dataclass
class _PartialCall:
    index: str | None
    id: Any = ""
    name: str = ""
    arguments: str = ""
    extras: dict[str, Any] = field(default_factory=dict)

    def is_whole(self) -> bool:
        text = self.arguments
        return text.rstrip().endswith("}") and isinstance(json_or_text(text), dict)


class ChatAssembler:
    has_ended = False  # only [DONE] says so

    def __init__(self) -> None:
        self._finish_reason: str | None = None
        self._message: Message = {}
        self._calls: list[_PartialCall] = []
        self._about: dict[str, Any] = {}  # the reply as a whole

    def add(self, chunk: Any) -> str:
        """Take in one chunk, and return whatever text it brought."""
        self._about |= {k: v for k, v in as_dict(chunk).items() if v and k in _ABOUT}
        choice = first_choice(chunk)  # empty in the last chunk, which carries only usage
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = as_dict(choice.get("delta"))
        if not (delta or self._message or self._calls):
            delta = as_dict(choice.get("message"))

        text = text_of(delta.get("content"))
        fields = {k: v for k, v in delta.items() if k not in _JOINED_APART}
        _merge(self._message, {**fields, "content": text})
        pieces = delta.get("reasoning_details")
        if isinstance(pieces, list):
            for piece in pieces:
                _add_reasoning(self._message.setdefault("reasoning_details", []), as_dict(piece))
        for entry in call_entries(delta):
            self._add_to_call(entry)
        return text + text_of(delta.get("refusal"))

    def body(self, saw_done: bool) -> dict[str, Any]:
        # With neither [DONE] nor a finish reason, the reply simply stopped arriving.
        finish_reason = self._finish_reason or (None if saw_done else "length")
        calls = [
            {
                "id": call.id,
                "function": {"name": call.name, "arguments": call.arguments},
                **call.extras,
            }
            for call in self._calls
        ]
        message = {"role": "assistant", **self._message, "tool_calls": calls}
        choice = {"message": message, "finish_reason": finish_reason}
        return {"choices": [choice], **self._about}

    def _add_to_call(self, entry: dict[str, Any]) -> None:
        function = as_dict(entry.get("function"))
        name, arguments = str(function.get("name") or ""), as_json(function.get("arguments"))
        index = None if entry.get("index") is None else str(entry["index"])
        call = self._find(index, entry.get("id"), name, arguments)
        if call is None:
            if not (entry.get("id") or name or arguments):
                return
            call = _PartialCall(index)
            self._calls.append(call)
            check_count(self._calls)

        # Some servers end by repeating the whole call.
        if name == call.name and name and arguments == call.arguments and call.is_whole():
            arguments = ""
        call.id = call.id or entry.get("id")
        call.name += "" if name == call.name else name  # a name may be repeated, or split
        call.arguments += arguments
        ours = ("index", "id", "type", "function")
        call.extras |= {k: v for k, v in entry.items() if k not in ours and v is not None}

    def _find(self, index: str | None, id: Any, name: str, arguments: str) -> _PartialCall | None:
        """The call that a fragment continues. The index should settle it, and often does not."""
        at_index = [call for call in self._calls if index in (None, call.index)]
        for call in reversed(at_index if name else at_index or self._calls):
            if id and call.id == id:
                return call
        latest = at_index[-1] if at_index else None
        if latest is None or not (name and latest.name):
            return latest
        if id and latest.id:
            return None  # one index, two ids: two calls
        starts_again = arguments.lstrip().startswith("{") or name != latest.name
        return None if starts_again and latest.is_whole() else latest


def _merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        so_far = whole.get(key)
        if isinstance(value, str | list) and type(so_far) is type(value):
            whole[key] = so_far + value  # type: ignore[operator]
        elif isinstance(value, dict) and isinstance(so_far, dict):
            whole[key] = so_far | value
        elif value is not None:
            whole[key] = value


def _add_reasoning(blocks: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams a signed block in pieces, and takes it back only whole."""
    block = next((block for block in reversed(blocks) if _continues(block, piece)), None)
    if block is None:
        block = {}
        blocks.append(block)
    for key, value in piece.items():
        if key in _REASONING_TEXTS:
            _merge(block, {key: value})
        elif block.get(key) is None:
            block[key] = value


def _continues(block: dict[str, Any], piece: dict[str, Any]) -> bool:
    labels = [
        key for key in ("type", "index", "id") if None not in (block.get(key), piece.get(key))
    ]
    sealed = (block.get("signature") and piece.get("text")) or (
        "data" in block and "id" not in labels
    )
    return not sealed and all(block[key] == piece[key] for key in labels)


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
            item = as_dict(event.get("item"))
            self._items.append(item)
            self._text = "" if item.get("type") == "message" else self._text
            check_count([item for item in self._items if item.get("type") == "function_call"])
        elif kind in _TEXTS:
            text = text_of(event.get("delta"))
            self._text += text
            return text
        return ""

    def body(self, saw_done: bool) -> dict[str, Any]:
        if self.has_ended:
            # Some servers send each item only once, and some only at the end.
            at_the_end = self._response.get("output") or []
            return self._response | {"output": max(self._items, at_the_end, key=len)}
        part = {"type": "output_text", "text": self._text, "annotations": []}
        begun = [{"type": "message", "role": "assistant", "content": [part]}] if self._text else []
        return self._response | {"status": "incomplete", "output": [*self._items, *begun]}
