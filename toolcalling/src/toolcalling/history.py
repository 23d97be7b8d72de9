"""All that a conversation remembers, and its saved form.

Each call has one result, straight after it. A save that is not wholly sound is refused.
"""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from toolcalling.errors import CourseError
from toolcalling.text import unique_keys
from toolcalling.tools.results import as_error

_WHOLE_NUMBER = re.compile(r"([0-9]+)(\.0)?")

Message = dict[str, Any]
Ending = Literal["done", "length", "refusal"]

# Where a call stands until it has a result of its own. The loop goes by this, never by words.
Status = Literal["not_run", "waiting", "approved", "declined", "running"]

# A call has one of these from the start, so that no interrupt can leave it without a result.
PLACEHOLDERS: dict[Status, str] = {
    "not_run": as_error("Not run: the turn was interrupted first."),
    "waiting": as_error("Not run: it is waiting for the user's approval."),
    "approved": as_error("Not run yet: the user approved it, but the turn was interrupted first."),
    "declined": as_error("Declined: the user did not approve this call. Do not retry it."),
    "running": as_error(
        "Interrupted while running. It may have taken effect: check before retrying."
    ),
}
FAILED = as_error("The tool failed. It may or may not have taken effect.")
NOT_CHECKED = as_error("Not run: the program failed while it was checking this call.")

ITEMS = "response_items"  # where a message keeps what the Responses API sent

# Strict servers refuse a message from the model that says nothing.
NO_ANSWER = "(no answer)"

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

_PLACES = TypeAdapter(list[NonNegativeInt])


@dataclass(frozen=True)
class Usage:
    input: int | None = 0
    output: int | None = 0
    cached: int | None = 0  # the part of the input that the server had read before
    total: int | None = 0
    cache_write: int | None = 0  # the part of the input that the server stored, at a higher price
    reasoning: int | None = 0  # the part of the output that the model spent on thinking

    @classmethod
    def read(cls, counts: dict[str, Any]) -> "Usage":
        """From either API: Chat Completions says prompt and completion for input and output."""
        names = ("input", "output") if "input_tokens" in counts else ("prompt", "completion")
        sent, written = (_count(counts, f"{name}_tokens") for name in names)
        of_input, of_output = (counts.get(f"{name}_tokens_details") for name in names)
        total = _count(counts, "total_tokens") or _sum(sent, written)
        if not (sent or written or total):  # some servers say 0 for "I did not count"
            return cls(None, None, None, None, None, None)
        return cls(
            sent,
            written,
            _count(of_input, "cached_tokens"),
            total,
            _count(of_input, "cache_write_tokens"),
            _count(of_output, "reasoning_tokens"),
        )

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(_sum, vars(self).values(), vars(other).values()))


def _count(counts: Any, name: str) -> int | None:
    given = counts.get(name) if isinstance(counts, dict) else None
    if given is None or type(given) is int:
        return given
    found = _WHOLE_NUMBER.fullmatch(str(given))
    return int(found[1]) if found else None


def _sum(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


class Correction(dict[str, Any]):
    """A message that has the user's role but is ours, so it starts no new turn."""


@dataclass(frozen=True)
class PendingCall:
    """A call that is whole and valid, and waits for a person."""

    id: str
    name: str
    arguments: dict[str, Any]


@dataclass
class History:
    messages: list[Message]
    pending: list[PendingCall] = field(default_factory=list)
    usage: Usage = Usage()
    tool_choice: str | dict[str, Any] | None = None
    # Some servers use an id again. An old approval must never fit a new call.
    retired_ids: list[str] = field(default_factory=list)
    ending: Ending = "done"  # of the last answer
    statuses: dict[str, Status] = field(default_factory=dict)  # by id; none once a call has ended

    def make_plain(self) -> None:
        """Turn into dicts any SDK objects that a program has added to the messages."""
        for number, message in enumerate(self.messages):
            if not _is_plain(message):
                self.messages[number] = message = plain(message)
            if not (isinstance(message, dict) and "role" in message):
                raise CourseError(f"messages[{number}] is not a message: it has no role.")

    def open_with(self, system: str | None) -> None:
        """Put this system message first, in the place of any that is there."""
        if system:
            if self.messages and self.messages[0]["role"] in ("system", "developer"):
                del self.messages[0]
            self.messages.insert(0, {"role": "system", "content": system})

    def add(self, message: Message) -> None:
        ids = names_of_calls([message])
        self.statuses |= dict.fromkeys(ids, "not_run")
        not_run = PLACEHOLDERS["not_run"]
        results = [{"role": "tool", "tool_call_id": id, "content": not_run} for id in ids]
        self.messages += [message, *results]

    def set_status(self, id: str, status: Status) -> None:
        self.statuses[id] = status
        self.result_of(id)["content"] = PLACEHOLDERS[status]

    def set_result(self, id: str, content: str) -> None:
        self.result_of(id)["content"] = content
        self.statuses.pop(id, None)

    def result_of(self, id: str) -> Message:
        return next(m for m in reversed(self.messages) if m.get("tool_call_id") == id)

    def arguments_of(self, id: str) -> str:
        calls = (call for m in reversed(self.messages) for call in m.get("tool_calls") or [])
        return next(str(call["function"]["arguments"]) for call in calls if call["id"] == id)

    def used_ids(self) -> set[str]:
        return {*names_of_calls(self.messages), *self.retired_ids}

    def is_mid_turn(self) -> bool:
        return bool(self.messages) and self.messages[-1]["role"] in ("tool", "user")

    def hold(self, call: PendingCall) -> None:
        self.pending = [*self.waiting(), call]
        self.set_status(call.id, "waiting")

    def waiting(self) -> list[PendingCall]:
        """The calls that have not started. They are copies, so an edit cannot change what runs."""
        results = latest_results(self.messages) if self.pending else {}
        open_ids = [id for id in results if self.statuses.get(id) in ("waiting", "approved")]
        return [deepcopy(call) for call in self.pending if call.id in open_ids]

    def decide(self, approved: Container[str]) -> None:
        for call in self.waiting():
            self.set_status(call.id, "approved" if call.id in approved else "declined")

    def known_ids(self, approved: Iterable[str] | None) -> list[str]:
        """Each id must be waiting, or have been acted on already, as after a second click."""
        waiting = [call.id for call in self.waiting()]
        if approved is None:
            if lost := [id for id in waiting if self.statuses[id] == "approved"]:
                raise CourseError(
                    f"The call {lost[0]!r} was approved, and has not run. It still waits: "
                    f"run it with resume(approved={lost}), or decline it with approved=[]."
                )
            return []
        if isinstance(approved, str | Mapping) or not isinstance(approved, Iterable):
            raise CourseError("approved must be a list of ids, such as [reply.pending[0].id].")
        ids = list(approved)
        # Ids that are all from an earlier pause would decline the calls that wait now.
        is_stale = bool(waiting) and not any(id in waiting for id in ids)
        for id in ids:
            if is_stale or not (id in waiting or self._was_acted_on(id)):
                raise CourseError(f"No call with the id {id!r:.80} is waiting. Nothing was run.")
        return ids

    def _was_acted_on(self, id: str) -> bool:
        is_known = isinstance(id, str) and id in names_of_calls(self.messages)
        return is_known and self.statuses.get(id) in (None, "running")

    def last_text(self) -> str:
        text = self.messages[-1].get("content")
        return text if isinstance(text, str) and text != NO_ANSWER else ""

    def trim(self, turns: int, needing_approval: Container[str]) -> None:
        if type(turns) is not int or turns < 0:
            raise CourseError(f"turns must be a whole number, 0 or more, not {turns!r}.")
        starts = [n for n, message in enumerate(self.messages) if is_question(message)]
        cuts = [*starts, len(self.messages)]
        old = slice(cuts[0], cuts[max(len(starts) - turns, 0)])
        calls = names_of_calls(self.messages[old])
        self.retired_ids += [id for id, name in calls.items() if name in needing_approval]
        self.statuses = {id: status for id, status in self.statuses.items() if id not in calls}
        del self.messages[old]


def is_question(message: Message) -> bool:
    return message["role"] == "user" and not isinstance(message, Correction)


def names_of_calls(messages: list[Message]) -> dict[str, str]:
    """The name of every call, by its id."""
    calls = (call for message in messages for call in message.get("tool_calls") or [])
    return {call["id"]: call["function"]["name"] for call in calls}


def latest_results(messages: list[Message]) -> dict[str, Message]:
    """The results that the model has not answered yet, by their call's id."""
    replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    since_last_reply = messages[max(replies, default=0) :]
    return {m["tool_call_id"]: m for m in since_last_reply if m["role"] == "tool"}


def _is_plain(message: Any) -> bool:
    return isinstance(message, dict) and all(
        isinstance(call, dict) and isinstance(call.get("function"), dict)
        for call in message.get("tool_calls") or ()
    )


def plain(value: Any) -> Any:
    """SDK objects as the JSON that they were made from."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True, by_alias=True, warnings=False)
    if isinstance(value, Mapping):
        items = {key: plain(item) for key, item in value.items()}
        return Correction(items) if isinstance(value, Correction) else items
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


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
