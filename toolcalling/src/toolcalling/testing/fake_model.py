"""A model that follows a script, behind real SDK clients."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import httpx2
import openai

from toolcalling.errors import CourseError
from toolcalling.live.settings import OFFLINE_URL
from toolcalling.testing import request_rules, script
from toolcalling.testing.field_rules import ErrorReply, objects, require
from toolcalling.testing.script import HttpError, Part, ScriptedReply, Step, as_reply
from toolcalling.tracing import SCRIPTED_MODEL, announce, announce_when_read
from toolcalling.wire.bodies import EVENT_STREAM, JSON, response_with

# A retry would take the next step of the script.
_OPTIONS: dict[str, Any] = {"api_key": "none", "base_url": OFFLINE_URL, "max_retries": 0}

Items = list[dict[str, Any]]


class ScriptEnded(CourseError):
    """A `FakeModel` was asked once more than its script allows."""


class FakeModel:
    """Answers each request with the next step: a text, a call, a list of calls, or a function
    from the request's body to one of those. A request that OpenAI would refuse is refused.

    Its replies are scripted. They name the model "scripted-example", and count no tokens.
    """

    model = SCRIPTED_MODEL

    def __init__(self, script: Iterable[Step]) -> None:
        if isinstance(script, Part | ScriptedReply | HttpError) or callable(script):
            raise TypeError('A script is a list of steps, as in FakeModel(["Hello."]).')
        self.requests: list[dict[str, Any]] = []
        """The body of each request, whether or not it was refused."""
        self.messages: list[dict[str, Any]] = []
        """The latest request's history, and then the reply to it."""
        self._steps = iter(script)
        self._reply_numbers, self._call_numbers = count(1), count(1)
        self._store = Store()

    @cached_property
    def client(self) -> openai.OpenAI:
        http = httpx2.Client(transport=httpx2.MockTransport(self._handle), trust_env=False)
        return openai.OpenAI(http_client=http, **_OPTIONS)

    @cached_property
    def async_client(self) -> openai.AsyncOpenAI:
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(self._handle), trust_env=False)
        return openai.AsyncOpenAI(http_client=http, **_OPTIONS)

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        routes: dict[str, Callable[[dict[str, Any]], httpx2.Response]] = {
            "/v1/chat/completions": self._chat,
            "/v1/responses": self._responses,
            "/v1/conversations": lambda body: _success(self._store.begin_conversation(body)),
        }
        if request.method != "POST" or request.url.path not in routes:
            return _failure(ErrorReply(f"A FakeModel answers only {', '.join(routes)}.", 404))
        body = json.loads(request.content or "{}")
        self.requests.append(body)
        try:
            return announce_when_read(routes[request.url.path](body), is_scripted=True)
        except ErrorReply as problem:
            return _failure(problem)

    def _chat(self, body: dict[str, Any]) -> httpx2.Response:
        self.messages = _as_history(body.get("messages"))
        request_rules.check_chat(body)
        step = self._next_step(body)
        whole = script.completion(step, body, next(self._reply_numbers))
        announce(whole, is_scripted=True)
        self.messages = [*body["messages"], whole["choices"][0]["message"]]
        return _success(whole, body.get("stream") and script.chat_stream(whole, body))

    def _responses(self, body: dict[str, Any]) -> httpx2.Response:
        self.messages = _as_history(body.get("input"))  # for a request that the store refuses
        self.messages = items = self._store.history(body)
        request_rules.check_responses(body, items)
        step = self._next_step(body)
        whole = script.response(step, body, items, next(self._reply_numbers))
        announce(whole, is_scripted=True)
        self.messages = items + whole["output"]
        self._store.keep(body, items, whole)
        return _success(whole, body.get("stream") and script.response_stream(whole))

    def _next_step(self, body: dict[str, Any]) -> ScriptedReply:
        try:
            step = next(self._steps)
        except StopIteration:
            raise ScriptEnded(
                f"The FakeModel's script has run out: it has no step for request "
                f"{len(self.requests)}. Add one, or see from `.requests` why the code asked again."
            ) from None
        played = step(body) if callable(step) else step
        if isinstance(played, HttpError):
            raise ErrorReply(played.message, played.status, played.code)
        reply = as_reply(played)
        calls = [replace(call, id=f"call_{next(self._call_numbers)}") for call in reply.calls]
        return replace(reply, calls=tuple(calls))


def _as_history(sent: Any) -> list[dict[str, Any]]:
    """What can be shown of a history that may yet be refused."""
    return [one for one in sent if isinstance(one, dict)] if isinstance(sent, list) else []


def _failure(error: ErrorReply) -> httpx2.Response:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    details = {"message": str(error), "type": kind, "param": None, "code": error.code}
    return response_with(error.status, JSON, {"error": details})


def _success(whole: dict[str, Any], events: Iterable[Any] | None = None) -> httpx2.Response:
    return (
        response_with(200, EVENT_STREAM, list(events))
        if events
        else response_with(200, JSON, whole)
    )


class Store:
    def __init__(self) -> None:
        self._responses: dict[str, Items] = {}
        self._conversations: dict[str, Items] = {}
        self._items: dict[str, dict[str, Any]] = {}

    def history(self, body: dict[str, Any]) -> Items:
        """All that a request stands for: what was stored before it, and then its own input."""
        previous, conversation = str(body.get("previous_response_id") or ""), _conversation(body)
        require(not (previous and conversation), "Give 'previous_response_id' or 'conversation'.")
        if previous and previous not in self._responses:
            message = f"No stored response has the id {previous!r}."
            raise ErrorReply(message, code="previous_response_not_found")
        earlier = self._responses.get(previous) or self._conversations.get(conversation, [])
        given = body.get("input", [])
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [*earlier, *map(self._resolved, objects(given, "input"))]

    def keep(self, body: dict[str, Any], history: Items, response: dict[str, Any]) -> None:
        items = history + response["output"]
        if conversation := _conversation(body):
            self._conversations[conversation] = items
        if body.get("store") is not False:
            self._responses[response["id"]] = items
            self._items |= {item["id"]: item for item in response["output"]}

    def begin_conversation(self, body: dict[str, Any]) -> dict[str, Any]:
        id = f"conv_scripted_{len(self._conversations) + 1}"
        self._conversations[id] = objects(body.get("items") or [], "items")
        metadata = body.get("metadata") or {}
        return {"id": id, "object": "conversation", "created_at": 0, "metadata": metadata}

    def _resolved(self, item: dict[str, Any]) -> dict[str, Any]:
        """An item that is little more than an id has to be looked up."""
        is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
        is_hollow = item.get("type") == "reasoning" and not item.get("encrypted_content")
        if not (is_reference or is_hollow):
            return item
        if (id := str(item.get("id"))) not in self._items:
            raise ErrorReply(
                f"No stored item has the id {id!r}. With store=False nothing is kept, so send "
                "each item back whole, and a reasoning item with its 'encrypted_content'.",
                status=404,
            )
        return self._items[id] if is_reference else item


def _conversation(body: dict[str, Any]) -> str:
    given = body.get("conversation")
    return str((given.get("id") if isinstance(given, dict) else given) or "")
