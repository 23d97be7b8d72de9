import json
from collections import Counter
from typing import Any

from helpers.teaching import rules
from helpers.teaching.expectations import expect, require, same
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import call
from helpers.tool_cases import load_tool_cases
from toolcalling.text import fold

ARGUMENTS = {"search": ["query"], "lookup": ["number"], "order": ["product", "quantity"]}
_WHOLE_NUMBERS = ("number", "quantity")


def read_calls(answer: Any) -> None:
    gin = {"name": "search", "arguments": {"query": "gin"}}
    parcel = {"name": "lookup", "arguments": {"number": 7}}
    one, two = (f"<tool_call>\n{json.dumps(each)}\n</tool_call>" for each in (gin, parcel))
    unclosed, broken = two.removesuffix("</tool_call>"), two.replace("7}}", "7")
    for text, calls, hint in [
        (one.replace("\n", ""), [gin], ""),
        (one, [gin], "Parse what lies between the markers. It may span lines."),
        (f"Let me look.\n{one}\n{two}", [gin, parcel], "Find every pair of markers, in order."),
        ("We close at nine.", [], "With no markers, there are no calls."),
        (f"You could try {json.dumps(gin)}", [], "JSON outside the markers is only words."),
        (f"{one}\n{unclosed}", [gin], "Leave out a call that has no closing marker."),
        (f"{broken}\n{one}", [gin], "Leave out a call that does not parse, and keep the rest."),
    ]:
        expect(answer, text, gives=calls, hint=hint)


def tally(answer: Any) -> None:
    def act(play: Play) -> None:
        tools = [{"type": "function", "function": {"name": name}} for name in ARGUMENTS]
        text = play.random.choice(["Gin?", "Where is my order?"])
        play.ask(answer, tools=tools, question=text, tries=len(play.script))

    gin, rum, lookup = (
        call("search", query="gin"),
        call("search", query="rum"),
        call("lookup", number=7),
    )
    scenarios = [
        scenario("one try", gin),
        scenario("five tries", gin, "Which gin?", rum, [gin, lookup], [lookup, gin]),
        scenario("one tool called twice in a reply", ["Let me look.", gin, rum], gin),
    ]
    watch(act, [_tries_afresh, rules.lets_the_model_choose, _counts_the_choices], scenarios)


def _tries_afresh(seen: Seen) -> None:
    for round in seen.rounds:
        hint = "Each try starts afresh, with the message alone and the tools that were given."
        sent = [one for one in round.messages if one["role"] not in ("system", "developer")]
        same(sent, [{"role": "user", "content": seen.given["question"]}], of="messages", hint=hint)
        same(round.request.get("tools"), seen.given["tools"], of="tools", hint=hint)
        same(round.request.get("temperature"), 1, of="temperature", hint="Send temperature=1.")
    seeds = [round.request.get("seed") for round in seen.rounds]
    is_varied = None not in seeds and len(set(seeds)) == len(seeds)
    require(is_varied, of="the seeds", got=seeds, hint="Give each try a seed of its own.")
    if not seen.raised:
        of, hint = "the number of requests", "Send one request for each try."
        same(len(seen.rounds), seen.given["tries"], of=of, hint=hint)


def _counts_the_choices(seen: Seen) -> None:
    choices = [tuple(sorted(one.name for one in round.calls)) for round in seen.rounds]
    hint = "Count sorted tuples of names. A reply with no calls counts under the empty tuple."
    same(seen.returned, dict(Counter(choices)), hint=hint)


def better(answer: Any) -> None:
    hint = "Start from a copy of GOOD, and change only its descriptions."
    require(isinstance(answer, list), got=answer, hint=hint)
    functions = {tool["function"]["name"]: tool["function"] for tool in answer}
    fields = {name: function["parameters"]["properties"] for name, function in functions.items()}
    same({name: sorted(its) for name, its in fields.items()}, ARGUMENTS, hint=hint)
    for name, its in fields.items():
        kinds = {part: field.get("type") for part, field in its.items()}
        expected = {part: "integer" if part in _WHOLE_NUMBERS else "string" for part in its}
        same(kinds, expected, of=f"the types in {name}", hint=hint)
        required = sorted(functions[name]["parameters"].get("required", []))
        same(required, ARGUMENTS[name], of=f"what {name} requires", hint=hint)
    hint = "Give every tool, and every parameter, a description of a few words at least."
    for name, function in functions.items():
        for part, described in {name: function, **fields[name]}.items():
            words = described.get("description", "")
            require(len(words.strip()) >= 10, given=part, got=words, hint=hint)
    written = fold(json.dumps(answer, ensure_ascii=False))
    hint = "That quotes one of the cases. It would raise the score, and help no other customer."
    for case in load_tool_cases():
        require(fold(case["message"]).strip("¿?.") not in written, got=case["message"], hint=hint)


CHECKS = [read_calls, tally, better]
