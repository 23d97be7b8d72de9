"""The loop: ask the model, run what it asks for, tell it what happened, and ask again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import openai

from helpers.calling.results import as_error, as_result
from helpers.calling.signatures import is_async
from helpers.calling.tool import Tool
from helpers.calling.wire.replies import Call, Message, Stop, Turn, as_dict, read_turn
from helpers.calling.wire.request import complete, complete_streamed
from helpers.errors import CourseError, ToolError
from helpers.text import encodable, hide, redact, shorten

NOT_RUN = as_error("Not run: the turn was interrupted first.")
UNFINISHED = as_error("Interrupted while running. It may have taken effect: check before retrying.")


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Stop


@dataclass(frozen=True)
class Event:
    """Progress: a piece of streamed text, a call's arguments, or a call's result."""

    kind: Literal["text", "call", "result"]
    text: str
    name: str = ""
    call_id: str = ""


class Assistant:
    """A conversation with tools. However a turn ends, `messages` is legal to send again."""

    def __init__(
        self,
        client: openai.OpenAI,
        model: str,
        tools: Iterable[Tool] = (),
        system: str | None = None,
        max_steps: int = 8,
        *,
        approve: Callable[[str, dict[str, Any]], bool] | None = None,
        on_event: Callable[[Event], object] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.client, self.model, self.max_steps = client, model, max_steps
        self.approve, self.on_event, self.options = approve, on_event, options or {}
        self.tools = list(tools)
        self.messages: list[Message] = [{"role": "system", "content": system}] if system else []
        self.total_tokens: int | None = 0  # None once a reply has come without a count
        if not all(isinstance(tool, Tool) for tool in self.tools):
            raise CourseError("Each tool must be a Tool. Wrap a function in Tool.from_function.")
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise CourseError("Two tools have the same name. Rename one.")
        if any(is_async(tool.function) for tool in self.tools):
            raise CourseError("A tool is async. Wrap it in a plain function.")
        if max_steps < 1:
            raise CourseError("max_steps must be 1 or more.")

    def ask(self, question: str, stream: bool = False, *, tool_choice: Any = None) -> Reply:
        self.messages.append(asked := {"role": "user", "content": encodable(question)})
        try:
            return self._loop(stream, tool_choice or self.options.get("tool_choice"))
        except BaseException:
            if self.messages[-1] is asked:  # nothing came of it, so it can simply be asked again
                self.messages.pop()
            raise

    def resume(self, stream: bool = False) -> Reply:
        """Carry on after an error, an interrupt or max_steps, without running anything again."""
        if not self.messages or self.messages[-1]["role"] not in ("tool", "user"):
            raise CourseError("There is no unfinished turn to resume. Use ask.")
        return self._loop(stream, None)

    def _loop(self, stream: bool, tool_choice: Any) -> Reply:
        for _ in range(self.max_steps):
            turn = self._request(stream, tool_choice)
            tool_choice = None  # forced in every round, it would leave no round for the answer
            # Each call has an answer from the start, so an interrupt cannot leave a gap.
            results = [
                {"role": "tool", "tool_call_id": call.id, "content": NOT_RUN} for call in turn.calls
            ]
            self.messages += [turn.message, *results]
            if not turn.calls:
                return Reply(turn.message["content"], turn.stop)
            for call, result in zip(turn.calls, results, strict=True):
                self._emit(Event("call", call.arguments, call.name, call.id))
                self._answer(call, result)
                self._emit(Event("result", result["content"], call.name, call.id))
        return Reply(turn.message["content"] or "", "max_steps")

    def _request(self, stream: bool, tool_choice: Any) -> Turn:
        request = {**self.options, "model": self.model, "messages": self.messages}
        request.pop("tool_choice", None)
        if self.tools:
            request["tools"] = [tool.as_chat() for tool in self.tools]
            request |= {"tool_choice": tool_choice} if tool_choice else {}
        ids = {message["tool_call_id"] for message in self.messages if "tool_call_id" in message}
        try:
            if stream:
                body = complete_streamed(self.client, request, self._emit_text)
            else:
                body = complete(self.client, request)
            turn = read_turn(body, ids)
        except openai.BadRequestError as error:
            if error.code != "tool_use_failed":
                raise
            turn = _rejected_call(as_dict(error.body), ids)
        so_far = self.total_tokens
        self.total_tokens = None if so_far is None or turn.tokens is None else so_far + turn.tokens
        return turn

    def _answer(self, call: Call, result: Message) -> None:
        key = self.client.api_key
        try:
            tool = self._find(call)
            arguments = tool.validate(call.arguments)
            if tool.needs_approval and not (self.approve and self.approve(tool.name, arguments)):
                raise ToolError("Declined: the user did not approve this call. Do not retry it.")
            result["content"] = UNFINISHED
            result["content"] = hide(as_result(tool.function(**arguments)), key)
        except ToolError as error:
            result["content"] = as_error(redact(str(error), key))
        except CourseError:
            raise  # only a person can put this right
        except Exception as error:
            result["content"] = as_error(redact(f"{type(error).__name__}: {error}", key))

    def _find(self, call: Call) -> Tool:
        if call.problem:
            raise ToolError(call.problem)
        for tool in self.tools:
            if tool.name == call.name:
                return tool
        names = ", ".join(tool.name for tool in self.tools) or "none"
        raise ToolError(f"Unknown tool {shorten(call.name, 80)!r}. The tools are: {names}.")

    def _emit_text(self, text: str) -> None:
        if text:
            self._emit(Event("text", text))

    def _emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)


def _rejected_call(error: dict[str, Any], used_ids: set[str]) -> Turn:
    """Groq answers its own model's bad call with a 400. Let the model hear that and try again."""
    message = {"tool_calls": [{"function": {"name": "rejected_call"}}]}
    turn = read_turn({"choices": [{"message": message}]}, used_ids)
    problem = f"{error.get('message')} You sent: {error.get('failed_generation')}"
    return replace(turn, calls=[replace(turn.calls[0], problem=problem)])
