"""All that a conversation remembers. Each call has one result, straight after it."""

from collections.abc import Container, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from toolcalling.errors import CourseError
from toolcalling.history.usage import Usage
from toolcalling.tools.results import as_error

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
        """The SDK takes its own objects among the dicts, so people add them."""
        for number, message in enumerate(self.messages):
            if not _is_plain(message):
                self.messages[number] = message = plain(message)
            if not (isinstance(message, dict) and "role" in message):
                raise CourseError(f"messages[{number}] is not a message: it has no role.")

    def open_with(self, system: str | None) -> None:
        """Put this system message first, in the place of any that is there."""
        if system:
            has_one = bool(self.messages) and self.messages[0]["role"] in ("system", "developer")
            self.messages[: int(has_one)] = [{"role": "system", "content": system}]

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
        """Copies, so that what runs is what was shown. A call waits until it really starts."""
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
        # An old approval alone would decline the calls that wait now.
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
    spoke = (n for n in reversed(range(len(messages))) if messages[n]["role"] == "assistant")
    return {m["tool_call_id"]: m for m in messages[next(spoke, 0) :] if m["role"] == "tool"}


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
