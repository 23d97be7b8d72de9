"""Which calls a `tool_choice` allows. Each API has its own form of one, and either will do."""

from typing import Any


def allows(tool_choice: Any, name: str) -> bool:
    choice = for_responses(tool_choice)
    if not isinstance(choice, dict):
        return bool(choice != "none")
    named = choice.get("tools", []) if choice.get("type") == "allowed_tools" else [choice]
    return any(tool.get("name") == name for tool in named)


def for_responses(choice: Any) -> Any:
    """Chat Completions nests the details under the type's name, and Responses does not."""
    if not isinstance(choice, dict):
        return choice
    kind = choice.get("type", "function")
    flat = {"type": kind, **choice.get(kind, choice)}
    return flat | {"tools": list(map(for_responses, flat["tools"]))} if "tools" in flat else flat


def for_chat(choice: Any) -> Any:
    if not isinstance(flat := for_responses(choice), dict):
        return flat
    kind = flat.pop("type")
    if "tools" in flat:
        flat["tools"] = list(map(for_chat, flat["tools"]))
    return {"type": kind, kind: flat}
