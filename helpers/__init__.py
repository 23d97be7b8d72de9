"""The code that the lessons share. The examples are in `weather`, `pharmacy` and `liquor`."""

from importlib import import_module
from typing import TYPE_CHECKING

import toolcalling

__all__ = ["Assistant", "AsyncAssistant", "CourseError", "Tool", "ToolError", "connect"]

if TYPE_CHECKING:
    from helpers.lesson import connect
    from toolcalling import Assistant, AsyncAssistant, CourseError, Tool, ToolError
else:

    def __getattr__(name: str) -> object:
        """Load the SDK only when a name is used: an MCP server, for one, has no need of it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        lesson = import_module("helpers.lesson")
        return lesson.connect if name == "connect" else getattr(toolcalling, name)
