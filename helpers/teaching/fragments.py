"""A stream as steps: the fragments that arrive, beside the calls so far."""

import json
from collections.abc import Callable
from typing import Any

from helpers.teaching.highlights import card, columns, marked, monospaced
from helpers.teaching.views import View, escape, json_code, stack
from helpers.teaching.widgets import stepper

__all__ = ["step_through_stream"]

Json = dict[str, Any]


def step_through_stream(
    chunks: list[Json], assemble: Callable[[list[Json]], Json], at_a_time: int = 1
) -> View:
    """`assemble` is the lesson's own: it joins a list of fragments into an assistant message."""
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    fragments = [f for one in choices for f in (one.get("delta") or {}).get("tool_calls") or []]
    steps: list[View] = []
    calls: list[Json] = []
    for start in range(0, len(fragments), at_a_time):
        end = start + at_a_time
        before, calls = calls, assemble(fragments[:end])["tool_calls"]
        steps.append(_step("Fragments arrive", fragments[start:end], calls, before))
    reason = next(filter(None, (choice.get("finish_reason") for choice in choices)), None)
    steps.append(_step("The stream ends", {"finish_reason": reason}, calls, calls))
    return stepper(steps)


def _step(title: str, arrived: Json | list[Json], calls: list[Json], before: list[Json]) -> View:
    known = [len(call["function"]["arguments"]) for call in before] + [0] * len(calls)
    so_far = stack(*map(_call, calls, known))
    return columns(card("blue", title, json_code(arrived, width=64)), so_far)


def _call(call: Json, known: int) -> View:
    """The arguments are new from character `known` on."""
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    old, new = f"{name} {arguments[:known]}", arguments[known:]
    body = monospaced(escape(old) + (marked(new, "blue") if new else ""), old + new)
    try:
        json.loads(arguments)
    except ValueError:
        return card("amber", "Call so far: does not parse yet", body)
    return card("green", "Call so far: parses", body)
