"""A few tools that note each run, and the scenes that every loop from lesson 06 on must play."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from helpers.teaching.expectations import require, same
from helpers.teaching.scenes import results_sent, scene
from helpers.testing import FakeModel, call
from toolcalling import Tool, ToolError

QUESTION = "How much gin and rum is there?"
SECRET = "password=hunter2"
STOCK = {"gin": 9, "rum": 4}


class Shop:
    """Tools, with a list of what they have done."""

    def __init__(self) -> None:
        self.ran: list[str] = []
        self.tools = {
            "stock": Tool.from_function(self.stock),
            "ledger": Tool.from_function(self.ledger),
        }

    def stock(self, product: str) -> dict[str, int]:
        """Count the bottles of a product."""
        self.ran.append(f"stock of {product}")
        if product not in STOCK:
            raise ToolError("We sell only gin and rum.")
        return {"bottles": STOCK[product]}

    def ledger(self) -> None:
        """Read the accounts."""
        raise ConnectionError(f"cannot reach the database with {SECRET}")

    def order(self, product: str, quantity: Annotated[int, Field(ge=1, le=6)]) -> dict[str, int]:
        """Order a product."""
        self.ran.append(f"order of {quantity} {product}")
        return {"ordered": quantity}


def plays_two_rounds(ask: Callable[[FakeModel], Any], shop: Shop) -> list[dict[str, Any]]:
    """`ask` gives the learner's loop the QUESTION, and returns its text. Gives the requests."""
    gin, rum = call("stock", product="gin"), call("stock", product="rum")
    given = "a model that says a word with two calls, then makes another call, then answers"
    with scene(given, ["Let me look.", gin, rum], gin, "Nine and four.") as model:
        shop.ran.clear()
        text = ask(model)
        same(text, "Nine and four.", hint="Go on until a reply has no calls, and return its text.")
        nine, four = {"bottles": 9}, {"bottles": 4}
        hint = "Keep each call's result in the history, as JSON, under that call's id."
        same(results_sent(model), {"call_1": nine, "call_2": four, "call_3": nine}, hint=hint)
        same(len(shop.ran), 3, hint="Run each call once.")
        hint = "Keep the question in the history."
        require(QUESTION in str(model.messages), got=model.messages[0], hint=hint)
        for request in model.requests:
            same(request.get("model"), model.model, hint="Ask for the model that you are given.")
            offered = [tool.get("function", tool)["name"] for tool in request.get("tools") or []]
            require("stock" in offered, got=offered, hint="Offer the tools in every request.")
    return model.requests


def stops_after_five(ask: Callable[[FakeModel], Any]) -> None:
    with scene("a model that calls for ever", *[call("stock", product="gin")] * 5) as model:
        same(ask(model), None, hint="With no answer after five requests, return None.")
        same(len(model.requests), 5, hint="Allow the model five requests.")


def error_for(model: FakeModel, call_id: str, hint: str) -> str:
    """The error that the learner's loop sent for this call."""
    result: Any = results_sent(model).get(call_id)
    require(isinstance(result, dict) and result.get("error"), got=result, hint=hint)
    return str(result["error"])


@contextmanager
def unlogged() -> Iterator[None]:
    """A right answer logs the failures that we cause, and its tracebacks would bury the verdict."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
