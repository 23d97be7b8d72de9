"""The tools. `tools_for` binds the user, so the model can neither see nor set it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from pydantic import Field

from helpers import Tool, ToolError
from helpers.liquor import get_products, products_named

from .database import Database, Json

# One statement looks at the stock and takes from it, so no other process can come between.
ORDER_IF_IN_STOCK = """
    INSERT OR IGNORE INTO orders SELECT ?, ?, ?, ?
    WHERE ? >= ? + (SELECT total(quantity) FROM orders WHERE product = ?)
"""
FIND_ORDER = "SELECT 1 FROM orders WHERE (user, ticket, product, quantity) = (?, ?, ?, ?)"
NOTHING = "Nothing was ordered: "  # the customer is shown an error that starts like this
REPEAT = "Nothing more was ordered: this repeats an order above, which was placed once."

Catalogue = Callable[[str], list[Json]]  # the products that have a name


async def find_products(db: Database, search: str) -> list[Json]:
    """Find up to five products by name or category. Prices are in Chilean pesos."""
    return [
        {"name": item["name"], "price": item["price"], "in_stock": left(db, item) > 0}
        for item in get_products(search, limit=5)["items"]
    ]


async def my_orders(db: Database, user: int) -> list[Json]:
    """List what this customer has ordered."""
    return db.run("SELECT product, quantity FROM orders WHERE user = ? ORDER BY rowid", user)


@dataclass
class Checkout:
    """The orders that one decision covers."""

    db: Database
    user: int
    ticket: str | None
    catalogue: Catalogue = products_named
    confirmed: list[Json] = field(default_factory=list)  # what the model has been told is placed

    def needs_approval(self, arguments: Json) -> bool:
        """Nobody is asked about an order that cannot be placed. All the others need a yes."""
        item, quantity = the_product(arguments["product"], self.catalogue), arguments["quantity"]
        if quantity > left(self.db, item):
            self._refuse_a_repeat(receipt(item, quantity))
            # If the process died just after this order, it is this order that took the stock.
            if not self.db.run(FIND_ORDER, self.user, self.ticket, item["name"], quantity):
                raise too_few(self.db, item)
        return True

    async def place_order(self, product: str, quantity: Annotated[int, Field(ge=1, le=6)]) -> Json:
        """Order a product by its full name."""
        item = the_product(product, self.catalogue)
        result = receipt(item, quantity)
        self._refuse_a_repeat(result)
        order = (self.user, self.ticket, item["name"], quantity)
        # The same ticket again finds its order already there, and gives the same result.
        self.db.run(ORDER_IF_IN_STOCK, *order, item["stock"], quantity, item["name"])
        if not self.db.run(FIND_ORDER, *order):
            raise too_few(self.db, item)
        self.confirmed.append(result)
        return result

    def _refuse_a_repeat(self, result: Json) -> None:
        if result in self.confirmed:
            raise ToolError(REPEAT)


def tools_for(
    db: Database, user: int, ticket: str | None, catalogue: Catalogue = products_named
) -> list[Tool]:
    checkout = Checkout(db, user, ticket, catalogue)
    return [
        Tool.from_function(partial(find_products, db)),
        Tool.from_function(partial(my_orders, db, user)),
        Tool.from_function(checkout.place_order, needs_approval=checkout.needs_approval),
    ]


def the_product(name: str, catalogue: Catalogue) -> Json:
    match catalogue(name):
        case [item]:
            return item
        case []:
            raise ToolError(NOTHING + "no product has that exact name.")
        case _:
            raise ToolError(NOTHING + "several products have that name. The shop must rename one.")


def receipt(item: Json, quantity: int) -> Json:
    return {"ordered": item["name"], "quantity": quantity, "total_pesos": quantity * item["price"]}


def left(db: Database, item: Json) -> int:
    [row] = db.run("SELECT total(quantity) AS sold FROM orders WHERE product = ?", item["name"])
    return max(int(item["stock"] - row["sold"]), 0)


def too_few(db: Database, item: Json) -> ToolError:
    return ToolError(NOTHING + f"{item['name']} has only {left(db, item)} in stock.")
