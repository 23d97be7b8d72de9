"""The tools, scenarios and rules that the loops of lessons 06 to 10 share."""

import json
from copy import copy, deepcopy
from functools import cache
from typing import Annotated

from pydantic import Field

from helpers.teaching import rules
from helpers.teaching.checks.gallery import gallery
from helpers.teaching.observations import Rule
from helpers.teaching.scripts import without_ids
from helpers.teaching.watching import filtered, planned, scenario, watched
from helpers.testing import call, cut_off
from toolcalling import Tool, ToolError

QUESTIONS = ["How much gin and rum is there?", "What is in stock?", "Is there any Bravío left?"]
LEAK = f"{rules.SECRET} was refused as the password"
CRASHES = [
    *(kind(LEAK) for kind in (ConnectionError, ValueError, KeyError, TypeError, RuntimeError)),
    json.JSONDecodeError(LEAK, "", 0),
]
WRAPPED_CRASH = ToolError("Try again later.")
WRAPPED_CRASH.__cause__ = CRASHES[0]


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


@watched
def opening_hours() -> list[int]:
    """Say when the store is open."""
    return [10, 21]


@watched
def empty_basket() -> bool:
    """Take everything out of the customer's basket."""
    return True


def tools(*names: str) -> dict[str, Tool]:
    """Copies, since an answer may change them."""
    copies = {name: copy(_tools()[name]) for name in names}
    for tool in copies.values():
        tool.parameters = deepcopy(tool.parameters)
    return copies


@cache
def _tools() -> dict[str, Tool]:
    made = [Tool.from_function(one) for one in (stock, offers, opening_hours)]
    made += [Tool.from_function(one, needs_approval=True) for one in (order, empty_basket)]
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
    scenario("words beside a call in the fifth reply", *[GIN] * 4, ["Let me look.", GIN]),
]
GALLERY = gallery(GIN, RUM, "product")
FAULTS = [
    scenario(
        "a tool with no arguments and an empty result", [call("offers"), GIN], call("offers", "")
    ),
    *(scenario(name, reply) for name, reply in GALLERY.items()),
    scenario("two calls with no id", without_ids([GIN, RUM])),
    *(
        scenario(name, [bad, GIN])
        for name, bad in [
            ("an unknown tool", planned(call("lookup"), invalid=[])),
            ("a name that is nearly a tool's", planned(call("opening.hours"), invalid=[])),
            ("broken JSON", planned(call("stock", '{"product": "gi'), invalid=[])),
            ("broken JSON", planned(call("offers", '{"day": "Mon'), invalid=[])),
            ("a bad argument", planned(call("stock", product=7), invalid=["product"])),
            ("a bad argument", planned(call("stock", product="rum", size=1), invalid=["size"])),
            *(("a tool that raises", planned(RUM, raises=error)) for error in CRASHES),
            ("a ToolError that has a cause", planned(RUM, raises=WRAPPED_CRASH)),
        ]
    ),
    scenario("a whole-looking call in a reply that was cut off", cut_off([GIN, RUM])),
    scenario("a whole-looking call in a reply that was cut off", filtered(GIN)),
    scenario("an answer that was cut off", cut_off("There are ni")),
    scenario("an answer that was cut off", filtered("There are ni")),
    scenario("a reply that was cut off, among five", cut_off(GIN), *[GIN] * 4),
]

# The rules of exercises 07.4 and 08.4, as the lessons word them.
_OFFER = (
    "In every request, send the whole conversation, offer the tools, and let the model choose "
    "whether to call one."
)
_RESULTS = (
    "Run each valid call once, and give every call a result as JSON. Where the call was invalid "
    'or failed, that is {"error": ...}.'
)
_REPAIR = (
    "Before a call goes back to the server, give it an id if it has none, and replace any "
    "illegal characters in its name. A call with such a name is still invalid."
)
_SECRETS = "Send the model a ToolError's message, but never the message of any other exception."
_CUT_OFF = (
    'Run no call from a reply that was cut off: one whose finish_reason is "length" or '
    '"content_filter". Give each of its calls an error, and go on.'
)
_ENDING = (
    "Go on until a reply has no calls, and return its text. Return None if that reply was cut "
    "off, or if five requests bring no such reply."
)
ASK = (
    "Where a tool has needs_approval, call approve(name, arguments) once for each valid call, "
    "with the validated arguments as a dict. Ask about nothing else, and about no call in a reply "
    "that was cut off."
)
_ONLY_TRUE = (
    'Only True approves. A call that is declined gets {"error": ...} as JSON, and the loop goes on.'
)


def careful_loop(**offered: list[str]) -> dict[Rule, str]:
    """The rules about approval apply only where the tool that needs it is on offer."""
    ask, only_true = (ASK, _ONLY_TRUE) if "order" in offered else ("", "")
    return {
        rules.repairs_ids_and_names: _REPAIR,
        rules.answers_every_call: _RESULTS,
        rules.offers(**offered): _OFFER,
        rules.sends_the_question: _OFFER,
        rules.runs_nothing_cut_off: _CUT_OFF,
        rules.runs_nothing_invalid: _RESULTS,
        rules.runs_only_what_was_called: _RESULTS,
        rules.asks_only_where_needed: ask,
        rules.refuses_nothing_valid: _RESULTS,
        rules.runs_nothing_declined: only_true,
        rules.asks_first: ask,
        rules.stops_in_time: _ENDING,
        rules.survives_bad_calls: _RESULTS,
        rules.goes_on: _ENDING,
        rules.goes_on_when_cut_off: _CUT_OFF,
        rules.runs_each_call: _RESULTS,
        rules.keeps_the_calls: _OFFER,
        rules.keeps_the_words: _OFFER,
        rules.keeps_secrets: _SECRETS,
        rules.sends_results: _RESULTS,
        rules.sends_errors: _RESULTS,
        rules.explains_errors: _SECRETS,
        rules.returns_the_text: _ENDING,
    }
