import json
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from helpers import testing
from helpers.teaching.checks.samples import asks, call, result, says, tidied
from helpers.teaching.checks.shop import QUESTION, Shop, plays_two_rounds
from helpers.teaching.expectations import Wrong, attempt, require, same, schema_says
from helpers.teaching.scenes import scene
from toolcalling import Tool


def run(answer: Any) -> None:
    first = {**asks(call("a1", "f", "{}"), call("b2", "f", "{}")), "content": "Let me look."}
    script = iter([first, says("Done.")])
    messages = [says("Hi", "user")]
    sent, executed = [], []

    def send(history: list[Any]) -> dict[str, Any]:
        sent.append(list(history))
        return next(script)

    def execute(one: dict[str, Any]) -> str:
        executed.append(one["id"])
        return f'"the result of {one["id"]}"'

    given = "a model that makes two calls together, and then answers"
    hint = "Return the content of the first message that has no calls."
    text = attempt(answer, messages, send, execute, 2, hint=hint, given=given)
    same(text, "Done.", given=given, hint=hint)
    hint = "Each of the model's own messages belongs in the history once, the last one too."
    roles = ["user", "assistant", "tool", "tool", "assistant"]
    same(_roles(messages), roles, given=given, hint=hint)
    same(messages[1], first, given=given, hint="Keep the model's message whole, with its calls.")
    same(executed, ["a1", "b2"], given=given, hint="Call execute once for each call.")
    results = [result(id, f'"the result of {id}"') for id in executed]
    hint = "Each result is what execute returned, under its own call's id."
    same([tidied(message) for message in messages[2:4]], results, given=given, hint=hint)
    same(_roles(sent[1]), roles[:4], given=given, hint="Send the whole history each time.")

    given, hint = "a model that calls for ever, and max_steps=3", "Make at most max_steps requests."
    requests = []

    def endless(history: list[Any]) -> dict[str, Any]:
        requests.append(history)
        if len(requests) > 3:
            raise Wrong(hint, given=given, got="a fourth request")
        return {**asks(call(f"c{len(requests)}", "f", "{}")), "content": "One moment."}

    text = attempt(answer, [], endless, lambda _: "{}", 3, hint=hint, given=given)
    same((text, len(requests)), (None, 3), given=given, hint="Use every step, then return None.")


def price_of(answer: Any) -> None:
    tool = Tool.from_function(answer)
    for value, valid, hint in [
        ({"name": 7, "quantity": 1}, False, "Give name the type hint str."),
        ({"name": "gin", "quantity": 1.5}, False, "Give quantity the type hint int."),
        ({"name": "gin", "quantity": "2"}, False, "Give quantity the type hint int."),
        ({"name": "gin", "quantity": 2}, True, "It takes a name and a whole number."),
        ({"quantity": 1}, False, "name has no default: the model must always give it."),
        ({"name": "gin"}, True, "A parameter with a default is optional."),
    ]:
        schema_says(tool.parameters, value, valid=valid, hint=hint)
    fields = tool.parameters["properties"]
    same(fields["quantity"].get("default"), 1, given="quantity's default", hint="Make it 1.")
    hint = "The first sentence of the docstring describes the tool."
    require(tool.description, given="the description", got=tool.description, hint=hint)
    for name, field in fields.items():
        hint = f"Describe {name} under Args: in the docstring."
        require(field.get("description"), given=f"the schema of {name}", got=field, hint=hint)


def trim(answer: Any) -> None:
    system = [says("Be brief.", "system")]
    short, other = [says("Hi", "user"), says("Hello!")], [says("Bye", "user"), says("Goodbye!")]
    long = [says("Gin?", "user"), asks(call("a1", "f", "{}")), result("a1"), says("Yes.")]
    waiting = [says("Rum?", "user")]
    for history, turns, kept, hint in [
        (long + short, 1, short, "Keep the system message, and the last turn."),
        (short + long, 1, long, "A turn with a call in it is longer. Cut only at a user message."),
        (short + other, 1, other, "Keep the latest turns, not the earliest."),
        (short + long + other, 2, long + other, "Count turns from the end."),
        (short + waiting, 1, waiting, "A turn starts at a user message, answered or not."),
        (short + long, 2, short + long, "With just that many turns, keep them all."),
        (short + long, 5, short + long, "With fewer turns than that, keep them all."),
        ([], 1, [], "Before the first question, there is only the system message."),
    ]:
        given = f"{_roles(system + history)}, turns={turns}"
        got = attempt(answer, system + history, turns, hint=hint, given=given)
        same(_roles(got), _roles(system + kept), given=given, hint=hint)
        same(got, system + kept, given=given, hint=hint)


def converse(answer: Any) -> None:
    shop = Shop()

    def talk(model: testing.FakeModel, *questions: str) -> Any:
        tools = [_store_tool(shop.tools[name]) for name in ("ledger", "stock")]
        return answer(model.client, model.model, tools, list(questions))

    def ask(model: testing.FakeModel) -> Any:
        hint = "Return a list, with one answer for each question."
        answers = attempt(talk, model, QUESTION, hint="Go through the five steps.")
        require(isinstance(answers, list) and len(answers) == 1, got=answers, hint=hint)
        return answers[0]

    plays_two_rounds(ask, shop)

    gin = testing.call("stock", product="gin")
    steps: list[Any] = [gin, "Nine.", gin, gin, gin, gin, "Still nine."]
    with scene("two questions, of which the second takes five requests", *steps) as model:
        hint = "Allow five requests for each question, and return every answer."
        answers = attempt(talk, model, "Any gin?", "And now?", hint=hint)
        same(answers, ["Nine.", "Still nine."], hint=hint)
        roles = [role for role in _roles(model.requests[2]["messages"]) if role != "system"]
        hint = "The second question goes after all of the first turn, its answer included."
        same(roles, ["user", "assistant", "tool", "assistant", "user"], hint=hint)

    def gives_up(model: testing.FakeModel) -> str:
        with suppress(RuntimeError):
            return repr(talk(model, QUESTION))
        return "RuntimeError"

    with scene("a model that calls for ever", *[gin] * 5) as model:
        hint = "With no answer after five requests, raise RuntimeError."
        same(attempt(gives_up, model, hint=hint), "RuntimeError", hint=hint)


def _store_tool(tool: Tool) -> SimpleNamespace:
    """What the lesson's StoreTool has."""
    return SimpleNamespace(
        function=tool.function,
        manifest=tool.as_legacy(),
        execute=lambda arguments: json.dumps(tool.run(arguments)),
    )


def _roles(messages: Any) -> Any:
    return [message["role"] for message in messages] if isinstance(messages, list) else messages


CHECKS = [run, price_of, trim, converse]
