"""The tools, scenarios and rules that the loops of lessons 06 to 10 share."""

import json
from copy import copy
from functools import cache
from typing import Annotated

from pydantic import Field

from helpers.teaching import rules
from helpers.teaching.watching import filtered, planned, scenario, watched
from helpers.testing import call, cut_off
from toolcalling import Tool, ToolError

QUESTIONS = ["How much gin and rum is there?", "What is in stock?", "¿Qué queda?"]
LEAK = f"{rules.SECRET} was refused as the password"
CRASHES = [
    *(kind(LEAK) for kind in (ConnectionError, ValueError, KeyError, TypeError, RuntimeError)),
    json.JSONDecodeError(LEAK, "", 0),
]


@watched
def stock(product: str) -> dict[str, int]:
    """Count the bottles of a product."""
    return {"bottles": {"gin": 9, "rum": 4}.get(product, 0)}


@watched
def offers() -> list[str]:
    """List today's special offers."""
    return []


@watched
def order(product: str, quantity: Annotated[int, Field(ge=1, le=6)]) -> dict[str, int]:
    """Order a product."""
    return {"ordered": quantity}


def tools(*names: str) -> dict[str, Tool]:
    """Copies, since an answer may change them."""
    return {name: copy(_tools()[name]) for name in names}


@cache
def _tools() -> dict[str, Tool]:
    made = [Tool.from_function(f, needs_approval=f is order) for f in (stock, offers, order)]
    return {tool.name: tool for tool in made}


GIN, RUM, SAKE = (call("stock", product=product) for product in ("gin", "rum", "sake"))
LOOPS = [
    scenario("a plain answer", "Hello!"),
    scenario("one call", GIN),
    scenario(
        "words beside three calls, and then another call", ["Let me look.", GIN, RUM, SAKE], GIN
    ),
    scenario("an answer in the fifth reply", *[GIN] * 4),
    scenario("a model that calls for ever", *[GIN] * 6),
]
FAULTS = [
    scenario(
        "a tool with no arguments and an empty result", [call("offers"), GIN], call("offers", "")
    ),
    *(
        scenario(name, [bad, GIN])
        for name, bad in [
            ("an unknown tool", planned(call("lookup"), invalid=[])),
            ("broken JSON", planned(call("stock", '{"product": "gi'), invalid=["JSON"])),
            ("a bad argument", planned(call("stock", product=7), invalid=["product"])),
            ("a tool that raises", planned(RUM, raises=ToolError("The rum is being counted."))),
            *(("a tool that raises", planned(RUM, raises=error)) for error in CRASHES),
        ]
    ),
    scenario("a whole-looking call in a reply that was cut off", cut_off([GIN, RUM])),
    scenario("a whole-looking call in a reply that was cut off", filtered(GIN)),
    scenario("an answer that was cut off", cut_off("There are ni")),
    scenario("an answer that was cut off", filtered("There are ni")),
]
CAREFUL_LOOP = [
    rules.runs_nothing_cut_off,
    rules.runs_nothing_invalid,
    rules.runs_only_what_was_called,
    rules.asks_only_where_needed,
    rules.asks_first,
    rules.stops_in_time,
    rules.survives_bad_calls,
    rules.goes_on,
    rules.goes_on_when_cut_off,
    rules.runs_each_call,
    rules.keeps_the_calls,
    rules.keeps_the_words,
    rules.keeps_secrets,
    rules.sends_results,
    rules.sends_errors,
    rules.explains_errors,
    rules.returns_the_text,
]
