"""A history as text, and back. Text that is not wholly sound is refused."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from toolcalling.errors import CourseError
from toolcalling.history.messages import PLACEHOLDERS, Correction, History, Message, names_of_calls
from toolcalling.history.usage import Usage
from toolcalling.text import unique_keys

FORMAT = 2
_REQUIRED = (
    "messages", "pending", "usage", "tool_choice", "retired_ids", "statuses", "corrections",
)  # fmt: skip
_CORRECTION_IN_FORMAT_1 = re.compile(
    r"The program cannot use that answer: .*\. Give your answer again as one JSON object, with "
    r"nothing around it\. It must fit this JSON Schema: \{.*\}",
    re.DOTALL,
)

# Given a waiting call's name and arguments, it returns them with the function's defaults.
AddDefaults = Callable[[str, dict[str, Any]], dict[str, Any]]


def to_text(history: History) -> str:
    with _failing_as("These messages could not be restored, so they are not saved"):
        _check_order(history.messages)
        whole = asdict(replace(history, pending=history.waiting()))
        corrections = [n for n, one in enumerate(history.messages) if isinstance(one, Correction)]
        return json.dumps({"format": FORMAT, **whole, "corrections": corrections})


def from_text(text: str, add_defaults: AddDefaults) -> History:
    with _failing_as("This saved conversation is damaged"):
        return _read(text, add_defaults)


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
        return
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, TypeError, RecursionError) as error:
        cause = str(error)
    raise CourseError(f"{what} ({cause}). Nothing was changed.") from None


def _read(text: str, add_defaults: AddDefaults) -> History:
    data = json.loads(text, object_pairs_hook=unique_keys)
    number = data.get("format") if isinstance(data, dict) else None
    if type(number) is not int or number < 1:
        raise ValueError("it has no format number")
    if number > FORMAT:
        raise CourseError(
            f"This conversation was saved in format {number}, and this release reads up to "
            f"{FORMAT}. Upgrade the course to open it. Nothing was changed."
        )
    if number == 1:
        data |= {"statuses": {}, "corrections": []}
    if missing := [part for part in _REQUIRED if part not in data]:
        raise ValueError(f"it has no {missing[0]}")
    if isinstance(data["usage"], dict):  # a count that was not saved is unknown, not 0
        data["usage"] = dict.fromkeys(vars(Usage())) | data["usage"]
    history = _HISTORY.validate_python(data)
    _check_order(history.messages)
    if number == 1:
        data["corrections"] = _upgrade_format_1(history, add_defaults)
    for place in _PLACES.validate_python(data["corrections"]):
        if place >= len(history.messages) or history.messages[place]["role"] != "user":
            raise ValueError("a message that it lists as a correction is not")
        history.messages[place] = Correction(history.messages[place])
    # Were a call that has run to be listed as waiting, approval would run it again.
    waiting = {(call.id, call.name) for call in history.waiting()}
    if len(waiting & names_of_calls(history.messages).items()) < len(history.pending):
        raise ValueError("a call that it lists as waiting is not")
    return history


def _upgrade_format_1(history: History, add_defaults: AddDefaults) -> list[int]:
    """Format 1 held statuses and corrections only as words. Returns the corrections' places."""
    by_words = {words: status for status, words in PLACEHOLDERS.items()}
    corrections = []
    for place, message in enumerate(history.messages):
        words = str(message.get("content"))
        if message["role"] == "tool" and words in by_words:
            history.statuses[message["tool_call_id"]] = by_words[words]
        follows_an_answer = place > 0 and history.messages[place - 1]["role"] == "assistant"
        is_from_user = message["role"] == "user"
        if is_from_user and follows_an_answer and _CORRECTION_IN_FORMAT_1.fullmatch(words):
            corrections.append(place)
    history.pending = [
        replace(call, arguments=add_defaults(call.name, call.arguments)) for call in history.pending
    ]
    return corrections


def _check_order(messages: list[Message]) -> None:
    unanswered: list[str] = []
    for number, message in enumerate(map(_Message.model_validate, messages), 1):
        if message.content is None and not (message.tool_calls or message.refusal):
            raise ValueError(f"message {number} is empty")
        if message.role == "tool" and message.tool_call_id in unanswered:
            unanswered.remove(message.tool_call_id)
        elif message.role == "tool" or unanswered:
            raise ValueError(f"calls and results do not match at message {number}")
        else:
            unanswered = [call.id for call in message.tool_calls or []]
    if unanswered:
        raise ValueError("its last call has no result")


class _Function(BaseModel):
    name: str
    arguments: str


class _Call(BaseModel):
    id: str
    function: _Function


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    refusal: str | None = None
    tool_call_id: str = ""


_HISTORY = TypeAdapter(History)
_PLACES = TypeAdapter(list[NonNegativeInt])
