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
from typing import Any, Literal, TypeVar

import openai
from pydantic import BaseModel

from toolcalling.answers import answer_type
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
from toolcalling.tracing import Trace
from toolcalling.wire.chat import (
    Api,
    Call,
    Output,
    Prompt,
    allows,
    as_json,
    for_chat,
    read_output,
    read_rejection,
)
from toolcalling.wire.errors import ServerError
from toolcalling.wire.responses import as_completion, as_request
from toolcalling.wire.workarounds import Workaround, explained, history_for, workaround_for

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

    def too_late(self) -> ToolError:
        return ToolError(
            f"Timed out after {self.tool.timeout:g} seconds. "
            "It may have taken effect: check before retrying."
        )


@dataclass
class Together:
    """A step: see each of these through, in order or all at once."""

    jobs: list["Steps[None]"]


Step = Send | Consult | Invoke | Event | Together
T = TypeVar("T")
Steps = Generator[Step, Any, T]


class Conversation:
    """However a turn ends, its history is legal to send again."""

    _trace: Trace  # the driver makes one for each turn

    def __init__(
        self,
        client: Any,
        model: str,
        tools: Iterable[Tool] = (),
        system: str | None = None,
        max_steps: int = 8,
        *,
        approve: Callable[[str, dict[str, Any]], object] | None = None,
        pause_for_approval: bool = False,
        on_event: Callable[[Event], object] | None = None,
        options: dict[str, Any] | None = None,
        api: Api = "chat",
        output_type: type[BaseModel] | None = None,
        tracer_provider: Any = None,
    ) -> None:
        # These three are for the driver.
        self.client, self.on_event, self._tracer_provider = client, on_event, tracer_provider
        self.model, self.tools, self.max_steps = model, list(tools), max_steps
        self.approve, self.pause_for_approval = approve, pause_for_approval
        self.options, self.api = options or {}, api
        self._system = system
        self._answer_type = None if output_type is None else answer_type(output_type)
        self._history = History([])
        self._history.open_with(system)
        self._workarounds: list[Workaround] = []  # that this server has needed
        self._key: str | None = None  # to keep out of results
        if not all(isinstance(tool, Tool) for tool in self.tools):
            raise CourseError("Each tool must be a Tool. Wrap a function in Tool.from_function.")
        names = [tool.name for tool in self.tools]
        if twice := [name for name in names if names.count(name) > 1]:
            raise CourseError(f"Two tools have the same name, {twice[0]}. Rename one.")
        if taken := sorted(self.options.keys() & {"model", "messages", "input"}):
            raise CourseError(f"The assistant sets {taken[0]} itself. Take it out of options.")
        if max_steps < 1:
            raise CourseError("max_steps must be 1 or more.")
        if api not in ("chat", "responses"):
            raise CourseError(f'api must be "chat" or "responses", not {api!r:.40}.')
        self._prepare()

    def _prepare(self) -> None:
        """Where a driver refuses a client or a tool that it cannot work with."""

    def _turn(self, steps: Steps[Reply]) -> Steps[Reply]:
        with self._trace.turn(self.model) as span:
            reply = yield from steps
            self._trace.turn_ended(span, reply.stop)
            return reply

    def _loop(self, stream: bool) -> Steps[Reply]:
        for _ in range(self.max_steps):
            output = yield from self._ask_model(stream)
            calls = self._within_tool_choice(output.calls)
            self._history.add(output.message)
            if not calls:
                if reply := self._finish(output.text, output.ending):
                    return reply
                continue
            yield from self._dispatcher.answer_all(calls)
            if pending := self._history.waiting():
                return Reply(output.text, "approval", pending)
            if output.ending == "refusal":
                return Reply(output.text, "refusal")
        return Reply(output.text, "max_steps")

    def _finish(self, text: str, ending: Ending) -> Reply | None:
        """None if the answer does not fit its type, in which case the model is told why."""
        self._history.ending = ending
        if ending != "done" or not self._answer_type:
            return Reply(text, ending)
        try:
            return Reply(text, ending, output=self._answer_type.read(text))
        except ToolError as reason:
            self._history.messages.append(self._answer_type.correction(reason))
            return None

    @property
    def _dispatcher(self) -> "Dispatcher":
        return Dispatcher(
            self.tools, self._history, self.approve, self.pause_for_approval, self._key, self._trace
        )

    def _asking(self, question: Any, stream: bool, tool_choice: Any) -> Steps[Reply]:
        _check_stream(stream)
        is_parts = isinstance(question, list) and all(isinstance(part, dict) for part in question)
        if not (isinstance(question, str) or is_parts):
            raise CourseError(f"A question must be text or content parts, not {question!r:.80}.")
        messages, choice_before = self._history.messages, self._history.tool_choice
        waiting = {call.id: self._history.statuses[call.id] for call in self._history.waiting()}
        self._history.decide(approved=())  # the person has moved on
        messages.append(asked := {"role": "user", "content": encodable(question)})
        self._history.tool_choice = for_chat(tool_choice or self.options.get("tool_choice") or None)
        try:
            return (yield from self._loop(stream))
        except BaseException:
            if messages[-1] is asked:  # nothing came of it, so all is as it was before
                messages.pop()
                self._history.tool_choice = choice_before
                for id, status in waiting.items():
                    self._history.set_status(id, status)
            raise

    def _resuming(self, stream: bool, approved: Iterable[str] | None) -> Steps[Reply]:
        _check_stream(stream)
        ids = self._history.known_ids(approved)
        if not self._history.is_mid_turn():
            if not ids:
                raise CourseError("There is no unfinished turn to resume. Use ask.")
            if reply := self._finish(self._history.last_text(), self._history.ending):
                return reply  # a second click
        calls = [
            self._dispatcher.still_runnable(call)
            if call.id in ids
            else Call(call.id, call.name, as_json(call.arguments))
            for call in self._history.waiting()
        ]
        self._history.decide(ids)
        yield from self._dispatcher.answer_all(calls, approved=True)
        return (yield from self._loop(stream))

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
        messages, workarounds = self._history.messages, self._workarounds
        ids, output = self._history.used_ids(), None
        while output is None:
            prompt = self._prompt(messages, stream, workarounds)
            try:
                with self._trace.request(prompt) as span:
                    output = yield from _exchange(prompt, ids)
                    self._trace.answered(span, output)
            except openai.APIStatusError as error:
                problem = ServerError.read(error.status_code, error.body)
                if "tool_use_failed" in problem.codes:
                    output = read_rejection(as_dict(error.body), ids)
                elif shorter := history_for(problem, messages):
                    messages = shorter
                elif workaround := workaround_for(problem, prompt):
                    workarounds = [*workarounds, workaround]
                else:
                    raise explained(problem, prompt, error, self._key) from None
        self._history.messages[:], self._workarounds = messages, workarounds
        self._history.usage += output.usage
        return output

    def _prompt(
        self, messages: list[Message], stream: bool, workarounds: list[Workaround]
    ) -> Prompt:
        choice = self._history.tool_choice
        prompt = Prompt(self.api, self.model, messages, self.tools, choice, self.options, stream)
        if self._answer_type and (not self.tools or isinstance(messages[-1], Correction)):
            prompt.answer_format = self._answer_type.response_format
        for workaround in workarounds:
            prompt = workaround(prompt)
        return prompt


def _exchange(prompt: Prompt, used_ids: set[str]) -> Steps[Output]:
    body = yield Send(prompt.api, request := as_request(prompt))
    if prompt.api == "responses":
        body = as_completion(body, request.get("max_output_tokens"))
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
    tools: list[Tool]
    history: History
    approve: Callable[[str, dict[str, Any]], object] | None
    pause_for_approval: bool
    key: str | None  # to keep out of results
    trace: Trace

    def answer_all(self, calls: list[Call], approved: bool = False) -> Steps[None]:
        """A policy may depend on what has run so far, so a reply that meets one runs in order."""
        with_policy = {tool.name for tool in self.tools if callable(tool.needs_approval)}
        if any(call.name in with_policy for call in calls):
            for call in calls:
                yield from self._answer(call, approved)
        else:
            yield Together([self._answer(call, approved) for call in calls])

    def _answer(self, call: Call, approved: bool) -> Steps[None]:
        """Every call gets a result, and an error is a result."""
        error = None
        try:
            invoke = self._check(call)
            needs_a_yes = yield from _needs_a_yes(invoke)
            if needs_a_yes and self.pause_for_approval and not approved:
                return self.history.hold(PendingCall(call.id, call.name, invoke.call.arguments))
        except Exception as failure:
            error = self._tell(call, failure)
        yield Event("call", call.arguments, call.name, call.id)
        with self.trace.call(call) as span:
            try:
                if not error:
                    if needs_a_yes:
                        yield from self._require_approval(invoke, approved)
                    self.history.set_status(call.id, "running")
                    self.history.set_result(call.id, hide((yield invoke), self.key))
            except Exception as failure:
                error = self._tell(call, failure)
            result = self.history.result_of(call.id)["content"]
            self.trace.call_ended(span, result, error)
        yield Event("result", result, call.name, call.id)

    def _require_approval(self, invoke: Invoke, approved: bool) -> Steps[None]:
        if self.approve:
            shown = (invoke.tool.name, deepcopy(invoke.call.arguments))
            approved = yes_or_no("approve", (yield Consult("approve", self.approve, shown)))
        if not approved:
            raise Declined

    def _tell(self, call: Call, error: Exception) -> Exception:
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


def _needs_a_yes(run: Invoke) -> Steps[bool]:
    if not callable(policy := run.tool.needs_approval):
        return bool(policy)
    answer = yield Consult("needs_approval", policy, (deepcopy(run.call.arguments),))
    return yes_or_no("needs_approval", answer)


def drive(steps: Generator[Any, Any, T], do: Callable[[Any], Any]) -> T:
    carry_on: Any = steps.send
    outcome = None
    while True:
        try:
            step = carry_on(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            carry_on, outcome = steps.send, do(step)
        except BaseException as error:
            carry_on, outcome = steps.throw, error


async def drive_async(steps: Generator[Any, Any, T], do: Callable[[Any], Awaitable[Any]]) -> T:
    carry_on: Any = steps.send
    outcome = None
    while True:
        try:
            step = carry_on(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            carry_on, outcome = steps.send, await do(step)
        except BaseException as error:
            carry_on, outcome = steps.throw, error
