"""The loop: ask the model, run what it asks for, tell it what happened, and ask again.

Every decision is here, and no I/O. Where something has to be done, the loop yields a step, and
a driver in `assistant.py` does it. Read `yield Send(...)` as "send this, and wait for it".
"""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import openai

from toolcalling.core import history
from toolcalling.core.history import DECLINED, History, Message, PendingCall
from toolcalling.core.steps import Consult, Event, Invoke, Reply, Send, Steps, Together
from toolcalling.errors import CourseError, ToolError, needs_a_person
from toolcalling.text import encodable, hide, shorten
from toolcalling.tools.results import as_error
from toolcalling.tools.tool import Tool
from toolcalling.wire import refusals
from toolcalling.wire.choice import allows
from toolcalling.wire.complaints import Complaint
from toolcalling.wire.replies import Call, Output, as_dict, read_output, read_rejection

_log = logging.getLogger("toolcalling")


class Conversation:
    """However a turn ends, its history is legal to send again."""

    def __init__(
        self,
        model: str,
        tools: Iterable[Tool] = (),
        system: str | None = None,
        max_steps: int = 8,
        approve: Callable[[str, dict[str, Any]], object] | None = None,
        pause_for_approval: bool = False,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.model, self.tools, self.max_steps = model, list(tools), max_steps
        self.approve, self.pause_for_approval = approve, pause_for_approval
        self.options = options or {}
        self._system = system
        self._history = History([])
        self._history.open_with(system)
        self._mends: list[refusals.Mend] = []  # what this server has turned out to need
        self._key: str | None = None  # to keep out of results
        if not all(isinstance(tool, Tool) for tool in self.tools):
            raise CourseError("Each tool must be a Tool. Wrap a function in Tool.from_function.")
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise CourseError("Two tools have the same name. Rename one.")
        if max_steps < 1:
            raise CourseError("max_steps must be 1 or more.")

    def _loop(self, stream: bool) -> Steps[Reply]:
        for _ in range(self.max_steps):
            output = yield from self._ask_model(stream)
            calls = self._within_tool_choice(output.calls)
            self._history.add(output.message)
            if not calls:
                self._history.ending = output.ending
                return Reply(output.text, output.ending)
            yield from self._answer_all(calls)
            if pending := self._history.waiting():
                return Reply(output.text, "approval", pending)
            if output.ending == "refusal":
                return Reply(output.text, "refusal")
        return Reply(output.text, "max_steps")

    def _answer_all(self, calls: list[Call], approved: bool = False) -> Steps[None]:
        """A policy may depend on what has run so far, so a reply that meets one runs in order."""
        with_policy = {tool.name for tool in self.tools if callable(tool.needs_approval)}
        if any(call.name in with_policy for call in calls):
            for call in calls:
                yield from self._answer(call, approved)
        else:
            yield Together([self._answer(call, approved) for call in calls])

    def _answer(self, call: Call, approved: bool) -> Steps[None]:
        """Every call gets a result, and an error is a result."""
        result, run, needs_a_yes = self._history.result_of(call.id), None, True
        with self._failure_as(result, call):
            checked = self._check(call)
            needs_a_yes = yield from _needs_a_yes(checked)
            run = checked
        if run and needs_a_yes and self.pause_for_approval and not approved:
            self._history.hold(PendingCall(call.id, call.name, run.arguments))
            return
        yield Event("call", call.arguments, call.name, call.id)
        if run:
            with self._failure_as(result, call):
                if needs_a_yes and self.approve:
                    asked = Consult("approve", self.approve, (call.name, deepcopy(run.arguments)))
                    approved = _yes_or_no(asked, (yield asked))
                if needs_a_yes and not approved:
                    raise ToolError(DECLINED)
                result["content"] = history.UNFINISHED
                result["content"] = hide((yield run), self._key)
        yield Event("result", result["content"], call.name, call.id)

    @contextmanager
    def _failure_as(self, result: Message, call: Call) -> Iterator[None]:
        try:
            yield
        except ToolError as error:
            result["content"] = as_error(hide(str(error), self._key))
        except Exception as error:
            if needs_a_person(error) or result["content"] == history.APPROVED:
                raise
            # Its text may hold a path, a query or a password, so it is for the log alone.
            _log.exception("The call to %r failed", call.name)
            started = result["content"] == history.UNFINISHED
            result["content"] = history.FAILED if started else history.NOT_CHECKED

    def _asking(self, question: Any, stream: bool, tool_choice: Any) -> Steps[Reply]:
        _check_stream(stream)
        is_parts = isinstance(question, list) and all(isinstance(part, dict) for part in question)
        if not (isinstance(question, str) or is_parts):
            raise CourseError(f"A question must be text or content parts, not {question!r:.80}.")
        messages, choice_before = self._history.messages, self._history.tool_choice
        waiting = [self._history.result_of(call.id) for call in self._history.waiting()]
        before = [result["content"] for result in waiting]
        self._history.decide(approved=())  # the person has moved on
        messages.append(asked := {"role": "user", "content": encodable(question)})
        self._history.tool_choice = tool_choice or self.options.get("tool_choice") or None
        try:
            return (yield from self._loop(stream))
        except BaseException:
            if messages[-1] is asked:  # nothing came of it, so all is as it was before
                messages.pop()
                self._history.tool_choice = choice_before
                for result, content in zip(waiting, before, strict=True):
                    result["content"] = content
            raise

    def _resuming(self, stream: bool, approved: Iterable[str] | None) -> Steps[Reply]:
        _check_stream(stream)
        ids = self._history.known_ids(approved)
        if not self._history.is_mid_turn():
            if not ids:
                raise CourseError("There is no unfinished turn to resume. Use ask.")
            return Reply(self._history.last_text(), self._history.ending)  # a second click
        calls = [
            self._still_runnable(call) if call.id in ids else _declined(call)
            for call in self._history.waiting()
        ]
        self._history.decide(ids)
        yield from self._answer_all(calls, approved=True)
        return (yield from self._loop(stream))

    def _still_runnable(self, pending: PendingCall) -> Call:
        """The tools may have changed since the pause. What runs must be what was approved."""
        call = Call(pending.id, pending.name, pending.as_json())
        try:
            if self._check(call).arguments != pending.arguments:
                raise ToolError("The tool now reads its arguments differently.")
        except ToolError as error:
            raise CourseError(
                f"The approved call {call.id!r} cannot run on this assistant, and still waits. "
                f"{error}"
            ) from None
        return call

    def _check(self, call: Call) -> Invoke:
        if call.problem:
            raise ToolError(call.problem)
        for tool in self.tools:
            if tool.name == call.name:
                return Invoke(tool, tool.validate(call.arguments))
        names = ", ".join(tool.name for tool in self.tools) or "none"
        raise ToolError(f"Unknown tool {shorten(call.name, 80)!r}. The tools are: {names}.")

    def _within_tool_choice(self, calls: list[Call]) -> list[Call]:
        """Not every server enforces it. It holds until it is obeyed, and then the model is free."""
        if (choice := self._history.tool_choice) is None:
            return calls
        if not calls or any(allows(choice, call.name) for call in calls):
            self._history.tool_choice = None
        refused = f"Not run: tool_choice is {json.dumps(choice)}, which does not allow this call."
        return [c if allows(choice, c.name) else replace(c, problem=refused) for c in calls]

    def _ask_model(self, stream: bool) -> Steps[Output]:
        """One request, put another way if the server refuses it. A change stays if it works."""
        messages, mends, ids = self._history.messages, self._mends, self._history.used_ids()
        output = None
        while output is None:
            request = self._request(messages, stream, mends)
            try:
                output = read_output((yield Send(request)), ids)
            except openai.APIStatusError as error:
                complaint = Complaint.read(error.status_code, error.body)
                if "tool_use_failed" in complaint.codes:
                    output = read_rejection(as_dict(error.body), ids)
                elif refusals.is_overflow(complaint) and (
                    shorter := refusals.without_largest_result(messages)
                ):
                    messages = shorter
                elif mend := refusals.mend_for(complaint, request):
                    mends = [*mends, mend]
                else:
                    raise refusals.explained(complaint, error, self._key) from None
        self._history.messages[:], self._mends = messages, mends
        self._history.usage += output.usage
        return output

    def _request(
        self, messages: list[Message], stream: bool, mends: list[refusals.Mend]
    ) -> dict[str, Any]:
        request = {**self.options, "model": self.model, "messages": messages}
        request.pop("tool_choice", None)
        if self.tools:
            # The same JSON as `tools=`, but the SDK does not walk it against its types each time.
            tools = [tool.as_chat() for tool in self.tools]
            request["extra_body"] = {"tools": tools, **(request.get("extra_body") or {})}
        if self.tools and self._history.tool_choice:
            request["tool_choice"] = self._history.tool_choice
        if stream:
            request = {"stream_options": {"include_usage": True}, **request, "stream": True}
        for mend in mends:
            request = mend(request)
        return request


def _declined(call: PendingCall) -> Call:
    return Call(call.id, call.name, call.as_json(), DECLINED)


def _check_stream(stream: object) -> None:
    """`resume([id])` would otherwise stream, and decline the call."""
    if stream not in (True, False, None):
        raise CourseError("stream must be True or False. To approve: resume(approved=[id]).")


def _needs_a_yes(run: Invoke) -> Steps[bool]:
    if not callable(policy := run.tool.needs_approval):
        return bool(policy)
    asked = Consult("needs_approval", policy, (deepcopy(run.arguments),))
    return _yes_or_no(asked, (yield asked))


def _yes_or_no(asked: Consult, answer: object) -> bool:
    """To Python, "no" is true, and None is false."""
    if not isinstance(answer, bool):
        raise CourseError(
            f"{asked.name} must return True or False, not {shorten(repr(answer), 80)}. "
            "The call was not run."
        )
    return answer
