"""What a rule is shown: one call of the learner's function, request by request."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from helpers.teaching.scripts import NOTHING, Altered, Planned
from toolcalling.plumbing import text_of
from toolcalling.testing import ScriptedReply
from toolcalling.text import json_or_text

__all__ = ["NOTHING", "Round", "Rule", "Seen", "SeenCall"]

Message = dict[str, Any]


class NeverReturned(Exception):
    """A rule asked what a function returned, and it had raised. That rule has seen nothing."""


@dataclass(eq=False)
class SeenCall:
    """A call that the model made, and what became of it."""

    plan: Planned
    values: Any
    id: str = ""
    asked_with: dict[str, Any] | None = None
    ran_with: dict[str, Any] | None = None
    ran_approved: bool = False
    gave: Any = NOTHING
    raised: Exception | None = None
    result: Any = NOTHING
    """What the next request said of it, parsed if it was JSON."""

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def was_asked(self) -> bool:
        return self.asked_with is not None

    @property
    def ran(self) -> bool:
        return self.ran_with is not None

    @property
    def is_valid(self) -> bool:
        return self.plan.invalid is None

    @property
    def needs_approval(self) -> bool:
        return self.plan.approval is not NOTHING

    @property
    def is_approved(self) -> bool:
        return self.was_asked and self.plan.approval is True

    def __str__(self) -> str:
        return f"{self.name or '(no name)'} {self.plan.arguments or '(an empty string)'}"


@dataclass(eq=False)
class Round:
    """A request, its reply, and what was done before the next request."""

    request: dict[str, Any]
    reply: ScriptedReply
    calls: list[SeenCall] = field(default_factory=list)
    status: int = 200
    is_last: bool = False
    """Whether the learner's function ended without another request."""
    stray_runs: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The name and arguments of each run that no call of the reply accounts for."""
    stray_questions: list[tuple[Any, Any]] = field(default_factory=list)
    """The same, for `approve`."""

    @property
    def messages(self) -> list[Message]:
        sent = self.request.get("messages") or self.request.get("input") or []
        return [{"role": "user", "content": sent}] if isinstance(sent, str) else sent

    @property
    def tools(self) -> dict[str, dict[str, Any]]:
        """The functions on offer, by name, in any API."""
        offered = self.request.get("tools") or self.request.get("functions") or []
        functions = [tool.get("function", tool) for tool in offered]
        return {function.get("name"): function for function in functions}

    def texts(self, *roles: str) -> list[str]:
        """What each message of the request says, in these roles or in any."""
        chosen = [one for one in self.messages if not roles or one.get("role") in roles]
        return [text for one in chosen if (text := text_of(one.get("content")))]

    @property
    def summary(self) -> str:
        if self.status != 200:
            return f"the error {self.status}"
        reply, calls = self.reply, len(self.calls)
        parts = ["a refusal"] if reply.refusal else []
        if reply.text:
            parts.append("text")
        if calls:
            parts.append(f"{calls} calls" if calls > 1 else "a call")
        note = "cut off" if reply.is_cut_off else ""
        if isinstance(reply, Altered):
            note = reply.note
        return (" and ".join(parts) or "nothing") + (f" ({note})" if note else "")


@dataclass
class Seen:
    given: dict[str, Any]
    earlier: list[Round]
    """The rounds of this conversation's earlier questions."""
    rounds: list[Round] = field(default_factory=list)
    outcome: Any = None
    raised: BaseException | None = None
    refused: list[Message] = field(default_factory=list)
    """The history in the first request that the server refused."""

    @property
    def returned(self) -> Any:
        if self.raised:
            raise NeverReturned
        return self.outcome

    @property
    def last(self) -> ScriptedReply:
        return self.rounds[-1].reply

    @property
    def calls(self) -> list[SeenCall]:
        """Every call of the conversation so far."""
        return [call for round in self.earlier + self.rounds for call in round.calls]


Rule = Callable[[Seen], None]


def as_python(name: str, arguments: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def calls_in(messages: Iterable[Message]) -> list[tuple[str, dict[str, Any]]]:
    """Each call's id and function, in any API. A legacy call has no id, and goes by its name."""
    calls = []
    for message in messages:
        calls += [(call["id"], call["function"]) for call in message.get("tool_calls") or []]
        if message.get("type") == "function_call":
            calls.append((message["call_id"], message))
        if legacy := message.get("function_call"):
            calls.append((legacy["name"], legacy))
    return calls


def results_in(messages: Iterable[Message]) -> dict[str, Any]:
    results = {}
    for message in messages:
        if message.get("role") in ("tool", "function"):
            key = message.get("tool_call_id") or message.get("name")
            results[str(key)] = json_or_text(text_of(message.get("content")))
        elif message.get("type") == "function_call_output":
            results[str(message.get("call_id"))] = json_or_text(text_of(message.get("output")))
    return results
