from unittest.mock import patch

import pytest

from helpers import Tool, ToolError
from helpers.liquor import get_products
from toolcalling import Reply


def said(names, question):
    return " ".join(m["content"] for m in names["trials"]["code"][question - 1]["messages"])


def counts(messages):
    replies = [message for message in messages if message["role"] == "assistant"]
    return len(replies), sum(len(reply.get("tool_calls") or []) for reply in replies)


def wrong(names):
    return [n for n, one in enumerate(names["trials"]["code"], 1) if not one["Right"]]


FACTS = [
    ("4 requests and 14 calls", lambda names: counts(names["assistant"].messages) == (4, 14)),
    ("guesses a name", lambda n: "No product is named" in n["assistant"].messages[3]["content"]),
    ("twelve names", "12 × get_stock"),
    ("the answer is right", lambda names: "Faro Torcido" in names["answer"]),
    ("The sandbox stops the first three", "pass | TimeoutError"),
    ("The sandbox stops the first three", "read() | PermissionError"),
    ("The sandbox stops the first three", "socket | ModuleNotFoundError"),
    ("the customer declines", "9) | The customer declined."),
    ("code gets 6 right, and calls get 3", "calls 3 of 8, code 6 of 8"),
    ("under a quarter", lambda n: 4 * n["total"]("Tokens")["code"] < n["total"]("Tokens")["calls"]),
    ("numbers of requests are close", "Requests: calls 18, code 14"),
    ("two programs fail", lambda names: wrong(names) == [3, 7]),
    ("from inside `key=`", lambda names: "key=lambda name: get_price" in said(names, 3)),
    ("a price of 43 pesos", lambda names: "43 pesos" in said(names, 5)),
    ("passes a category", lambda names: 'get_stock("sparkling wine")' in said(names, 7)),
]


def verify_the_labels(names):
    def shelf(category):
        return [one for one in get_products(category, 15)["items"] if one["category"] == category]

    def price(one):
        return one["price"]

    answers = [
        names["get_price"]("Turba Fueguina Whisky"),
        7 * names["get_price"]("Faro Torcido Lager"),
        min(shelf("White wine"), key=price)["name"],
        *(one["name"] for one in shelf("Red wine") if not one["stock"]),
        max(shelf("Pisco"), key=price)["name"],
        max(shelf("Beer"), key=lambda one: one["stock"])["name"],
        sum(one["stock"] for one in shelf("Sparkling wine")),
        sum(one["price"] < 8000 for one in shelf("Red wine")),
    ]
    for label, answer in zip(names["CASES"].values(), answers, strict=True):
        assert str(answer).startswith(label)


def verify_that_only_a_valid_and_approved_call_runs(names):
    placed = []

    def order(quantity: int) -> str:
        """Buy."""
        placed.append(quantity)
        raise OSError("a password")

    run, tools = names["run"], [Tool.from_function(order, needs_approval=True)]
    for program, answer in [("order(1)", False), ("order(1)", "no"), ("order('x')", True)]:
        with pytest.raises(names["MontyError"]):
            run(program, tools, lambda name, arguments, answer=answer: answer)
    with pytest.raises(names["MontyError"], match="declined"):
        run("order(1)", tools)
    assert placed == []
    caught = "try:\n    order(quantity=2)\nexcept Exception as error:\n    print(error)"
    with patch("logging.exception") as log:  # Python 3.15 warns of a traceback through these cells
        assert run(caught, tools, lambda name, arguments: True) == "The tool failed.\n"
    log.assert_called_once()
    assert placed == [2]


def verify_that_a_policy_is_obeyed_and_that_no_means_no(names):
    def order(quantity: int) -> int:
        """Buy."""
        return quantity

    def policy(arguments):
        if arguments["quantity"] > 12:
            raise ToolError("Too many.")
        return arguments["quantity"] > 1

    asked, tools = [], [Tool.from_function(order, needs_approval=policy)]
    program = """
for quantity in [99, 2, 3, 1]:
    try:
        print(order(quantity))
    except Exception as error:
        print(error)
"""
    printed = names["run"](program, tools, lambda name, arguments: asked.append(arguments))
    assert printed.splitlines() == ["Too many.", *["The customer declined."] * 2, "1"]
    assert asked == [{"quantity": 2}]


def verify_the_limits(names):
    for program in [
        "x = 'a' * 10**9",
        "print('a' * 3000)",
        "import time\ntime.sleep(5)",
        "import os\nprint(os.environ['PATH'])",
        "for _ in range(300):\n    get_price('Faro Torcido Lager')",
    ]:
        with pytest.raises(names["MontyError"]):
            names["run"](program, names["TOOLS"])
    assert names["program_in"](Reply("Here:\n```py\nprint(1)\n```", "done")) == "print(1)\n"
    with pytest.raises(ToolError, match="cut off"):
        names["program_in"](Reply("order('gin', 1", "length"))
