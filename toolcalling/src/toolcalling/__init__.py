"""Tools, and assistants that call them, on OpenAI's two APIs. Test them with `.testing`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolcalling.core.steps import Event, Reply
    from toolcalling.drivers.assistant import Assistant, AsyncAssistant
    from toolcalling.errors import CourseError, ToolError
    from toolcalling.tools.tool import Tool

__all__ = ["Assistant", "AsyncAssistant", "CourseError", "Event", "Reply", "Tool", "ToolError"]

_HOMES = {
    "Assistant": "drivers.assistant",
    "AsyncAssistant": "drivers.assistant",
    "CourseError": "errors",
    "Event": "core.steps",
    "Reply": "core.steps",
    "Tool": "tools.tool",
    "ToolError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load each name when it is first used: pytest imports this package in every project."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
