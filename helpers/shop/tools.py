"""The tools. `tools_for` binds db, user and ticket, so the model can neither see nor set them."""

from functools import partial
from typing import Annotated

from pydantic import Field

from helpers import Tool, ToolError
from helpers.liquor import get_products

from .database import Database, Json


async def find_products(db: Database, search: str) -> list[Json]:
    """Find up to five products by name or category. Prices are in Chilean pesos."""
    return [
        {"name": item["name"], "price": item["price"], "in_stock": item["stock"] > sold(db, item)}
        for item in get_products(search, limit=5)["items"]
    ]


async def my_orders(db: Database, user: int) -> list[Json]:
    """List what this customer has ordered."""
    return db.run("SELECT product, quantity FROM orders WHERE user = ? ORDER BY rowid", user)


async def place_order(
    db: Database,
    user: int,
    ticket: str | None,
    product: str,
    quantity: Annotated[int, Field(ge=1, le=6)],
) -> Json:
    """Order a product by its full name."""
    item = next((i for i in get_products(product)["items"] if i["name"] == product), None)
    if item is None:
        raise ToolError("Nothing was ordered: no product has that exact name. Search for it.")
    order = (user, ticket, product, quantity)
    # The same ticket again finds its order already there, and gives the same result.
    if not db.run("SELECT 1 FROM orders WHERE (user,ticket,product,quantity) = (?,?,?,?)", *order):
        if quantity > (left := item["stock"] - sold(db, item)):
            raise ToolError(f"Nothing was ordered: there are only {left} in stock.")
        db.run("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, ?)", *order)
    return {"ordered": product, "quantity": quantity, "total_pesos": quantity * item["price"]}


def sold(db: Database, item: Json) -> int:
    [row] = db.run("SELECT total(quantity) AS n FROM orders WHERE product = ?", item["name"])
    return int(row["n"])


def tools_for(db: Database, user: int, ticket: str | None) -> list[Tool]:
    return [
        Tool.from_function(partial(find_products, db)),
        Tool.from_function(partial(my_orders, db, user)),
        Tool.from_function(partial(place_order, db, user, ticket), needs_approval=True),
    ]
