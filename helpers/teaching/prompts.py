"""Where each part of a request lands in the prompt that a server made from it."""

import html
import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from helpers.teaching.views import COLOURS, View, box, code, label
from helpers.teaching.widgets import picker
from toolcalling.plumbing import plain
from toolcalling.text import printable

_PARTS = {"system": "System message", "user": "Question", "tool": "Result"}
_TEMPLATE = "Added by the template"
_MARK = f"color:inherit;font-weight:bold;background:rgba({COLOURS['amber']},0.4)"
_ONE_ROW = "white-space:pre;overflow:hidden;text-overflow:ellipsis"
_WRAPPED = "white-space:pre-wrap;overflow-wrap:anywhere"

Line = list[tuple[str, bool]]  # runs of text, and whether each is highlighted


def where_it_lands(messages: Any, tools: Any, prompt: str) -> View:
    """A tab for each part of the request. A part that the prompt lacks is not highlighted."""
    owners, sent, cursor = [_TEMPLATE] * len(prompt), dict[str, list[str]](), 0
    for part, text in _pieces(plain(list(messages)), plain(list(tools))):
        sent.setdefault(part, []).append(text)
        if (start := prompt.find(text, cursor)) >= 0:
            cursor = start + len(text)
            owners[start:cursor] = [part] * len(text)
    views = {
        part: _view(sent.get(part, []), _lines(prompt, [owner == part for owner in owners]))
        for part in [*sent, _TEMPLATE]
    }
    return picker(views, label="Part of the request")


def _pieces(messages: list[Any], tools: list[Any]) -> Iterator[tuple[str, str]]:
    """In the order of the prompt, so that a word which comes twice is found in its own place."""
    opening = [message for message in messages[:1] if message["role"] == "system"]
    yield from ((_PARTS["system"], message["content"]) for message in opening)
    for function in (tool["function"] for tool in tools):
        for part, key in [
            ("Tool names", "name"),
            ("Descriptions", "description"),
            ("Parameters", "parameters"),
        ]:
            if key in function:
                yield part, json.dumps(function[key], ensure_ascii=False)
    for message in messages[len(opening) :]:
        if message.get("content"):
            yield _PARTS.get(message["role"], "Answer"), message["content"]
        for call in message.get("tool_calls") or []:
            yield "Call", json.dumps(call["function"]["name"])
            yield "Call", call["function"]["arguments"]


def _lines(prompt: str, marks: list[bool]) -> Iterator[Line]:
    marked = iter(marks)
    for line in prompt.split("\n"):
        runs = groupby(zip(line, marked, strict=False), key=lambda pair: pair[1])
        yield [("".join(letter for letter, _ in run), is_on) for is_on, run in runs]
        next(marked, None)  # the line break's


def _view(sent: list[str], all_lines: Iterator[Line]) -> View:
    lines = list(all_lines)
    rows = "".join(map(_row, lines))
    style = "margin:0;padding:0;background:none;font-size:.85em;line-height:1.35;word-break:normal"
    prompt = box("violet", "", label("The model reads", "b") + f'<pre style="{style}">{rows}</pre>')
    found = [
        "".join(f"«{text}»" if is_on else text for text, is_on in line)
        for line in lines
        if _is_marked(line)
    ]
    text = "\n".join(["The model reads (highlights are in « »):", *found])
    if not sent:
        return View(prompt, text)
    yours = box("blue", "", label("You sent", "b") + code("\n".join(sent)))
    return View(yours + prompt, "\n".join(["You sent:", *sent, text]))


def _is_marked(line: Line) -> bool:
    return any(is_on for _, is_on in line)


def _row(line: Line) -> str:
    """A line with no highlight keeps to one row, so that the whole prompt fits a screen."""
    safe = [(html.escape(printable(text)), is_on) for text, is_on in line]
    runs = "".join(f'<mark style="{_MARK}">{text}</mark>' if on else text for text, on in safe)
    style = _WRAPPED if _is_marked(line) else _ONE_ROW
    return f'<span style="display:block;min-height:.4em;{style}">{runs}</span>'
