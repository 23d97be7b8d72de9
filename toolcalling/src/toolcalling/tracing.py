"""Watching a conversation: OpenTelemetry spans with the GenAI names, and listeners to replies."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import httpx2

from toolcalling.history import Message
from toolcalling.secrets import hide
from toolcalling.text import shorten
from toolcalling.wire.chat import Call, Output, Prompt, text_of

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_TOKEN_CAPS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_FINISH_REASONS = {"done": "stop", "length": "length", "refusal": "content_filter"}
_NO_SPAN = nullcontext()
Span = AbstractContextManager[Any]

SCRIPTED_MODEL = "scripted-example"  # the model of every reply that no real model wrote
# Each is given every reply as it is read, and whether it is scripted.
reply_listeners: list[Callable[[Any, bool], None]] = []


def announce(reply: Any, is_scripted: bool) -> None:
    for listener in reply_listeners:
        listener(reply, is_scripted)


def announce_when_read(response: httpx2.Response, is_scripted: bool) -> httpx2.Response:
    """The objects that a program will hold are those that the SDK gets from `json()`."""
    read = response.json

    def read_and_announce(**options: Any) -> Any:
        body = read(**options)
        announce(body, is_scripted)
        return body

    response.json = read_and_announce  # type: ignore[method-assign]
    return response


class Trace:
    """With no provider, each method returns at once, and its span is None."""

    def __init__(self, provider: Any, key: str | None, address: Any) -> None:
        self._tracer, self._key, self._address = _tracer(provider), key, address
        self._has_content = self._tracer is not None and (
            os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        )

    def turn(self, model: str) -> Span:
        return self._span("invoke_agent", "assistant", {"agent.name": "assistant", **_of(model)})

    def turn_ended(self, span: Any, stop: str) -> None:
        if span:
            span.set_attribute("toolcalling.stop", stop)

    def request(self, prompt: Prompt) -> Span:
        if not self._tracer:
            return _NO_SPAN
        port = self._address.port or (443 if self._address.scheme == "https" else 80)
        server = {"server.address": self._address.host, "server.port": port}
        attributes = {**_of(prompt.model), **_settings(prompt), **server}
        if self._has_content:
            attributes["input.messages"] = self._text(map(_parts, prompt.messages))
        return self._span("chat", prompt.model, attributes)

    def answered(self, span: Any, output: Output) -> None:
        if not span:
            return
        usage, reason = output.usage, output.finish_reason
        attributes = {
            "response.id": output.id,
            "response.model": output.model,
            "response.finish_reasons": [reason],
            "usage.input_tokens": usage.input,
            "usage.output_tokens": usage.output,
            "usage.cache_read.input_tokens": usage.cached,
            "usage.cache_write.input_tokens": usage.cache_write,
            "usage.reasoning.output_tokens": usage.reasoning,
        }
        if self._has_content:
            has_calls = output.calls and output.ending == "done"
            ending = "tool_call" if has_calls else _FINISH_REASONS[output.ending]
            said = _parts(output.message) | {"finish_reason": ending}
            attributes["output.messages"] = self._text([said])
        span.set_attributes(_named(attributes))

    def call(self, call: Call) -> Span:
        name = shorten(call.name, 64)
        attributes = {"tool.name": name, "tool.call.id": call.id, "tool.type": "function"}
        if self._has_content:
            attributes["tool.call.arguments"] = call.arguments
        return self._span("execute_tool", name, attributes)

    def call_ended(self, span: Any, result: str, error: Exception | None) -> None:
        if span and self._has_content:
            span.set_attribute("gen_ai.tool.call.result", result)
        if span and error:
            _fail(span, error)

    def _span(self, operation: str, subject: str, attributes: dict[str, Any]) -> Span:
        return self._started(operation, subject, attributes) if self._tracer else _NO_SPAN

    @contextmanager
    def _started(self, operation: str, subject: str, attributes: dict[str, Any]) -> Iterator[Any]:
        from opentelemetry.trace import SpanKind

        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            attributes=_named({"operation.name": operation, **attributes}),
            # An exception's text may be private, so only its type is kept.
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield span
            except BaseException as error:
                _fail(span, error)
                raise

    def _text(self, messages: Any) -> str:
        return hide(json.dumps(list(messages), ensure_ascii=False), self._key)


def _tracer(provider: Any) -> Any:
    if provider is None:
        # Whoever sets up a provider has imported this, so nobody else need wait for it to load.
        if "opentelemetry.trace" not in sys.modules:
            return None
        trace = sys.modules["opentelemetry.trace"]
        provider = trace.get_tracer_provider()
        if isinstance(provider, (trace.ProxyTracerProvider, trace.NoOpTracerProvider)):
            return None
    return provider.get_tracer("toolcalling")


def _fail(span: Any, error: BaseException) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", type(error).__name__)
    span.set_status(StatusCode.ERROR)


def _of(model: str) -> dict[str, str]:
    return {"provider.name": "openai", "request.model": model}  # the API's, whoever serves it


def _settings(prompt: Prompt) -> dict[str, Any]:
    options = prompt.all_options
    form = options.get("response_format") or options.get("text", {}).get("format")
    caps = (options.get(name) for name in _TOKEN_CAPS)
    return {
        "request.stream": bool(prompt.stream) or None,  # it is left out unless it is true
        "request.max_tokens": next(filter(None, caps), None),
        "output.type": ("text" if form["type"] == "text" else "json") if form else None,
        **{f"request.{name}": options.get(name) for name in ("seed", "temperature", "top_p")},
    }


def _named(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        name if name.startswith("server.") else f"gen_ai.{name}": value
        for name, value in attributes.items()
        if value is not None
    }


def _parts(message: Message) -> dict[str, Any]:
    text = text_of(message.get("content"))
    parts = [{"type": "text", "content": text}] if text else []
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": text}]
    for call in message.get("tool_calls") or []:
        parts.append({"type": "tool_call", "id": call["id"], **call["function"]})
    return {"role": message["role"], "parts": parts}
