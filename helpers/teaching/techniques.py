"""Lesson 04's figure: each job's question put through four techniques."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from helpers.advice import parse
from helpers.lesson import Lesson
from helpers.liquor import get_products
from helpers.teaching.transcripts import show
from helpers.teaching.views import COLOURS, View, code, json_code, label, prose, stack, table
from helpers.teaching.widgets import picker
from helpers.weather import get_current_weather

__all__ = ["GET_PRODUCTS", "GET_WEATHER", "SHOW_ADVICE", "Job", "compare_techniques"]

Requests = Mapping[str, Mapping[str, Any]]


def _describe(name: str, description: str, parameter: str) -> dict[str, Any]:
    properties = {parameter: {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": [parameter]}
    return {"name": name, "description": description, "parameters": parameters}


SHOW_ADVICE = {  # as in lesson 02
    "name": "show_advice",
    "description": "Show your reply to the customer.",
    "parameters": {
        "type": "object",
        "properties": {
            "message": {"type": "string", "description": "One short sentence."},
            "medicines": {
                "type": ["array", "null"],
                "items": {"type": "string"},
                "description": "The medicines to suggest, or null if none is needed.",
            },
        },
        "required": ["message", "medicines"],
    },
}
GET_WEATHER = _describe("get_current_weather", "Get the current weather in a city.", "location")
GET_PRODUCTS = _describe(
    "get_products", "Search the store's products. Prices are in Chilean pesos.", "search"
)
_FUNCTIONS: dict[str, Any] = {f.__name__: f for f in (get_current_weather, get_products)}
_MOST_REQUESTS = 4


@dataclass(frozen=True)
class Job:
    """A question, and what each technique needs to answer it."""

    name: str
    question: str
    system: str
    form: str  # the end of the system message, where that has to ask for JSON
    function: Mapping[str, Any]
    forced: bool = False  # the call's arguments are the answer, as in lesson 02
    true_numbers: Sequence[float] = ()  # a true answer holds them all

    def requests(self) -> Requests:
        user = {"role": "user", "content": self.question}
        plain = [{"role": "system", "content": self.system}, user]
        with_form = [{"role": "system", "content": self.system + self.form}, user]
        legacy: dict[str, Any] = {"functions": [self.function]}
        tools: dict[str, Any] = {"tools": [{"type": "function", "function": self.function}]}
        if self.forced:
            legacy["function_call"] = {"name": self.function["name"]}
            tools["tool_choice"] = {"type": "function", "function": legacy["function_call"]}
        return {
            "Prompt-forced JSON": {"messages": with_form},
            "Legacy functions": {"messages": plain, **legacy},
            "Tools": {"messages": plain, **tools},
            "JSON mode": {"messages": with_form, "response_format": {"type": "json_object"}},
        }


def compare_techniques(lesson: Lesson, *jobs: Job) -> View:
    """Send each job's requests. Give a table of the outcomes, and a tab for each of its cells."""
    rows: dict[str, dict[str, str]] = {}
    tabs = {}
    for job in jobs:
        views = {}
        for name, request in job.requests().items():
            replies = _converse(lesson, request)
            row = rows.setdefault(name, {"technique": name})
            row[job.name] = _outcome(replies, job.true_numbers)
            views[name] = _tab(request, replies, job.system)
        tabs[job.name] = picker(views, label="Technique")
    return stack(table(rows.values()), picker(tabs, label="Job"))


def _converse(lesson: Lesson, request: Mapping[str, Any]) -> list[Any]:
    """The messages that follow a request, when each call is answered."""
    added: list[Any] = []
    for _ in range(_MOST_REQUESTS):
        sent = {**request, "messages": [*request["messages"], *added]}
        response = lesson.client.chat.completions.create(
            model=lesson.model, max_completion_tokens=150, **sent
        )
        message = response.choices[0].message
        is_forced = "function_call" in request or "tool_choice" in request  # its call is the answer
        results = [] if is_forced else _results_for(message)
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


def _outcome(messages: Sequence[Any], facts: Sequence[float]) -> str:
    replies = [message for message in messages if not isinstance(message, dict)]
    form = _form_of(_written(replies[-1]))
    if not facts:
        return form
    said = " ".join(reply.content or "" for reply in replies)
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", said))
    return f"{form}, {'true' if set(facts) <= set(map(float, numbers)) else 'not true'}"


def _written(message: Any) -> str:
    call = message.tool_calls[0].function if message.tool_calls else message.function_call
    return str(call.arguments if call else message.content)


def _form_of(text: str) -> str:
    readers: dict[str, Callable[[str], Any]] = {"JSON": json.loads, "wrapped JSON": parse}
    for form, read in readers.items():
        with suppress(ValueError):
            read(text)
            return form
    return "prose"


def _tab(request: Mapping[str, Any], replies: Sequence[Any], shared: str) -> View:
    """Side by side where there is room, and one under the other on a phone."""
    happened = show(replies)
    both = _part("The request (+ marks what this technique adds)", _request(request, shared))
    both += _part("What happened", happened.html)
    style = "display:flex;flex-wrap:wrap;gap:12px 20px;margin-top:12px"
    text = f"The request has: {', '.join(request)}\n{happened.text}"
    return View(f'<div style="{style}">{both}</div>', text)


def _request(request: Mapping[str, Any], shared: str) -> str:
    system, question = (message["content"] for message in request["messages"])
    parts = [_plain("System", shared.strip())]
    if added := system.removeprefix(shared):
        parts.append(_added(added))
    parts.append(_plain("User", question))
    for field, value in request.items():
        if field != "messages":
            parts.append(_added(f"{field}={json_code(value, width=52).text}"))
    return "".join(parts)


def _plain(speaker: str, text: str) -> str:
    return f'<div style="margin:4px 0"><b>{label(speaker)}</b>{prose(text)}</div>'


def _added(text: str) -> str:
    rgb = COLOURS["blue"]
    style = (
        "display:flex;gap:8px;margin:4px 0;padding:6px 8px;border-radius:4px;"
        f"border:2px solid rgb({rgb});background:rgba({rgb},0.15)"
    )
    return f'<div style="{style}"><b>+</b>{code(text)}</div>'


def _part(title: str, body: str) -> str:
    heading = f'<div style="border-bottom:1px solid #8886"><b>{label(title)}</b></div>'
    return f'<div style="flex:1 1 20em;min-width:0">{heading}{body}</div>'
