"""From the model's calls to what the customer reads of them. None of it is in the model's words."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from toolcalling import Reply, ToolError
from toolcalling.plumbing import names_of_calls
from toolcalling.text import json_or_text

from .action import ACTION
from .answers import NOT_FILED, Outcome

Json = dict[str, Any]


class Attempt:
    """The action's tools, for one question. A call that changes something only gets proposed."""

    def __init__(self, db: sqlite3.Connection, customer: str) -> None:
        self._proposal = partial(ACTION.proposal, db, customer)
        self._refusals: list[str] = []
        self.tools = [
            replace(tool, needs_approval=partial(self._is_worth_asking, tool.name))
            if tool.needs_approval
            else tool
            for tool in ACTION.tools(db, customer)
        ]

    def _is_worth_asking(self, name: str, arguments: Json) -> bool:
        try:
            self._proposal(name, arguments)
        except ToolError as reason:
            self._refusals.append(str(reason))
            raise
        return True

    def results_in(self, messages: list[Json]) -> list[str]:
        """Those of the action's own tools."""
        names, own = names_of_calls(messages), {tool.name for tool in self.tools}
        results = [message for message in messages if message["role"] == "tool"]
        return [one["content"] for one in results if names[one["tool_call_id"]] in own]

    def outcome(self, reply: Reply, messages: list[Json]) -> Outcome:
        calls = {self._proposal(call.name, call.arguments): call for call in reply.pending}
        waiting = [
            {"tool": call.name, "arguments": call.arguments, "proposal": text}
            for text, call in calls.items()
        ]
        results = self.results_in(messages)
        looked_up = [text for text in results if not _is_error(text)]
        if waiting:
            lines = [*self._refusals, *calls]
        elif looked_up == results:
            lines = looked_up
        else:
            lines = [*self._refusals, *looked_up, NOT_FILED]
        return Outcome("action", "\n".join(dict.fromkeys(lines)), waiting=waiting)


def carry_out(db: sqlite3.Connection, customer: str, waiting: Sequence[Json]) -> Outcome:
    """Run the calls that a customer has confirmed, if each still means what they were shown."""
    tools, receipts = {tool.name: tool for tool in ACTION.tools(db, customer)}, []
    for call in waiting:
        name, arguments = call["tool"], call["arguments"]
        try:
            now = name in tools and ACTION.proposal(db, customer, name, arguments)
            if now != call["proposal"]:
                raise ToolError("It has changed since you were asked. Please ask again.")
            receipts.append(str(tools[name].run(json.dumps(arguments), approved=True)))
        except ToolError as reason:
            receipts.append(f"That was not filed. {reason}")
    return Outcome("action", "\n".join(receipts))


def _is_error(result: str) -> bool:
    value = json_or_text(result)
    return isinstance(value, dict) and "error" in value
