import json
from copy import deepcopy
from typing import Any

from helpers import testing
from helpers.teaching import rules
from helpers.teaching.checks import shop
from helpers.teaching.checks.samples import FUNCTIONS, all_tidied, call
from helpers.teaching.expectations import Wrong, attempt, expect, require, same
from helpers.teaching.observations import Rule
from helpers.teaching.scripts import altered, planned
from helpers.teaching.watching import Play, Seen, scenario, watch
from toolcalling.testing import cut_off, reasoning, refusal

SERVERS_CAP = 600  # as in the lesson
_AT_THE_CAP = "used its whole cap, and is marked completed"
# The rest of lesson 07's gallery needs a finish_reason, or a repair that the task leaves out.
_BAD_CALLS = [
    "empty arguments",
    "two objects in one",
    "cut short",
    "wrong type",
    "the first call raises",
]
_REQUEST = (
    "Make each request as send does, with the given client, model and tool, and with CAP and "
    "store=False."
)
_LOOP = "Answer calls until there are none, and send back every output item."
_CUT_OFF = "If a reply fails is_whole, run none of its calls, and return None."
_ERRORS = "Answer each call with result_of, so that a bad call does not end the loop."
_NO_ANSWER = (
    "Return the final output_text. Return None if that is empty, as it is when the model refuses, "
    "or if there is no answer after five requests."
)
ITEM = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "double",
    "arguments": '{"n": 4}',
}


def outputs_for(answer: Any) -> None:
    other = {
        **ITEM,
        "id": "fc_2",
        "call_id": "c2",
        "name": "divide",
        "arguments": '{"a": 6, "b": 2}',
    }
    eight = {"type": "function_call_output", "call_id": "c1", "output": '{"answer": 8}'}
    three = {**eight, "call_id": "c2", "output": '{"answer": 3.0}'}
    reasoning, message = {"type": "reasoning", "id": "rs_1"}, {"type": "message", "content": []}
    cases: list[tuple[list[Any], list[Any], str]] = [
        ([{**ITEM, "id": "c1"}], [eight], ""),
        ([ITEM], [eight], "The result names the call_id, not the id."),
        ([reasoning, ITEM], [eight], "Pick out the calls by their type."),
        ([ITEM, message], [eight], "Pick out the calls by their type."),
        ([ITEM, message, other], [eight, three], "Answer every call, not only the first."),
        ([{"type": "web_search_call", "id": "ws_1"}], [], "Only a function_call needs a result."),
    ]
    for output, expected, hint in cases:
        got = all_tidied(attempt(answer, deepcopy(output), FUNCTIONS, hint=hint), "output")
        same(got, expected, given=repr(output), hint=hint)


def mcp_to_chat(answer: Any) -> None:
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    for extra, description, hint in [
        ({"description": "Add."}, "Add.", ""),
        ({}, "", "The description may be missing."),
        ({"title": "Adder"}, "", "Pass on only the three fields that a model's API knows."),
    ]:
        function = {"name": "add", "description": description, "parameters": schema}
        tool = {"name": "add", "inputSchema": schema, **extra}
        expect(answer, tool, gives={"type": "function", "function": function}, hint=hint)


def read_call(answer: Any) -> None:
    for form, hint in [
        (call("c1", "double", '{"n": 4}'), ""),
        (ITEM, "In Responses, the result names the call_id, and the arguments are text."),
        ({"type": "tool_use", "id": "c1", "name": "double", "input": {"n": 4}}, "input is parsed."),
    ]:
        got = attempt(answer, deepcopy(form), hint=hint)
        got = tuple(got) if isinstance(got, list) else got
        same(got, ("c1", "double", {"n": 4}), given=repr(form), hint=hint)
    empty = {"type": "tool_use", "id": "c2", "name": "now", "input": {}}
    got = attempt(answer, empty, hint=(hint := "A call may have no arguments. Go by its type."))
    same(tuple(got), ("c2", "now", {}), given=repr(empty), hint=hint)


def respond(answer: Any) -> None:
    def act(play: Play) -> None:
        play.script = [*play.script, _served("That is all.")]
        question = play.random.choice(shop.QUESTIONS)
        play.ask(answer, question=question, tool=shop.tools("stock")["stock"])

    gin, half = shop.GIN, "There are ni"
    scenarios = [
        *(scenario(one.name, *map(_served, one.steps)) for one in shop.LOOPS),
        scenario(
            "reasoning before a call", _served([reasoning(), gin]), _served([reasoning(), shop.RUM])
        ),
        *(scenario(name, _served(shop.GALLERY[name])) for name in _BAD_CALLS),
        scenario("unknown tool", _served(planned(testing.call("lookup"), invalid=[]))),
        scenario("a refusal", _served(refusal("I cannot help with that."))),
        *(
            scenario("a reply that is not whole", _served(cut_off(step), note))
            for note in ("incomplete", "failed", _AT_THE_CAP)
            for step in (gin, half)
        ),
    ]
    its_rules: dict[Rule, str] = {
        _keeps_its_own_history: "",
        rules.offers(stock=["product"]): _REQUEST,
        rules.sends_the_question: _REQUEST,
        _notices_the_cap: _CUT_OFF,
        rules.runs_nothing_cut_off: _CUT_OFF,
        rules.runs_nothing_invalid: _ERRORS,
        rules.runs_only_what_was_called: _LOOP,
        rules.stops_in_time: _NO_ANSWER,
        rules.stops_when_cut_off: _CUT_OFF,
        rules.survives_bad_calls: _ERRORS,
        rules.goes_on: _LOOP,
        rules.runs_each_call: _LOOP,
        rules.keeps_the_calls: _LOOP,
        _sends_back_every_item: _LOOP,
        rules.sends_results: _LOOP,
        rules.sends_errors: _ERRORS,
        rules.returns_none_without_an_answer: _NO_ANSWER,
        rules.returns_the_text: "",
    }
    watch(act, its_rules, scenarios)


def _served(step: Any, note: str = "") -> Any:
    """As a server sends it: with a count of tokens, and with the oddity that the note names."""

    def alter(request: dict[str, Any], text: str) -> str:
        if "input" not in request or request.get("stream"):
            return text
        body = json.loads(text)
        cap = request.get("max_output_tokens") or SERVERS_CAP
        used = cap if note == _AT_THE_CAP else 12
        body["usage"] = {"input_tokens": 900, "output_tokens": used, "total_tokens": 900 + used}
        if note in (_AT_THE_CAP, "failed"):
            body |= {"status": "failed" if note == "failed" else "completed"}
            body |= {"incomplete_details": None}
            body["output"] = [item | {"status": "completed"} for item in body["output"]]
        return json.dumps(body)

    return altered(step, note, alter)


def _keeps_its_own_history(seen: Seen) -> None:
    for round in seen.rounds:
        require(
            "input" in round.request, got=list(round.request), hint="Use client.responses.create."
        )
        hint = "Send store=False, and keep the history yourself."
        same(round.request.get("store"), False, of="store", hint=hint)
        cap, hint = round.request.get("max_output_tokens"), "Send CAP as max_output_tokens."
        require(cap, of="max_output_tokens", got=cap, hint=hint)


def _notices_the_cap(seen: Seen) -> None:
    for round in [one for one in seen.rounds if _AT_THE_CAP in one.summary]:
        if not round.is_last or any(one.ran for one in round.calls) or seen.returned is not None:
            hint = "A reply that used its whole cap was cut off, whatever its status. Return None."
            raise Wrong(hint)


def _sends_back_every_item(seen: Seen) -> None:
    for place, round in enumerate(seen.rounds):
        expected = []
        for before in seen.rounds[:place]:
            expected += ["reasoning"] * len(before.reply.lead_in)
            expected += ["message"] if before.reply.text else []
            expected += ["function_call"] * len(before.calls)
        items = [item for item in round.messages if item.get("role") in (None, "assistant")]
        kinds = [item.get("type", "message") for item in items]
        got = [kind for kind in kinds if kind != "function_call_output"]
        hint = "Send back every output item, in order, and not only the calls."
        same(got, expected, of="the model's items in the history", hint=hint)
        hint = "Give each call one result."
        of = "the number of results"
        same(len(kinds) - len(got), got.count("function_call"), of=of, hint=hint)


CHECKS = [outputs_for, mcp_to_chat, read_call, respond]
