"""What the shop itself tells a customer. It comes from the tools, whatever the model says."""

import json
from collections.abc import Iterator

from helpers import ToolError

from .database import Json
from .tools import NOTHING, REPEAT, Catalogue, receipt, the_product


def transcript(messages: list[Json], waiting: list[str]) -> Iterator[Json]:
    """What was said, with the outcome of each order in its place."""
    names: dict[str | None, str] = {}
    for message in messages:
        names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or []}
        if message["role"] in ("user", "assistant") and message.get("content"):
            yield {"kind": message["role"], "text": message["content"]}
        call_id = message.get("tool_call_id")
        if names.get(call_id) == "place_order" and call_id not in waiting:
            yield outcome(message["content"])


def outcome(result_text: str) -> Json:
    result = json.loads(result_text)
    if "ordered" in result:
        return {"kind": "placed", "text": f"Ordered: {priced(result)}."}
    error = result.get("error", "")
    if error.startswith("Declined"):
        error = NOTHING + "you declined."
    elif not error.startswith((NOTHING, REPEAT)):  # written for the model, not for a customer
        error = "The shop has not confirmed this order. Only those under “Your orders” are placed."
    return {"kind": "unplaced", "text": error}


def bill(orders: list[Json], catalogue: Catalogue) -> list[str]:
    """A line for each order that approval would place."""
    lines = []
    for order in orders:
        try:
            item = the_product(order["product"], catalogue)
            lines.append(priced(receipt(item, order["quantity"])))
        except ToolError:  # the catalogue has changed while the order waited
            lines.append(f"{order['quantity']} × {order['product']}, which cannot be ordered now")
    return list(dict.fromkeys(lines))


def priced(order: Json) -> str:
    return f"{order['quantity']} × {order['ordered']}, for {order['total_pesos']:,} pesos"
