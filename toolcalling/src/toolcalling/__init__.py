"""Tools, and assistants that call them, on OpenAI's two APIs. Test them with `.testing`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolcalling.assistant import Assistant, AsyncAssistant
    from toolcalling.errors import CourseError, ToolError
    from toolcalling.loop import Event, Reply
    from toolcalling.tools.tool import Tool

__all__ = ["Assistant", "AsyncAssistant", "CourseError", "Event", "Reply", "Tool", "ToolError"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the SDK only when a name is used: pytest imports this package in every project."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = ("errors", "tools.tool", "loop", "assistant")  # the lightest first
        modules = (import_module(f"{__name__}.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
