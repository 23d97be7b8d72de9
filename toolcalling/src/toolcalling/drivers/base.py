"""What `Assistant` and `AsyncAssistant` have in common: their memory, and one turn at a time."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from toolcalling.core.conversation import Conversation
from toolcalling.drivers import threads
from toolcalling.errors import CourseError, ToolError
from toolcalling.history import saved
from toolcalling.history.messages import Message, PendingCall
from toolcalling.history.usage import Usage
from toolcalling.secrets import hide
from toolcalling.tracing import Trace
from toolcalling.wire.requests import Api


class BaseAssistant(Conversation):
    def _prepare(self) -> None:
        self._busy = threading.Lock()
        if not hasattr(self.client, "chat"):
            raise CourseError(
                f"An assistant needs an OpenAI client, not {type(self.client).__name__}. For "
                "another vendor, give openai.OpenAI the base_url of its OpenAI-compatible API."
            )
        for tool in self.tools:
            if tool.timeout and not (threads.HAS_THREADS or tool.is_async):
                raise CourseError(
                    f"The timeout of {tool.name} cannot be kept, since a browser has no threads. "
                    "Make the function async and use AsyncAssistant, or leave the timeout out."
                )

    @property
    def messages(self) -> list[Message]:
        return self._history.messages

    @messages.setter
    def messages(self, messages: list[Message]) -> None:
        self._history.messages = messages

    @property
    def pending(self) -> list[PendingCall]:
        """The calls that wait for approval."""
        return self._history.waiting()

    @property
    def unfinished(self) -> set[str]:
        """The ids of the calls whose result in `messages` is only a placeholder."""
        return {id for id, status in self._history.statuses.items() if status != "declined"}

    @property
    def usage(self) -> Usage:
        return self._history.usage

    @property
    def total_tokens(self) -> int | None:
        return self.usage.total

    def save(self) -> str:
        """The conversation as JSON. It is sound at any moment, even from inside a tool."""
        self._history.make_plain()
        return hide(saved.to_text(self._history), self.client.api_key)

    def restore(self, text: str) -> None:
        """Take up a saved conversation, and forget whatever has happened since it was saved."""
        with self._alone():
            self._history = saved.from_text(text, self._with_defaults)
            self._history.open_with(self._system)

    def trim(self, turns: int) -> None:
        """Keep the system message, and the last `turns` questions with all that came of them."""
        with self._alone():
            self._history.trim(turns, {tool.name for tool in self.tools if tool.needs_approval})

    def _with_defaults(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        for tool in self.tools:
            if tool.name == name:
                with suppress(ToolError):  # `resume` will say why it cannot run
                    return tool.prepare(json.dumps(arguments)).arguments
        return arguments

    def _endpoint(self, api: Api) -> Any:
        return self.client.responses if api == "responses" else self.client.chat.completions

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise CourseError(
                "This assistant is in the middle of a turn. Wait for it to end, or give each "
                "conversation an assistant of its own."
            )
        try:
            self._key = self.client.api_key
            self._trace = Trace(self._tracer_provider, self._key, self.client.base_url)
            self._history.make_plain()
            yield
        finally:
            self._busy.release()
