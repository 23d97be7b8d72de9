"""Which calls a `tool_choice` allows."""

from typing import Any

from toolcalling.wire.replies import as_dict


def allows(tool_choice: Any, name: str) -> bool:
    choice = as_dict(tool_choice)
    if "allowed_tools" in choice:
        return any(allows(tool, name) for tool in choice["allowed_tools"]["tools"])
    if "function" in choice:
        return bool(choice["function"]["name"] == name)
    return bool(tool_choice != "none")
