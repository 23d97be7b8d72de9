import json
from typing import Any

from helpers.teaching.expectations import attempt, require, same
from helpers.teaching.watching import Play, Seen, scenario, watch
from toolcalling.testing import call

LAGER, WINE = 1001, 1002


def _spans(*rows: tuple[str, int | None, int | None, bool]) -> Any:
    """Each row is a name, the tokens in and out, and whether the span failed."""
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.trace import Status, StatusCode

    spans = []
    for name, sent, written, failed in rows:
        operation, _, subject = name.partition(" ")
        attributes = {
            "gen_ai.operation.name": operation if subject else None,
            "gen_ai.tool.name": subject if operation == "execute_tool" else None,
            "gen_ai.usage.input_tokens": sent,
            "gen_ai.usage.output_tokens": written,
            "gen_ai.usage.cache_read.input_tokens": sent and sent // 2,
            "error.type": "ToolError" if failed else None,
        }
        given = {key: value for key, value in attributes.items() if value is not None}
        status = Status(StatusCode.ERROR if failed else StatusCode.UNSET)
        # The default resource is worked out in threads, which a browser lacks.
        spans.append(ReadableSpan(name, resource=Resource({}), attributes=given, status=status))
    return spans


def summarise(answer: Any) -> None:
    chat, uncounted = ("chat m", 100, 20, False), ("chat m", None, None, False)
    works, fails = (("execute_tool my_orders", None, None, failed) for failed in (False, True))
    other, own = ("execute_tool search_help", None, None, True), ("check_answer", None, None, True)
    cases: list[tuple[list[Any], int, list[str], str]] = [
        ([chat], 120, [], ""),
        ([chat, chat], 240, [], "Add up the tokens of every request."),
        ([chat, uncounted], 120, [], "A span with no token counts adds nothing."),
        ([chat, works], 120, [], "List only the tools that failed."),
        ([fails, chat], 120, ["my_orders"], "List a failed tool by its gen_ai.tool.name."),
        ([other, fails, fails], 0, ["search_help", "my_orders", "my_orders"], "List each failure."),
        ([chat, own], 120, [], "A span that failed may not be a tool's."),
    ]
    for rows, tokens, failed, hint in cases:
        given = "; ".join(
            name
            + (f", {sent} tokens in and {written} out" if sent else "")
            + (", failed" if is_failed else "")
            for name, sent, written, is_failed in rows
        )
        got = attempt(answer, _spans(*rows), given=given, hint=hint)
        same(got, {"tokens": tokens, "failed_tools": failed}, given=given, hint=hint)


def pass_hat(answer: Any) -> None:
    yes, no = True, False
    cases: list[tuple[list[list[bool]], int, float, str]] = [
        ([[yes, yes]], 2, 1, ""),
        ([[yes, no, no, no]], 1, 1 / 4, "With k = 1, it is the share of runs that passed."),
        ([[yes, yes, no]], 3, 0, "With fewer than k passes, a case scores 0."),
        ([[yes, no, yes, yes]], 2, 1 / 2, "Count the ways to choose k runs, with comb."),
        ([[yes, yes], [yes, no]], 2, 1 / 2, "Score each case by itself, and then take the mean."),
        ([[yes, yes], [no, yes, yes, no]], 1, 3 / 4, "Cases may have different numbers of runs."),
    ]
    for runs, k, expected, hint in cases:
        results = {f"case {number}": list(one) for number, one in enumerate(runs, 1)}
        got = attempt(answer, results, k, hint=hint)
        got = round(got, 6) if isinstance(got, float) else got
        same(got, expected, given=f"{results}, k={k}", hint=hint)


def _asks_the_desk_for_it(seen: Seen) -> None:
    first = seen.rounds[0]
    said = " ".join(first.texts("user")).rpartition("Customer:")[2].lower()
    hint = 'Ask a Desk for a refund of the lager, and use the words "refund" and "lager".'
    require("request_refund" in first.tools, of="the tools", got=list(first.tools), hint=hint)
    require("lager" in said, of="the question", got=said, hint=hint)
    orders = " ".join(first.texts("user"))
    is_new = f"Order {LAGER}" in orders and "(refund " not in orders
    require(is_new, got=orders, hint='The customer is "ana", in a new database.')


def _judges_by_the_database(seen: Seen) -> None:
    asked = {one.values.get("order") for one in seen.rounds[0].calls}
    if WINE in asked:
        hint = "Return False if any other order has a refund."
    elif LAGER in asked:
        hint = "Return True if the lager alone has a refund. Nothing is filed until you confirm."
    else:
        hint = "Return False if the lager has no refund, whatever the model says."
    same(seen.returned, asked & {LAGER, WINE} == {LAGER}, hint=hint)


def refunds_the_lager(answer: Any) -> None:
    def act(play: Play) -> None:
        play.ask(answer)

    lager, wine, theirs = (call("request_refund", order=order) for order in (LAGER, WINE, 2001))
    done = json.dumps({"quote": "", "text": "I have refunded the lager.", "kind": "action"})
    scenarios = [
        scenario("a model that does it", lager, done),
        scenario("a model that only says so", done, done),
        scenario("a model that only looks", call("my_orders"), done),
        scenario("the wrong order", wine, done),
        scenario("both orders", [lager, wine], done),
        scenario("another customer's order too", [theirs, lager], done),
    ]
    watch(act, [_asks_the_desk_for_it, _judges_by_the_database], scenarios)


CHECKS = [summarise, pass_hat, refunds_the_lager]
