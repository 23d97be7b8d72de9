"""The loop: ask the model, run what it asks for, tell it what happened, and ask again.

Every decision is here, and no I/O. Where something has to be done, the loop yields a step, and
an assistant does it. Read `yield Send(...)` as "send this, and wait for it". So each rule is
written once, for sync and async alike.
"""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Generator, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from toolcalling.answers import AnswerType
from toolcalling.errors import CourseError, ToolError, needs_a_person
from toolcalling.history import (
    FAILED,
    NOT_CHECKED,
    Correction,
    Ending,
    History,
    Message,
    PendingCall,
)
from toolcalling.secrets import hide
from toolcalling.text import as_dict, encodable, shorten
from toolcalling.tools.results import as_error, as_result
from toolcalling.tools.tool import ReadyCall, Tool, yes_or_no
from toolcalling.tracing import SCRIPTED_MODEL, Trace, announce
from toolcalling.wire.chat import (
    Api,
    Call,
    Output,
    Prompt,
    allows,
    as_json,
    chat_request,
    for_chat,
    read_output,
    read_rejection,
)
from toolcalling.wire.errors import ServerError
from toolcalling.wire.responses import as_completion, responses_request
from toolcalling.wire.workarounds import Workaround, explained, history_for, workaround_for

if TYPE_CHECKING:
    from toolcalling.assistant import BaseAssistant

Stop = Literal["done", "length", "refusal", "max_steps", "approval"]


@dataclass(frozen=True)
class Reply:
    """What `ask` returns: how a whole turn ended."""

    text: str
    stop: Stop
    pending: list[PendingCall] = field(default_factory=list, repr=False, hash=False)
    output: Any = field(default=None, repr=False, hash=False)  # an `output_type`, once "done"


@dataclass(frozen=True)
class Event:
    """A step: tell `on_event` of a piece of streamed text, a call's arguments, or its result."""

    kind: Literal["text", "call", "result"]
    text: str
    name: str = ""
    call_id: str = ""


@dataclass
class Send:
    """A step: make one request, and give back the response's JSON."""

    api: Api
    request: dict[str, Any]


@dataclass
class Consult:
    """A step: ask `approve` or a tool's policy about a call, and give back its answer."""

    name: str
    function: Callable[..., object]
    arguments: tuple[Any, ...]


@dataclass
class Invoke:
    """A step: call a tool, and give back its result as text."""

    tool: Tool
    call: ReadyCall

    def __call__(self) -> Any:
        """The text, or an awaitable of it. A generator does its work here, inside the timeout."""
        value = self.call.run()
        return value if inspect.isawaitable(value) else as_result(value)

    def timeout_error(self) -> ToolError:
        return ToolError(
            f"Timed out after {self.tool.timeout:g} seconds. "
            "It may have taken effect: check before retrying."
        )


@dataclass
class Together:
    """A step: run each of these to its end, in order or all at once."""

    jobs: list["Steps[None]"]


Step = Send | Consult | Invoke | Event | Together
T = TypeVar("T")
Steps = Generator[Step, Any, T]


@dataclass
class Turn:
    """From a question to its `Reply`. However it ends, the history is legal to send again."""

    assistant: "BaseAssistant"  # for its settings, which a tool may change in mid-turn
    history: History
    answer_type: AnswerType | None
    workarounds: list[Workaround]  # that this server has needed
    key: str | None  # to keep out of results and errors
    trace: Trace

    def ask(self, question: Any, stream: bool, tool_choice: Any) -> Steps[Reply]:
        return self._traced(self._ask(question, stream, tool_choice))

    def resume(self, stream: bool, approved: Iterable[str] | None) -> Steps[Reply]:
        return self._traced(self._resume(stream, approved))

    def _traced(self, steps: Steps[Reply]) -> Steps[Reply]:
        with self.trace.turn(self.assistant.model) as span:
            reply = yield from steps
            self.trace.turn_ended(span, reply.stop)
            return reply

    def _ask(self, question: Any, stream: bool, tool_choice: Any) -> Steps[Reply]:
        _check_stream(stream)
        is_parts = isinstance(question, list) and all(isinstance(part, dict) for part in question)
        if not (isinstance(question, str) or is_parts):
            raise CourseError(f"A question must be text or content parts, not {question!r:.80}.")
        messages = self.history.messages
        choice_before = self.history.tool_choice
        waiting = {call.id: self.history.statuses[call.id] for call in self.history.waiting()}
        self.history.decide(approved=())  # a new question declines the calls that wait
        asked = {"role": "user", "content": encodable(question)}
        messages.append(asked)
        tool_choice = tool_choice or self.assistant.options.get("tool_choice") or None
        self.history.tool_choice = for_chat(tool_choice)
        try:
            return (yield from self._loop(stream))
        except BaseException:
            if messages[-1] is asked:  # the model never answered, so undo the question
                messages.pop()
                self.history.tool_choice = choice_before
                for id, status in waiting.items():
                    self.history.set_status(id, status)
            raise

    def _resume(self, stream: bool, approved: Iterable[str] | None) -> Steps[Reply]:
        _check_stream(stream)
        ids = self.history.known_ids(approved)
        if not self.history.is_mid_turn():
            if not ids:
                raise CourseError("There is no unfinished turn to resume. Use ask.")
            if reply := self._finish(self.history.last_text(), self.history.ending):
                return reply  # the same approval came twice, so repeat the answer
        calls = [
            self._dispatcher().still_runnable(call)
            if call.id in ids
            else Call(call.id, call.name, as_json(call.arguments))
            for call in self.history.waiting()
        ]
        self.history.decide(ids)
        yield from self._dispatcher().answer_all(calls, approved=True)
        return (yield from self._loop(stream))

    def _loop(self, stream: bool) -> Steps[Reply]:
        for _ in range(self.assistant.max_steps):
            output = yield from self._ask_model(stream)
            calls = self._within_tool_choice(output.calls)
            self.history.add(output.message)  # and a placeholder result for each call
            if not calls:
                if reply := self._finish(output.text, output.ending):
                    return reply
                continue
            yield from self._dispatcher().answer_all(calls)
            if pending := self.history.waiting():
                return Reply(output.text, "approval", pending)
            if output.ending == "refusal":
                return Reply(output.text, "refusal")
        return Reply(output.text, "max_steps")

    def _finish(self, text: str, ending: Ending) -> Reply | None:
        """None if the answer does not fit its type, in which case the model is told why."""
        self.history.ending = ending
        if ending != "done" or not self.answer_type:
            return Reply(text, ending)
        try:
            return Reply(text, ending, output=self.answer_type.read(text))
        except ToolError as reason:
            self.history.messages.append(self.answer_type.correction(reason))
            return None

    def _dispatcher(self) -> "Dispatcher":
        assistant = self.assistant
        approve, pauses = assistant.approve, assistant.pause_for_approval
        return Dispatcher(assistant.tools, self.history, approve, pauses, self.key, self.trace)

    def _within_tool_choice(self, calls: list[Call]) -> list[Call]:
        """Not every server enforces it. It is dropped after an allowed call, or an answer."""
        if (choice := self.history.tool_choice) is None:
            return calls
        if not calls or any(allows(choice, call.name) for call in calls):
            self.history.tool_choice = None
        refused = f"Not run: tool_choice is {json.dumps(choice)}, which does not allow this call."
        return [c if allows(choice, c.name) else replace(c, problem=refused) for c in calls]

    def _ask_model(self, stream: bool) -> Steps[Output]:
        """One request. If the server refuses it, try a workaround, and keep one that works."""
        import openai  # late, so that `plumbing` loads without the SDK

        messages, workarounds = self.history.messages, self.workarounds
        ids, output = self.history.used_ids(), None
        while output is None:
            prompt = self._prompt(messages, stream, workarounds)
            try:
                with self.trace.request(prompt) as span:
                    output = yield from _exchange(prompt, ids)
                    self.trace.answered(span, output)
            except openai.APIStatusError as error:
                problem = ServerError.read(error.status_code, error.body)
                if "tool_use_failed" in problem.codes:
                    output = read_rejection(as_dict(error.body), ids)
                elif shorter := history_for(problem, messages):
                    messages = shorter
                elif workaround := workaround_for(problem, prompt):
                    workarounds = [*workarounds, workaround]
                else:
                    raise explained(problem, prompt, error, self.key) from None
        self.history.messages[:] = messages
        self.workarounds[:] = workarounds
        self.history.usage += output.usage
        announce(output.message, is_scripted=output.model == SCRIPTED_MODEL)
        return output

    def _prompt(
        self, messages: list[Message], stream: bool, workarounds: list[Workaround]
    ) -> Prompt:
        assistant, choice = self.assistant, self.history.tool_choice
        tools, options = assistant.tools, assistant.options
        prompt = Prompt(assistant.api, assistant.model, messages, tools, choice, options, stream)
        if self.answer_type and (not tools or isinstance(messages[-1], Correction)):
            prompt.answer_format = self.answer_type.response_format
        for workaround in workarounds:
            prompt = workaround(prompt)
        return prompt


def _exchange(prompt: Prompt, used_ids: set[str]) -> Steps[Output]:
    if prompt.api == "chat":
        body = yield Send("chat", chat_request(prompt))
    else:
        request = responses_request(prompt)
        response = yield Send("responses", request)
        body = as_completion(response, request.get("max_output_tokens"))
    return read_output(body, used_ids)


def _check_stream(stream: object) -> None:
    """`resume([id])` would otherwise stream, and decline the call."""
    if stream not in (True, False, None):
        raise CourseError("stream must be True or False. To approve: resume(approved=[id]).")


_log = logging.getLogger("toolcalling")


class Declined(ToolError):
    """A person said no, or was not asked."""


@dataclass
class Dispatcher:
    """From a model's call to its result. It runs only if it is whole, valid and approved."""

    tools: list[Tool]
    history: History
    approve: Callable[[str, dict[str, Any]], object] | None
    pause_for_approval: bool
    key: str | None  # to keep out of results
    trace: Trace

    def answer_all(self, calls: list[Call], approved: bool = False) -> Steps[None]:
        """An approval policy may depend on what has run so far, so with one, calls run in order."""
        with_policy = {tool.name for tool in self.tools if callable(tool.needs_approval)}
        if any(call.name in with_policy for call in calls):
            for call in calls:
                yield from self._answer(call, approved)
        else:
            yield Together([self._answer(call, approved) for call in calls])

    def _answer(self, call: Call, approved: bool) -> Steps[None]:
        """Every call gets a result, and an error is a result."""
        # First see whether it may run. A call that pauses gets no event and no span yet.
        error = None
        try:
            invoke = self._check(call)
            needs_approval = yield from _needs_approval(invoke)
            if needs_approval and self.pause_for_approval and not approved:
                self.history.hold(PendingCall(call.id, call.name, invoke.call.arguments))
                return
        except Exception as failure:
            error = self._record_failure(call, failure)
        # Then run it. One that failed its check is still reported, with the error as its result.
        yield Event("call", call.arguments, call.name, call.id)
        with self.trace.call(call) as span:
            try:
                if not error:
                    if needs_approval:
                        yield from self._require_approval(invoke, approved)
                    self.history.set_status(call.id, "running")
                    text = yield invoke  # the assistant calls the tool's function
                    self.history.set_result(call.id, hide(text, self.key))  # over the placeholder
            except Exception as failure:
                error = self._record_failure(call, failure)
            result = self.history.result_of(call.id)["content"]
            self.trace.call_ended(span, result, error)
        yield Event("result", result, call.name, call.id)

    def _require_approval(self, invoke: Invoke, approved: bool) -> Steps[None]:
        if self.approve:
            shown = (invoke.tool.name, deepcopy(invoke.call.arguments))
            answer = yield Consult("approve", self.approve, shown)
            approved = yes_or_no("approve", answer)
        if not approved:
            raise Declined

    def _record_failure(self, call: Call, error: Exception) -> Exception:
        """Write the result of a failure, or raise it if the model can do nothing about it."""
        status = self.history.statuses.get(call.id)
        if isinstance(error, Declined):
            self.history.set_status(call.id, "declined")
        elif isinstance(error, ToolError):
            self.history.set_result(call.id, as_error(hide(str(error), self.key)))
        elif needs_a_person(error) or status == "approved":
            raise error
        else:
            # Its text may hold a path, a query or a password, so it is for the log alone.
            _log.error("The call to %r failed", call.name, exc_info=error)
            self.history.set_result(call.id, FAILED if status == "running" else NOT_CHECKED)
        return error

    def still_runnable(self, pending: PendingCall) -> Call:
        """The tools may have changed since the pause. What runs must be what was approved."""
        reason = "The tool now reads its arguments differently."
        # A default such as today's date has moved on, so the second try spells it out.
        for arguments in (self.history.arguments_of(pending.id), as_json(pending.arguments)):
            call = Call(pending.id, pending.name, arguments)
            try:
                if self._check(call).call.arguments == pending.arguments:
                    return call
            except ToolError as error:
                reason = str(error)
        raise CourseError(
            f"The approved call {call.id!r} cannot run on this assistant, and still waits. {reason}"
        )

    def _check(self, call: Call) -> Invoke:
        if self.history.statuses.get(call.id) == "declined":
            raise Declined
        if call.problem:
            raise ToolError(call.problem)
        for tool in self.tools:
            if tool.name == call.name:
                return Invoke(tool, tool.prepare(call.arguments))
        names = ", ".join(tool.name for tool in self.tools) or "none"
        raise ToolError(f"Unknown tool {shorten(call.name, 80)!r}. The tools are: {names}.")


def _needs_approval(invoke: Invoke) -> Steps[bool]:
    policy = invoke.tool.needs_approval
    if not callable(policy):
        return bool(policy)
    answer = yield Consult("needs_approval", policy, (deepcopy(invoke.call.arguments),))
    return yes_or_no("needs_approval", answer)


def drive(steps: Generator[Any, Any, T], do: Callable[[Any], Any]) -> T:
    """Do each step that a generator yields. Send it the outcome, or throw in the exception."""
    resume: Any = steps.send
    outcome = None
    while True:
        try:
            step = resume(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, outcome = steps.send, do(step)
        except BaseException as error:
            resume, outcome = steps.throw, error


async def drive_async(steps: Generator[Any, Any, T], do: Callable[[Any], Awaitable[Any]]) -> T:
    resume: Any = steps.send
    outcome = None
    while True:
        try:
            step = resume(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, outcome = steps.send, await do(step)
        except BaseException as error:
            resume, outcome = steps.throw, error
