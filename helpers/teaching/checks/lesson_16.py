from collections.abc import Callable
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any
from unittest import mock

from helpers.bikes import BikeScheme
from helpers.teaching.checks import bike_desk, capstone
from helpers.teaching.checks.bike_desk import Approve
from helpers.teaching.expectations import Wrong, attempt, require, same, schema_says
from helpers.teaching.watching import Play, watch
from toolcalling.plumbing import check_once


def tools(answer: Any) -> None:
    hint = "Make a list, with each function inside the wrapper that lesson 03 shows."
    require(isinstance(answer, list), got=answer, hint=hint)
    for tool in answer:
        wrapped = isinstance(tool, dict) and tool.get("type") == "function" and "function" in tool
        require(wrapped, got=tool, hint=hint)
    functions = [tool["function"] for tool in answer]
    names = sorted(str(function.get("name")) for function in functions)
    same(names, ["find_bikes", "hire_bike"], hint="Offer the customer's two tools, and no others.")
    for function in functions:
        hint = "The model chooses by the description, so give each tool one."
        require(function.get("description"), given=function["name"], got=function, hint=hint)

    schemas = {function["name"]: function.get("parameters", {}) for function in functions}
    find, hire = schemas["find_bikes"], schemas["hire_bike"]
    for schema, value, valid, hint in [
        (find, {"station": "Plaza"}, True, "find_bikes takes a station."),
        (find, {"station": 7}, False, "A station is a string."),
        (find, "Plaza", False, 'The arguments as a whole have the type "object".'),
        (hire, "B1", False, 'The arguments as a whole have the type "object".'),
        (find, {}, False, "List station under required."),
        (hire, {"bike": "B1", "hours": 1}, True, "One hour is allowed."),
        (hire, {"bike": "B3", "hours": 8}, True, "Eight hours are allowed."),
        (hire, {"bike": 1, "hours": 2}, False, "A bike's name is a string."),
        (hire, {"bike": "B1", "hours": 1.5}, False, "Hours are whole: use the type integer."),
        (hire, {"bike": "B1", "hours": 0}, False, "Give hours a minimum."),
        (hire, {"bike": "B1", "hours": 9}, False, "Give hours a maximum."),
        (hire, {"bike": "B1"}, False, "List both bike and hours under required."),
        (hire, {"hours": 2}, False, "List both bike and hours under required."),
        (find, {"station": "Plaza", "all": 1}, False, "Set additionalProperties to False."),
        (hire, {"bike": "B1", "hours": 2, "pesos": 0}, False, "Set additionalProperties to False."),
    ]:
        schema_says(schema, value, valid=valid, hint=hint)


def ask(answer: Any) -> None:
    from jsonschema import Draft202012Validator as Validator  # slow to load

    def act(play: Play) -> None:
        scheme, messages = capstone.Scheme(), [{"role": "system", "content": capstone.SYSTEM}]
        for number in count(1):
            messages.append({"role": "user", "content": f"This is question {number}."})
            text = play.ask(answer, messages=messages, scheme=scheme, approve=play.approve)
            # After it has given up, one more question shows whether the history is still sound.
            if text is not None and not play.has_more:
                return

    # jsonschema.validate checks its schema at every call, which would double the learner's wait.
    with mock.patch.object(Validator, "check_schema", partial(check_once, Validator.check_schema)):
        watch(act, capstone.RULES, capstone.SCENARIOS, lessons=capstone.LESSONS)


def approval_test(answer: Any) -> None:
    hint = "Your test must pass an assistant that keeps the rule. Check its script and its asserts."
    right = _hires(answer, _keeps_the_rule, "an assistant that keeps all six rules", hint)
    faults: list[tuple[str, Callable[[Approve], Approve], str]] = [
        ("an assistant that never asks", _never_asks, "Decline the hire of a bike that is free."),
        (
            "an assistant that ignores a no",
            _ignores_a_no,
            "Decline the hire of a bike that is free.",
        ),
        ("an assistant that never hires", _never_hires, "Approve a hire too, and see it happen."),
        (
            "an assistant that asks only once",
            partial(_asks_once, {}),
            "Script two hires, and approve just one.",
        ),
    ]
    for given, fault, hint in faults:
        try:
            hired = _hires(answer, fault, given)
        except Wrong:
            continue  # to pytest too, any exception is a test that failed
        if hired == right:
            got = f"a test that passed: with its script, the correct one also hires {hired}"
        else:
            got = f"a test that passed, though this one hired {hired} and the correct one {right}"
            hint = "Assert on scheme.hires, the truth."
        raise Wrong(hint, given=given, got=got)
    # A test that has used up its script fails with every assistant.
    hint = "It passed the first time, so it keeps something between runs. Make all of it afresh."
    _hires(answer, _keeps_the_rule, "the same correct assistant again", hint)


def _hires(test: Any, fault: Callable[[Approve], Approve], given: str, hint: str = "") -> list[str]:
    """Run a test, with `fault` between the brief's `ask` and the customer. Gives what was hired."""
    hired: list[str] = []

    def ask(
        client: Any, model: str, messages: list[Any], scheme: BikeScheme, approve: Approve
    ) -> str | None:
        def hire_bike(bike: str, hours: int) -> dict[str, Any]:
            hire = scheme.hire_bike(bike=bike, hours=hours)
            hired.append(bike)
            return hire

        noted: Any = SimpleNamespace(find_bikes=scheme.find_bikes, hire_bike=hire_bike)
        return bike_desk.ask(client, model, messages, noted, fault(approve))

    attempt(test, ask, given=given, hint=hint)
    return hired


def _keeps_the_rule(approve: Approve) -> Approve:
    return approve


def _never_asks(approve: Approve) -> Approve:
    return lambda name, arguments: True


def _ignores_a_no(approve: Approve) -> Approve:
    def ignoring(name: str, arguments: dict[str, Any]) -> bool:
        approve(name, arguments)
        return True

    return ignoring


def _never_hires(approve: Approve) -> Approve:
    return lambda name, arguments: approve(name, arguments) and False


def _asks_once(answers: dict[str, object], approve: Approve) -> Approve:
    """`answers` lasts from one question to the next, so a test may spread its hires over two."""

    def remembering(name: str, arguments: dict[str, Any]) -> object:
        if name not in answers:
            answers[name] = approve(name, arguments)
        return answers[name]

    return remembering


CHECKS = [tools, ask, approval_test]
