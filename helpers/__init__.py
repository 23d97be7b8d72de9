"""The code that the lessons share. The examples are in `weather`, `pharmacy` and `liquor`."""

from helpers.lesson import connect
from toolcalling import Assistant, AsyncAssistant, CourseError, Tool, ToolError

__all__ = ["Assistant", "AsyncAssistant", "CourseError", "Tool", "ToolError", "connect"]
