"""One exchange in each API's form, with the fields that correspond in the same colour."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from helpers.teaching.highlights import card, columns, marked, monospaced
from helpers.teaching.views import View, escape, label, stack
from helpers.teaching.widgets import picker
from toolcalling import CourseError, Tool
from toolcalling.plumbing import plain

__all__ = ["in_each_form"]

Json = dict[str, Any]


@dataclass(frozen=True)
class Form:
    """One API's tool, call and result, and the dotted path of each field that matters."""

    tool: Json
    call: Json  # in the documented shape
    result: Callable[[Json], Json]  # given the call that it answers
    schema: str
    arguments: str
    link: tuple[str, str]  # in the call, and in the result
    output: str
    calls_in: Callable[[Json], list[Json]] = lambda reply: []


def in_each_form(tool: Tool, arguments: Json, result: Any, replies: Mapping[str, Any]) -> View:
    """A tab for each API. It shows the call in that API's reply, if `replies` has one."""
    forms = _forms(tool, arguments, json.dumps(result, ensure_ascii=False))
    if unknown := replies.keys() - forms.keys():
        raise CourseError(f"There is no form {min(unknown)!r}. Choose from: {', '.join(forms)}.")
    tabs = {name: _tab(form, plain(replies.get(name))) for name, form in forms.items()}
    return picker(tabs, label="API")


def _forms(tool: Tool, values: Json, text: str) -> dict[str, Form]:
    name, named = tool.name, {"name": tool.name, "description": tool.description}
    function = {"name": name, "arguments": json.dumps(values, ensure_ascii=False)}
    return {
        "Chat Completions": Form(
            tool.as_chat(),
            {"id": "call_1", "type": "function", "function": function},
            lambda call: {"role": "tool", "tool_call_id": call["id"], "content": text},
            schema="function.parameters",
            arguments="function.arguments",
            link=("id", "tool_call_id"),
            output="content",
            calls_in=lambda reply: reply["choices"][0]["message"].get("tool_calls") or [],
        ),
        "Responses": Form(
            tool.as_responses(),
            {"type": "function_call", "call_id": "call_1", **function},
            lambda call: {
                "type": "function_call_output",
                "call_id": call["call_id"],
                "output": text,
            },
            schema="parameters",
            arguments="arguments",
            link=("call_id", "call_id"),
            output="output",
            calls_in=lambda reply: [i for i in reply["output"] if i["type"] == "function_call"],
        ),
        "Anthropic": Form(
            {**named, "input_schema": tool.parameters},
            {"type": "tool_use", "id": "toolu_1", "name": name, "input": values},
            lambda call: {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": text}],
            },
            schema="input_schema",
            arguments="input",
            link=("id", "content.0.tool_use_id"),
            output="content.0.content",
            calls_in=lambda reply: [b for b in reply["content"] if b["type"] == "tool_use"],
        ),
        "MCP": Form(
            {**named, "inputSchema": tool.parameters},
            {
                "jsonrpc": "2.0",
                "id": 7,
                "method": "tools/call",
                "params": {"name": name, "arguments": values},
            },
            lambda call: {
                "jsonrpc": "2.0",
                "id": call["id"],
                "result": {"resultType": "complete", "content": [{"type": "text", "text": text}]},
            },
            schema="inputSchema",
            arguments="params.arguments",
            link=("id", "id"),
            output="result.content.0.text",
        ),
        "Legacy functions": Form(
            tool.as_legacy(),
            {"function_call": function},
            lambda call: {"role": "function", "name": name, "content": text},
            schema="parameters",
            arguments="function_call.arguments",
            link=("function_call.name", "name"),
            output="content",
        ),
    }


def _tab(form: Form, reply: Json | None) -> View:
    if reply and (calls := form.calls_in(reply)):
        call, origin = calls[0], _words("This call was really sent by", reply["model"])
    else:
        call, origin = form.call, _words("This call is written from the documented shape.")
    in_call, in_result = form.link
    parts = columns(
        _part("The tool", form.tool, {form.schema: "blue"}),
        _part("The call", call, {form.arguments: "violet", in_call: "amber"}),
        _part("The result", form.result(call), {in_result: "amber", form.output: "green"}),
    )
    key = [
        _key("Schema", "blue", form.schema),
        _key("Arguments", "violet", form.arguments),
        _key("Link", "amber", in_call, in_result),
        _key("Output", "green", form.output),
    ]
    legend = View(
        f'<div style="display:flex;flex-wrap:wrap;gap:4px 18px;margin-bottom:6px">'
        f"{''.join(one.html for one in key)}</div>",
        "; ".join(one.text for one in key),
    )
    return stack(legend, parts, origin)


def _words(fixed: str, more: str = "") -> View:
    return View(f"<div><i>{label(fixed)} {escape(more)}</i></div>", f"{fixed} {more}".strip())


def _key(title: str, colour: str, *paths: str) -> View:
    fields = " → ".join(path.rpartition(".")[2] for path in paths)
    return View(f"<span>{label(title, 'b')} {marked(fields, colour)}</span>", f"{title}: {fields}")


def _part(title: str, value: Json, colours: Mapping[str, str]) -> View:
    return card("grey", title, monospaced(_json(value, colours), _flat(value)))


def _json(value: Any, colours: Mapping[str, str], path: str = "", indent: str = "") -> str:
    """Indented JSON as HTML. A field whose path has a colour is marked, and kept on one line."""
    if not isinstance(value, dict | list):
        return escape(_flat(value))
    lines, inner, is_dict = [], indent + "  ", isinstance(value, dict)
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name, here = f"{_flat(key)}: " if is_dict else "", f"{path}{key}"
        if here in colours:
            lines.append(inner + marked(name + _flat(item), colours[here]))
        else:
            lines.append(inner + escape(name) + _json(item, colours, f"{here}.", inner))
    opening, closing = "{}" if is_dict else "[]"
    return "\n".join([opening, ",\n".join(lines), indent + closing])


def _flat(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
