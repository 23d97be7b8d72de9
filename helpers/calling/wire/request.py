"""One request to Chat Completions, read as plain JSON: the SDK's types assume a tidy server."""

import json
from collections.abc import Callable
from typing import Any

import httpx2
import openai

from helpers.calling.wire.replies import as_dict, first_choice, text_of
from helpers.calling.wire.stream import Assembler
from helpers.errors import CourseError
from helpers.text import redact, shorten


def complete(client: openai.OpenAI, request: dict[str, Any]) -> Any:
    response = client.chat.completions.with_raw_response.create(**request).http_response
    return _load(response.content, client)


def complete_streamed(
    client: openai.OpenAI, request: dict[str, Any], on_text: Callable[[str], None]
) -> Any:
    create = client.chat.completions.with_raw_response.create
    try:
        raw = create(**{"stream_options": {"include_usage": True}, **request}, stream=True)
    except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
        if "stream_options" not in str(error):
            raise
        raw = create(**request, stream=True)
    response = raw.http_response
    try:
        if response.headers.get("content-type", "").startswith(("application/json", "text/html")):
            body = _load(response.read(), client)  # the server ignored stream=True
            on_text(text_of(as_dict(first_choice(body).get("message")).get("content")))
            return body
        return _read_events(response, client, on_text)
    except httpx2.TransportError as error:
        message = "The connection broke in the middle of a reply."
        raise openai.APIConnectionError(message=message, request=response.request) from error
    finally:
        response.close()


def _read_events(
    response: httpx2.Response, client: openai.OpenAI, on_text: Callable[[str], None]
) -> Any:
    response.headers["content-type"] = "text/event-stream"  # not every server says so
    assembler = Assembler()
    for event in httpx2.EventSource(response):
        if event.data.strip() == "[DONE]":
            break
        if event.data.strip() and event.event != "ping":
            on_text(assembler.add(_load(event.data, client)))
    else:
        # With neither [DONE] nor a finish reason, the reply simply stopped arriving.
        assembler.finish_reason = assembler.finish_reason or "length"
    return assembler.body()


def _load(data: str | bytes, client: openai.OpenAI) -> Any:
    try:
        body = json.loads(data, strict=False)
    except (ValueError, RecursionError):
        raise CourseError(
            "The server's reply is not JSON. Check its address, which usually ends in /v1."
        ) from None
    if error := as_dict(body).get("error"):  # an error can arrive with status 200
        said = redact(str(as_dict(error).get("message") or error), client.api_key)
        raise CourseError(f"The server failed while replying. Try again. {shorten(said, 300)}")
    return body
