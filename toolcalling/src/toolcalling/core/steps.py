"""What a conversation yields to its driver, and what it returns in the end.

The driver does each step, and sends back what came of it, or throws in the exception.
"""

import inspect
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from toolcalling.errors import ToolError
from toolcalling.history.messages import PendingCall
from toolcalling.tools.results import as_result
from toolcalling.tools.tool import ReadyCall, Tool
from toolcalling.wire.requests import Api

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
