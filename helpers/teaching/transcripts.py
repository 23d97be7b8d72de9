"""A list of messages, shown as a conversation. Each result carries the number of its call."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from helpers.replay import scripted
from helpers.teaching.views import View, box, code, folded, holds_a_sample, json_code, prose
from toolcalling.plumbing import ITEMS, Correction, as_json, call_entries, plain, text_of
from toolcalling.testing import is_scripted_reasoning
from toolcalling.text import as_dict, json_or_text

ENDINGS = {
    "length": "The answer was cut off.",
    "refusal": "The model declined to answer.",
    "max_steps": "Stopped: the model kept calling tools, and reached no answer in max_steps.",
}
_SPEAKERS = {
    "system": ("grey", "System"),
    "user": ("blue", "User"),
    "assistant": ("green", "Model"),
}
_FOLD_ABOVE = 420
_REASONING = "'s reasoning"


class Entry(NamedTuple):
    colour: str
    title: str
    text: str
    is_data: bool


def show(messages: Any) -> View:
    """Takes one message or many, as dicts or SDK objects, from any of the three APIs."""
    messages = plain(messages if isinstance(messages, list | tuple) else [messages])
    view = as_view([entry for some in entries_by_message(messages) for entry in some])
    return View(view.html + raw_json(messages), view.text)


def raw_json(messages: list[dict[str, Any]]) -> str:
    return folded("Raw JSON", json_code(messages).html)


def as_view(entries: list[Entry]) -> View:
    parts, lines = [], []
    for colour, title, text, is_data in entries:
        body = code(text or "(an empty string)") if is_data else prose(text.strip())
        if (is_data or title.endswith(_REASONING)) and len(text) > _FOLD_ABOVE:
            start = (code if is_data else prose)(text[:240].strip() + " …")
            body = start + folded(f"All {len(text)} characters", body)
        parts.append(box(colour, title, body, indent=2 if is_data else 0))
        lines.append(f"{title}: {text}")
    return View("".join(parts), "\n".join(lines))


def entries_by_message(messages: list[dict[str, Any]]) -> list[list[Entry]]:
    calls: list[tuple[Any, str]] = []  # the id and the title of each call so far
    return [list(_entries(message, calls)) for message in messages]


def _entries(message: dict[str, Any], calls: list[tuple[Any, str]]) -> Iterator[Entry]:
    role, kind = message.get("role"), message.get("type")
    if role in ("tool", "function") or kind == "function_call_output":
        call = dict(calls).get(message.get("tool_call_id") or message.get("call_id"))
        text = text_of(message.get("content") or message.get("output"))
        title = f"Result of {call}" if call else "Result with no matching call"
        title += " (sample values)" if holds_a_sample(text) else ""
        yield Entry("red" if "error" in as_dict(json_or_text(text)) else "amber", title, text, True)
        return

    yield from map(_reasoning, filter(_is_reasoning, [message, *message.get(ITEMS, ())]))
    if _is_reasoning(message):
        return
    entries = call_entries(message)
    if kind == "function_call":
        entries = [{"id": message.get("call_id"), "function": message}]
    text = text_of(message.get("content")) or message.get("refusal") or ""
    if text or (role and not entries):
        colour, title = _SPEAKERS.get(str(role), ("grey", str(role or kind).capitalize()))
        title = _model(text) if role == "assistant" else title
        if isinstance(message, Correction):
            colour, title = "grey", "Our program, in the user's role"
        title += " (refusal)" if message.get("refusal") else ""
        yield Entry(colour, title, text or "(nothing)", False)
    for entry in entries:
        function = as_dict(entry.get("function"))
        call = f"call {len(calls) + 1}: {function.get('name')}"
        calls.append((entry.get("id"), call))
        title = f"{_model(scripted.name_of_call(entry))} asks for {call}"
        yield Entry("violet", title, as_json(function.get("arguments")), True)


def _is_reasoning(item: dict[str, Any]) -> bool:
    return item.get("type") == "reasoning"


def _reasoning(item: dict[str, Any]) -> Entry:
    """A server may give the reasoning itself, a summary of it, or nothing that we can read."""
    parts = item.get("content") or item.get("summary") or []
    text = "\n\n".join(str(as_dict(part).get("text", "")) for part in parts)
    who = "Scripted model" if is_scripted_reasoning(item.get("id")) else "Model"
    return Entry("grey", who + _REASONING, text or "(hidden by the server)", False)


def _model(said: Any) -> str:
    return "Scripted model" if scripted.is_marked(said) else "Model"
