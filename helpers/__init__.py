"""The code that the lessons share. The examples are in `weather`, `pharmacy` and `liquor`."""

from helpers.calling.assistant import Assistant, AsyncAssistant
from helpers.calling.tool import Tool
from helpers.errors import CourseError, ToolError
from helpers.lesson import connect

__all__ = ["Assistant", "AsyncAssistant", "CourseError", "Tool", "ToolError", "connect"]
