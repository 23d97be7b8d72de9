"""A server may refuse a request that another would take. Say the same thing another way."""

import re
from collections.abc import Callable
from typing import Any

import openai

from helpers.calling import history
from helpers.calling.history import Message
from helpers.calling.results import as_error
from helpers.errors import CourseError

Request = dict[str, Any]
Mend = Callable[[Request], Request]

_REFUSALS = (400, 413, 422)
OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|too many (input )?tokens"
    r"|input token count.* exceeds|reduce the length of the messages",
    re.IGNORECASE,
)
TOO_BIG = as_error(
    "The tool ran, but its result does not fit in your context. If it only reads, ask for less."
)


class ContextFull(CourseError, openai.BadRequestError):
    def __init__(self, response: Any, body: object) -> None:
        super().__init__(
            "The conversation is too long for the model's context. Drop its oldest turns with "
            "assistant.trim(turns=1), or all of them with turns=0, and ask again.",
            response=response,
            body=body,
        )


def is_overflow(error: openai.APIStatusError) -> bool:
    says_so = error.status_code in _REFUSALS and OVERFLOW.search(f"{error} {error.body}")
    return bool(says_so) or isinstance(error, ContextFull)


def without_largest_result(messages: list[Message], error: openai.APIStatusError) -> list[Message]:
    """Only the latest results can be to blame: the server has taken all the others before."""
    results = history.latest_results(messages).values()
    largest = max(results, key=lambda result: len(result["content"]), default=None)
    if largest is None or len(largest["content"]) <= len(TOO_BIG):
        raise ContextFull(error.response, error.body) from None
    return [m | {"content": TOO_BIG} if m is largest else m for m in messages]


def mend_for(error: openai.APIStatusError, request: Request) -> Mend:
    """The change that this refusal calls for. With none left to try, it is raised."""
    said = f"{error} {error.body}".lower()
    for word, mend in _MENDS:
        if error.status_code in _REFUSALS and word in said and mend(request) != request:
            return mend
    raise error


def _without_stream_options(request: Request) -> Request:
    return {key: value for key, value in request.items() if key != "stream_options"}


def _without_null_content(request: Request) -> Request:
    """For LM Studio."""
    messages = [m | {"content": m.get("content") or ""} for m in request["messages"]]
    return request | {"messages": messages}


def _with_an_answer_after_results(request: Request) -> Request:
    """For Mistral, which takes no question straight after a result."""
    messages: list[Message] = []
    for message in request["messages"]:
        if message["role"] == "user" and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": history.NO_ANSWER})
        messages.append(message)
    return request | {"messages": messages}


# Each with a word that the refusal has to hold. Servers have many for the order of messages.
_MENDS: list[tuple[str, Mend]] = [
    ("stream_options", _without_stream_options),
    ("content", _without_null_content),
    ("", _with_an_answer_after_results),
]
