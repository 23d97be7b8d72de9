import json
from typing import Any

from helpers.teaching.expectations import attempt, expect, require, same
from helpers.teaching.scenes import scene
from helpers.testing import call
from helpers.tool_cases import load_tool_cases
from toolcalling.text import fold

ARGUMENTS = {"search": ["query"], "lookup": ["number"], "order": ["product", "quantity"]}


def read_calls(answer: Any) -> None:
    gin = {"name": "search", "arguments": {"query": "gin"}}
    parcel = {"name": "lookup", "arguments": {"number": 7}}
    one, two = (f"<tool_call>\n{json.dumps(each)}\n</tool_call>" for each in (gin, parcel))
    unclosed, broken = two.removesuffix("</tool_call>"), two.replace("7}}", "7")
    for text, calls, hint in [
        (one, [gin], "Parse what lies between the markers. It may span lines."),
        (f"Let me look.\n{one}\n{two}", [gin, parcel], "Find every pair of markers, in order."),
        ("We close at nine.", [], "With no markers, there are no calls."),
        (f"You could try {json.dumps(gin)}", [], "JSON outside the markers is only words."),
        (f"{one}\n{unclosed}", [gin], "Leave out a call that has no closing marker."),
        (f"{broken}\n{one}", [gin], "Leave out a call that does not parse, and keep the rest."),
    ]:
        expect(answer, text, gives=calls, hint=hint)


def tally(answer: Any) -> None:
    tools = [{"type": "function", "function": {"name": name}} for name in ARGUMENTS]
    search, lookup = call("search", query="gin"), call("lookup", number=7)
    steps = search, "Which gin?", call("search", query="rum"), [search, lookup], [lookup, search]
    with scene("a model that answers five times, in four ways", *steps) as model:
        hint = "For each reply, make a tuple of the names that it calls. It may have no calls."
        counts = attempt(answer, model.client, model.model, tools, "Gin?", 5, hint=hint)
        same(len(model.requests), 5, hint="Send one request for each try.")
        for request in model.requests:
            question = [m for m in request["messages"] if m["role"] != "system"]
            hint = "Each try starts afresh, with the message alone and the tools that were given."
            same(question, [{"role": "user", "content": "Gin?"}], hint=hint)
            same(request.get("tools"), tools, hint=hint)
            same(request.get("temperature"), 1, hint="Send temperature=1.")
        seeds = [request.get("seed") for request in model.requests]
        hint = "Give each try a seed of its own."
        require(None not in seeds and len(set(seeds)) == 5, got=seeds, hint=hint)
        hint = "Count sorted tuples of names. A reply with no calls counts under the empty tuple."
        same(counts, {("search",): 2, (): 1, ("lookup", "search"): 2}, hint=hint)


def better(answer: Any) -> None:
    hint = "Start from a copy of GOOD, and change only its descriptions."
    require(isinstance(answer, list), got=answer, hint=hint)
    functions = {tool["function"]["name"]: tool["function"] for tool in answer}
    fields = {name: function["parameters"]["properties"] for name, function in functions.items()}
    same({name: sorted(its) for name, its in fields.items()}, ARGUMENTS, hint=hint)
    hint = "Give every tool, and every parameter, a description of a few words at least."
    for name, function in functions.items():
        for part, described in {name: function, **fields[name]}.items():
            words = described.get("description", "")
            require(len(words) >= 10, given=part, got=words, hint=hint)
    written = fold(json.dumps(answer, ensure_ascii=False))
    hint = "That quotes one of the cases. It would raise the score, and help no other customer."
    for case in load_tool_cases():
        require(fold(case["message"]).strip("¿?.") not in written, got=case["message"], hint=hint)


CHECKS = [read_calls, tally, better]
