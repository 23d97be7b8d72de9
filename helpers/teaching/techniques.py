"""Lesson 04's figures: one question put through four techniques, as tabs or as a table."""

import json
import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

from openai.types.chat import ChatCompletionMessage

from helpers.lesson import Lesson
from helpers.liquor import get_products
from helpers.pharmacy import search_medicine
from helpers.teaching.transcripts import show
from helpers.teaching.views import COLOURS, View, code, json_code, label, prose, stack, table
from helpers.teaching.widgets import picker
from helpers.weather import get_current_weather

__all__ = ["GET_PRODUCTS", "GET_WEATHER", "SEARCH_MEDICINE", "technique_table", "technique_tabs"]

Requests = Mapping[str, Mapping[str, Any]]


def _describe(name: str, description: str, parameter: str) -> dict[str, Any]:
    properties = {parameter: {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": [parameter]}
    return {"name": name, "description": description, "parameters": parameters}


SEARCH_MEDICINE = _describe("search_medicine", "Get a link to a medicine in the shop.", "medicine")
GET_WEATHER = _describe("get_current_weather", "Get the current weather in a city.", "location")
GET_PRODUCTS = _describe(
    "get_products", "Search the store's products. Prices are in Chilean pesos.", "search"
)
_FUNCTIONS: dict[str, Any] = {
    function.__name__: function for function in (search_medicine, get_current_weather, get_products)
}
_MOST_REQUESTS = 4


def technique_tabs(lesson: Lesson, requests: Requests) -> View:
    """Send each technique's request, of a system message and a question, and give it a tab."""
    return _tabs(requests, {name: _converse(lesson, requests[name]) for name in requests})


def technique_table(
    lesson: Lesson, requests: Requests, facts: Sequence[float], combined: Sequence[Any] = ()
) -> View:
    """The same, with a row for each, and the tabs in a fold. A true answer holds all `facts`.

    `combined` is a finished conversation that used tools and then JSON mode. It gets the last row.
    """
    replies = {name: _converse(lesson, requests[name]) for name in requests}
    scored = {**replies, "Tools, then JSON mode": combined} if combined else replies
    rows = table({"technique": name, **_score(scored[name], facts)} for name in scored)
    title = "Each request and reply in full"
    summary = f'<summary style="cursor:pointer">{label(title)}</summary>'
    fold = f"<details>{summary}{_tabs(requests, replies).html}</details>"
    return stack(rows, View(fold, f"[In a fold: {title}]"))


def _converse(lesson: Lesson, request: Mapping[str, Any]) -> list[Any]:
    """The messages that follow a request, when each call is answered."""
    added: list[Any] = []
    for _ in range(_MOST_REQUESTS):
        sent = {**request, "messages": [*request["messages"], *added]}
        response = lesson.client.chat.completions.create(
            model=lesson.model, max_completion_tokens=150, **sent
        )
        message = response.choices[0].message
        results = _results_for(message)
        added += [message, *results]
        if not results:
            break
    return added


def _results_for(message: Any) -> list[dict[str, Any]]:
    if call := message.function_call:
        return [{"role": "function", "name": call.name, "content": _run(call)}]
    calls = message.tool_calls or []
    return [{"role": "tool", "tool_call_id": c.id, "content": _run(c.function)} for c in calls]


def _run(call: Any) -> str:
    return json.dumps(_FUNCTIONS[call.name](**json.loads(call.arguments)), ensure_ascii=False)


def _score(messages: Sequence[Any], facts: Sequence[float]) -> dict[str, Any]:
    texts = [one.content or "" for one in messages if isinstance(one, ChatCompletionMessage)]
    answer = " ".join(text.strip() for text in texts if text.strip())
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", answer))
    return {
        "requests": len(texts),
        "is JSON": _is_json(texts[-1]),
        "has the facts": set(facts) <= set(map(float, numbers)),
        "the model's answer": answer,
    }


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _tabs(requests: Requests, replies: Mapping[str, Sequence[Any]]) -> View:
    shared = commonprefix([request["messages"][0]["content"] for request in requests.values()])
    tabs = {name: _tab(requests[name], replies[name], shared) for name in requests}
    return picker(tabs, label="Technique")


def _tab(request: Mapping[str, Any], replies: Sequence[Any], shared: str) -> View:
    """Side by side where there is room, and one under the other on a phone."""
    both = stack(
        _part("The request (+ marks what this technique adds)", _request(request, shared)),
        _part("What happened", show(replies)),
    )
    style = "display:flex;flex-wrap:wrap;gap:12px 20px;margin-top:12px"
    return View(f'<div style="{style}">{both.html}</div>', both.text)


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


def _part(title: str, body: View) -> View:
    heading = f'<div style="border-bottom:1px solid #8886"><b>{label(title)}</b></div>'
    html = f'<div style="flex:1 1 20em;min-width:0">{heading}{body.html}</div>'
    return View(html, f"{title}:\n{body.text}")
