"""From a model's call to its result. It runs only if it is whole, valid and approved."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from toolcalling.core.steps import Consult, Event, Invoke, Steps, Together
from toolcalling.errors import CourseError, ToolError, needs_a_person
from toolcalling.history.messages import (
    FAILED,
    NOT_CHECKED,
    History,
    PendingCall,
)
from toolcalling.secrets import hide
from toolcalling.text import shorten
from toolcalling.tools.results import as_error
from toolcalling.tools.tool import Tool, yes_or_no
from toolcalling.tracing import Trace
from toolcalling.wire.replies import Call, as_json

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
