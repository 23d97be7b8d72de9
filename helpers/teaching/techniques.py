"""Lesson 04's figure: one question put through four techniques, with a tab for each."""

from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

from helpers.teaching.transcripts import show
from helpers.teaching.views import COLOURS, View, code, json_code, label, prose, stack
from helpers.teaching.widgets import picker

__all__ = ["technique_tabs"]

_INVENTS = "The model has no function to call, so it may invent a fact."
_PARSE_AND_RUN = "Parse the arguments, check them, and run the function."
_BAD_CALL = "The model may make no call, or write bad arguments."
_PROSE = "The final answer is prose, and it may misquote the result."
# For each technique: what your code must do, and what can still go wrong.
_NOTES = {
    "Prompt-forced JSON": (
        ["Check finish_reason.", "Find the JSON in the text.", "Check its keys and types."],
        ["The reply may be prose, cut off, or in the wrong shape.", _INVENTS],
    ),
    "Legacy functions": (
        ["Read function_call.", _PARSE_AND_RUN, "Send the result back, with the function's name."],
        [_BAD_CALL, _PROSE, "A reply holds only one call, and many servers lack this API."],
    ),
    "Tools": (
        ["Read each of tool_calls.", _PARSE_AND_RUN, "Send each result back, with its call's id."],
        [_BAD_CALL, _PROSE],
    ),
    "JSON mode": (
        ["Check finish_reason.", "Call json.loads.", "Check the keys and types."],
        ["The reply may be cut off, or in the wrong shape.", _INVENTS],
    ),
}


def technique_tabs(
    requests: Mapping[str, Mapping[str, Any]], replies: Mapping[str, Sequence[Any]]
) -> View:
    """By technique: the first request, of a system message and a question, and what followed."""
    shared = commonprefix([request["messages"][0]["content"] for request in requests.values()])
    tabs = {name: _tab(name, requests[name], replies[name], shared) for name in requests}
    return picker(tabs, label="Technique")


def _tab(name: str, request: Mapping[str, Any], replies: Sequence[Any], shared: str) -> View:
    to_do, risks = _NOTES[name]
    return stack(
        _row(
            _part("The request (+ marks what this technique adds)", _request(request, shared)),
            _part("What happened", show(replies)),
        ),
        _row(
            _part("What your code must do", _points(to_do, "ol")),
            _part("What can still go wrong", _points(risks, "ul")),
        ),
    )


def _request(request: Mapping[str, Any], shared: str) -> View:
    system, question = (message["content"] for message in request["messages"])
    parts = [_plain("System", shared.strip())]
    if added := system.removeprefix(shared):
        parts.append(_added(added))
    parts.append(_plain("User", question))
    for field, value in request.items():
        if field != "messages":
            parts.append(_added(f"{field}={json_code(value, width=52).text}"))
    return stack(*parts)


def _plain(speaker: str, text: str) -> View:
    html = f'<div style="margin:4px 0"><b>{label(speaker)}</b>{prose(text)}</div>'
    return View(html, f"{speaker}: {text}")


def _added(text: str) -> View:
    rgb = COLOURS["blue"]
    style = (
        "display:flex;gap:8px;margin:4px 0;padding:6px 8px;border-radius:4px;"
        f"border:2px solid rgb({rgb});background:rgba({rgb},0.15)"
    )
    return View(f'<div style="{style}"><b>+</b>{code(text)}</div>', f"+ {text}")


def _points(points: list[str], tag: str) -> View:
    items = "".join(label(point, "li") for point in points)
    return View(f'<{tag} style="margin:4px 0;padding-left:1.5em">{items}</{tag}>', " ".join(points))


def _part(title: str, body: View) -> View:
    heading = f'<div style="border-bottom:1px solid #8886"><b>{label(title)}</b></div>'
    html = f'<div style="flex:1 1 20em;min-width:0">{heading}{body.html}</div>'
    return View(html, f"{title}:\n{body.text}")


def _row(*parts: View) -> View:
    """Side by side where there is room, and one under the other on a phone."""
    both, style = stack(*parts), "display:flex;flex-wrap:wrap;gap:12px 20px;margin-top:12px"
    return View(f'<div style="{style}">{both.html}</div>', both.text)
