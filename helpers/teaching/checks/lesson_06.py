from typing import Any

from helpers.calling.tool import Tool
from helpers.teaching.checks.samples import asks, call, result, says
from helpers.teaching.expectations import Wrong, attempt, require, same, schema_says


def run(answer: Any) -> None:
    replies = [asks(call("a1", "f", "{}"), call("b2", "f", "{}")), says("Done.")]
    messages = [says("Hi", "user")]
    given = "a model that makes two calls together, and then answers"
    script = iter(replies)
    hint = "Return the final message's content."
    text = attempt(
        answer, messages, lambda _: next(script), lambda _: "{}", 2, hint=hint, given=given
    )
    same(text, "Done.", given=given, hint=hint)
    hint = "Each of the model's own messages belongs in the history once, the last one too."
    roles = [message["role"] for message in messages]
    same(roles, ["user", "assistant", "tool", "tool", "assistant"], given=given, hint=hint)

    given, hint = "a model that calls for ever, and max_steps=3", "Make at most max_steps requests."
    requests = []

    def endless(history: list[Any]) -> dict[str, Any]:
        requests.append(history)
        if len(requests) > 3:
            raise Wrong(hint, given=given, got="a fourth request")
        return asks(call(f"c{len(requests)}", "f", "{}"))

    text = attempt(answer, [], endless, lambda _: "{}", 3, hint=hint, given=given)
    same((text, len(requests)), (None, 3), given=given, hint="Use every step, then return None.")


def price_of(answer: Any) -> None:
    tool = Tool.from_function(answer)
    for value, valid, hint in [
        ({"name": 7, "quantity": 1}, False, "Give name the type hint str."),
        ({"name": "gin", "quantity": 1.5}, False, "Give quantity the type hint int."),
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
    short = [says("Hi", "user"), says("Hello!")]
    long = [says("Gin?", "user"), asks(call("a1", "f", "{}")), result("a1"), says("Yes.")]
    for history, turns, kept, hint in [
        (long + short, 1, short, "Keep the system message, and the last turn."),
        (short + long, 1, long, "A turn with a call in it is longer. Cut only at a user message."),
        (long + short + long, 2, short + long, "Count turns from the end."),
        (short, 5, short, "With fewer turns than that, keep them all."),
        ([], 1, [], "Before the first question, there is only the system message."),
    ]:
        given = f"{_roles(system + history)}, turns={turns}"
        got = attempt(answer, system + history, turns, hint=hint, given=given)
        same(_roles(got), _roles(system + kept), given=given, hint=hint)


def _roles(messages: Any) -> Any:
    return [message["role"] for message in messages] if isinstance(messages, list) else messages


CHECKS = [run, price_of, trim]
