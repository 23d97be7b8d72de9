"""Lesson 07's tabs: each bad reply, and what a loop makes of it."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from helpers.teaching.transcripts import show
from helpers.teaching.views import View, box, code, label, stack
from helpers.teaching.widgets import picker
from toolcalling.text import as_dict, json_or_text, shorten

Json = dict[str, Any]
Answer = Callable[[Json], list[Json]]  # from a choice to the results of its calls

# The JSON parser's own complaint, which is worded differently in each release of Python.
_PYTHONS_WORDS = re.compile(r"\([^()]*\(char \d+\)\)")


def gallery(questions: Mapping[str, str], replies: Mapping[str, Json], answer: Answer) -> View:
    """One tab for each fault. `answer` gets a copy of the reply, so it may repair it."""
    tabs = {}
    for fault, choice in replies.items():
        asked = show([{"role": "user", "content": questions[fault]}, choice["message"]])
        ending = _line("grey", "finish_reason", choice["finish_reason"])
        tabs[fault] = stack(asked, ending, *_outcome(deepcopy(choice), answer))
    return picker(tabs, label="Fault")


def _outcome(choice: Json, answer: Answer) -> list[View]:
    try:
        results = answer(choice)
    except Exception as error:
        return [_line("red", "The loop crashed", type(error).__name__)]
    ids = [result["tool_call_id"] for result in results]
    if ids != [call["id"] for call in choice["message"]["tool_calls"]]:
        verdict = _line("red", "A call has no result, so the next request would fail")
    elif not all(ids):
        verdict = _line("red", "The result has no id, so the next request may fail")
    else:
        verdict = _line("green", "Every call has a result, so the conversation can go on")
    return [*(_result(result["content"]) for result in results), verdict]


def _result(content: str) -> View:
    is_error = "error" in as_dict(json_or_text(content))
    text = shorten(_PYTHONS_WORDS.sub("(…)", content), 200)
    return _line("amber", "Error for the model" if is_error else "Result", text)


def _line(colour: str, title: str, data: str = "") -> View:
    body = f"<b>{label(title)}</b>{code(data) if data else ''}"
    return View(box(colour, "", body), f"{title}: {data}" if data else title)
