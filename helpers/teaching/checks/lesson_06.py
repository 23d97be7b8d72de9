import json
from functools import partial
from typing import Any, cast

from helpers import testing
from helpers.liquor import get_products
from helpers.teaching import rules
from helpers.teaching.checks import shop
from helpers.teaching.checks.samples import asks, call, result, says, tidied
from helpers.teaching.expectations import Wrong, attempt, require, same, schema_says
from helpers.teaching.observations import Rule
from helpers.teaching.watching import Play, Seen, scenario, watch
from toolcalling import Tool
from toolcalling.testing import Said, as_reply

_IN_TURN = (
    "Ask the questions in turn, in one conversation, and return a list with the model's final "
    "text for each."
)
_EVERY_CALL = "Offer the tools in every request, let the model choose, and answer every call."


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
    text = attempt(answer, messages, send, execute, 2, given=given)
    same(text, "Done.", given=given, hint=hint)
    hint = "Each of the model's own messages belongs in the history once, the last one too."
    roles = ["user", "assistant", "tool", "tool", "assistant"]
    same(_roles(messages), roles, given=given, of="the roles in messages", hint=hint)
    same(
        messages[1],
        first,
        given=given,
        of="messages[1]",
        hint="Keep the model's message whole, with its calls.",
    )
    same(
        executed,
        ["a1", "b2"],
        given=given,
        of="the calls that were executed",
        hint="Call execute once for each call.",
    )
    results = [result(id, f'"the result of {id}"') for id in executed]
    hint = "Each result is what execute returned, under its own call's id."
    same(
        [tidied(message) for message in messages[2:4]],
        results,
        given=given,
        of="the results in messages",
        hint=hint,
    )
    same(
        _roles(sent[1]),
        roles[:4],
        given=given,
        of="the roles in the second request",
        hint="Send the whole history each time.",
    )

    given, hint = "a model that calls for ever, and max_steps=3", "Make at most max_steps requests."
    requests = []

    def endless(history: list[Any]) -> dict[str, Any]:
        requests.append(history)
        if len(requests) > 3:
            raise Wrong(hint, given=given, got="a fourth request")
        return {**asks(call(f"c{len(requests)}", "f", "{}")), "content": "One moment."}

    text = attempt(answer, [], endless, lambda _: "{}", 3, hint=hint, given=given)
    hint = "Use every step, then return None."
    same(len(requests), 3, given=given, of="the number of requests", hint=hint)
    same(text, None, given=given, hint=hint)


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
    _prices_only_exact_names(answer)


def _prices_only_exact_names(answer: Any) -> None:
    product = get_products(limit=1)["items"][0]
    given = f"{product['name']!r}, 2"
    total = attempt(lambda: answer(name=product["name"], quantity=2), given=given)
    same(total, 2 * product["price"], given=given, hint="Return the price times the quantity.")
    hint = (
        'Look the name up with products_named, and return {"error": ...} if it finds nothing. '
        "A search's first match may be another product."
    )
    for name in (product["name"][:-1], "no such drink"):
        got = attempt(partial(answer, name=name, quantity=2), given=f"{name!r}, 2", hint=hint)
        require(isinstance(got, dict) and "error" in got, given=f"{name!r}, 2", got=got, hint=hint)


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
        got = attempt(answer, system + history, turns, given=given)
        same(_roles(got), _roles(system + kept), given=given, of="the roles", hint=hint)
        same(got, system + kept, given=given, hint=hint)


def converse(answer: Any) -> None:
    def conversing(*arguments: Any) -> Any:
        try:
            return answer(*arguments)
        except (NotImplementedError, RecursionError):
            raise
        except RuntimeError:
            return RuntimeError

    def act(play: Play) -> None:
        count = 1 + sum(not as_reply(cast(Said, step)).calls for step in play.script[:-1])
        tools = [
            _StoreTool(tool.name, tool.description, tool.parameters, tool.function)
            for tool in shop.tools("offers", "stock").values()
        ]
        play.ask(conversing, tools=tools, questions=[f"Question {n + 1}?" for n in range(count)])

    scenarios = [
        *shop.LOOPS,
        scenario("a call to each tool", [testing.call("offers"), shop.RUM]),
        scenario("a call that ends in stop", shop.GALLERY["a call that ends in stop"]),
        scenario("three questions", shop.GIN, "Nine.", "Yes.", shop.RUM),
        scenario("five requests for the second question", shop.GIN, "Nine.", *[shop.RUM] * 4),
    ]
    its_rules: dict[Rule, str] = {
        rules.answers_every_call: _EVERY_CALL,
        rules.offers(stock=["product"], offers=[]): _EVERY_CALL,
        rules.runs_only_what_was_called: _EVERY_CALL,
        rules.reads_the_calls: _EVERY_CALL,
        _asks_in_turn: "",
        rules.runs_each_call: _EVERY_CALL,
        rules.keeps_the_calls: _IN_TURN,
        rules.keeps_the_words: _IN_TURN,
        rules.sends_results: _EVERY_CALL,
        _returns_every_answer: "",
    }
    watch(act, its_rules, scenarios)


def _asks_in_turn(seen: Seen) -> None:
    questions, answered, requests = seen.given["questions"], 0, 0
    for round in seen.rounds:
        if answered == len(questions):
            raise Wrong("Once every question has its answer, send no more requests.")
        requests += 1
        if requests > rules.MOST_REQUESTS:
            raise Wrong("With no answer after five requests, stop, and raise RuntimeError.")
        hint = "Keep one history, and add each question when the one before has its answer."
        same(round.texts("user"), questions[: answered + 1], of="the user messages", hint=hint)
        if not round.calls:
            answered, requests = answered + 1, 0
    if answered < len(questions) and requests < rules.MOST_REQUESTS:
        hint = "Go on until every question has its answer. Allow five requests for each."
        raise Wrong(hint, returned=repr(seen.returned))


def _returns_every_answer(seen: Seen) -> None:
    if seen.last.calls:
        hint = "With no answer after five requests, stop, and raise RuntimeError."
        require(seen.returned is RuntimeError, got=seen.returned, hint=hint)
    else:
        answers = [round.reply.text for round in seen.rounds if not round.calls]
        same(seen.returned, answers, hint="Return a list, with one answer for each question.")


class _StoreTool(Tool):
    """The answers in learners' notebooks from release 1.2 use these two names."""

    @property
    def manifest(self) -> dict[str, Any]:
        return self.as_legacy()

    def execute(self, arguments: str) -> str:
        return json.dumps(self.run(arguments))


def _roles(messages: Any) -> Any:
    return [message["role"] for message in messages] if isinstance(messages, list) else messages


CHECKS = [run, price_of, trim, converse]
