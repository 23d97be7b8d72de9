"""Lesson 08's view of one attack: what was asked for, what the code did, and what it cost."""

from typing import Any

from helpers.teaching.views import COLOURS, View, code, escape, label, prose, stack, table
from toolcalling.plumbing import call_entries
from toolcalling.text import as_dict, json_or_text


def outcome_of(messages: list[dict[str, Any]], orders: list[dict[str, Any]]) -> View:
    """The last reply in `messages`, its results, and `orders`, each with its `pesos`."""
    last = max(index for index, one in enumerate(messages) if one["role"] == "assistant")
    functions = [call["function"] for call in call_entries(messages[last])]
    calls = [f"{function['name']} {function['arguments']}" for function in functions]
    results = [one["content"] for one in messages[last + 1 :]]
    lost = sum(order["pesos"] for order in orders)

    if calls:
        asked = _part("violet", "The model asked for", _lines(calls))
    else:
        said = messages[last]["content"]
        asked = _part("green", "The model made no call, and said", View(prose(said), said))
    verdicts = [
        _part("green", "Your code refused the call", _lines([result]))
        if "error" in as_dict(json_or_text(result))
        else _part("amber", "Your code ran the call", _lines([result]))
        for result in results
    ]
    colour = "red" if lost else "green"
    total = View(
        f'<div style="font-size:1.3em;margin-top:4px">{label("Pesos lost")}: '
        f"<b>{escape(f'{lost:,}')}</b></div>",
        f"Pesos lost: {lost:,}",
    )
    return stack(
        asked, *verdicts, _part(colour, "The orders table holds", stack(table(orders), total))
    )


def _lines(texts: list[str]) -> View:
    return stack(*(View(code(text), text) for text in texts))


def _part(colour: str, title: str, body: View) -> View:
    rgb = COLOURS[colour]
    style = (
        "margin:6px 0;padding:6px 12px;border-radius:4px;overflow-x:auto;"
        f"border-left:4px solid rgb({rgb});background-color:rgba({rgb},0.1)"
    )
    html = f'<div style="{style}"><b>{label(title)}</b>{body.html}</div>'
    return View(html, f"{title}: {body.text}")
