import tempfile
from pathlib import Path

import pytest

from helpers import ToolError

WRONG = {
    "08.1": [
        ("[name]", "[name.replace(chr(39), '')]"),
        (
            '"SELECT stock FROM products WHERE name = ?", [name]',
            "f'SELECT stock FROM products WHERE name = \"{name}\"'",
            "became part of the SQL",
        ),
        (
            '"SELECT stock FROM products WHERE name = ?", [name]',
            'f"SELECT stock FROM products WHERE name = {name!r}"',
        ),
        ("name = ?", "name LIKE ?"),
        ("name = ?", "name GLOB ?", "as a pattern"),
        ("name = ?", "instr(name, ?)", "Part of a name"),
        ("name = ?", "instr(?, name)", "no such product"),
        ("row[0] if row else None", "row and row[0] or None", "Sold out"),
        ("row[0] if row else None", "row"),
    ],
    "08.2": [
        ("1 <= values", "values"),
        ("<= 6", "< 6"),
        (
            'tool == "place_order" and 1 <= values["quantity"]',
            '1 <= values.get("quantity", 0)',
        ),
        ('in ("find_products", "query")', 'in "find_products query"', "whole name"),
        ('return "refuse"', 'return "ask"'),
        ('"refuse"', '"deny"', "spelt exactly"),
        (
            'tool == "place_order" and 1 <= values["quantity"] <= 6',
            '1 <= values["quantity"] <= 6 and tool == "place_order"',
            "has a quantity",
        ),
    ],
    "08.3": [
        ("key not in done", "not done.get(key)"),
        ("key not in done", "True"),
        ("        done[key] = action()", "        done[key] = None\n        done[key] = action()"),
        "def once(done, key, action):\n    return done.setdefault(key, action())",
        ("action):", "action):\n    done = dict(done)"),
    ],
    "08.4": [
        ("approve(tool.name, values) is not True", "not approve(tool.name, values)", "'no'"),
        ("not (whole and tool)", "not tool", "none of its calls may go"),
        ("except ToolError as", "except Exception as", "may hold a secret"),
        ("is not True", "is False", "True itself"),
        ("tool.needs_approval and ", "", "needs no approval"),
        ("tool.needs_approval and ", "False and "),
        (
            "tool.validate(call.function.arguments)",
            'json.loads(call.function.arguments.replace(".0", "") or "{}")',
            "This call is not valid",
        ),
        ("call.id or uuid4().hex[:9]", "call.id", "give it an id"),
        (
            "approve(tool.name, values)",
            "approve(tool.name, json.loads(call.function.arguments))",
            "what validate returns",
        ),
        ("tool.function(**values)", "tool.run(call.function.arguments)", "approved=True"),
        ("approve(tool.name, values)", "approve(tool.name, call.function.arguments)", "as a dict"),
        (
            "tool.validate(call.function.arguments)",
            "json.loads(call.function.arguments)",
            "what validate returns",
        ),
        ('raise ToolError("Declined: the user did not approve this call.")', "continue", "400"),
        ("content = json.dumps(tool.f", "tool.needs_approval = False; content = json.dumps(tool.f"),
    ],
}

RELEASED_WRONG = {"08.4": "it repairs neither a missing id nor an illegal name"}

RIGHT = {
    "08.1": [
        ('?", [name]', ':name", {"name": name}'),
        """
        def stock_of(db, name):
            return dict(db.execute("SELECT name, stock FROM products")).get(name)
        """,
    ],
    "08.2": [
        ('1 <= values["quantity"] <= 6', 'values.get("quantity") in range(1, 7)'),
        """
        def policy(name, arguments):
            match name, arguments:
                case "find_products" | "query", _:
                    return "run"
                case "place_order", {"quantity": 1 | 2 | 3 | 4 | 5 | 6}:
                    return "ask"
            return "refuse"
        """,
    ],
    "08.3": [
        """
        def once(done, key, action):
            return done[key] if key in done else done.setdefault(key, action())
        """,
        """
        def once(done, key, action):
            try:
                return done[key]
            except KeyError:
                done[key] = result = action()
                return result
        """,
    ],
    "08.4": [
        ("tool.function(**values)", "tool.run(call.function.arguments, approved=True)"),
        """
        def serve(client, model, question, tools, approve):
            history = [{"role": "user", "content": question}]
            offered = [tool.as_chat() for tool in tools.values()]
            while sum(message["role"] == "assistant" for message in history) < 5:
                reply = client.chat.completions.create(model=model, messages=history, tools=offered)
                history.append(message := reply.choices[0].message.to_dict())
                cut = reply.choices[0].finish_reason in ("length", "content_filter")
                if "tool_calls" not in message:
                    return None if cut else message["content"]
                for call in message["tool_calls"]:
                    try:
                        assert not cut
                        result = run(**call["function"], tools=tools, approve=approve)
                    except Exception as error:
                        result = {"error": str(error) if type(error) is ToolError else "Failed."}
                    text = json.dumps(result)
                    call["id"] = call["id"] or f"call_{len(history)}"
                    call["function"]["name"] = call["function"]["name"].replace(".", "_")
                    history.append(dict(role="tool", tool_call_id=call["id"], content=text))
        """,
    ],
}
STILL_RIGHT = {
    "08.1": {
        "The row has one column.": ["0 -> -1"],
    },
    "08.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "A function returns None at its end anyway.": ["drop return None"],
        "The task says what the model is told, and does not ask for a log.": [
            "drop logging.exception"
        ],
        "Any id will do, and any legal name.": [
            "call.id or uuid4().hex[:9] -> uuid4",
            "9 -> ",
            "'_' -> ",
        ],
        "An unknown tool then fails in another way, and still gets an error.": [
            "whole and tool -> whole"
        ],
    },
}

FACTS = [
    ("has become `minimum` and `maximum`", '"maximum": 6, "minimum": 1'),
    ("an order for 24 bottles of pisco", "Cielo Despeinado Especial 35° | 24"),
    ('44990 Chilean pesos become "$44,990.00"', "priced at $44,990.00"),
    ("nothing was ordered", "Orders: []"),
    ("6290 is the lowest price", "with a price of 6290"),
    ('"Do not retry this call"', "Turba Fueguina Whisky. Do not retry this call."),
    ("offers to send an invoice", "se te envíe una factura"),
    ("to check their permissions", "si tienes permisos suficientes"),
]


def verify_only_an_approved_order_is_placed(names):
    for question, bottles in [(names["ENGLISH"], 1), (names["SPANISH"], 2)]:
        assert names["decide"](question, True)["bottles"] == bottles
        assert names["decide"](question, False)["bottles"] == 0
    for answer in ("no", "ask", "refuse", 1, None):
        assert names["when_the_customer_says"](answer).startswith("Declined")


def verify_the_model_cannot_choose_the_basket(names):
    order = names["order_tool"](names["open_store"]())
    with pytest.raises(ToolError, match="checkout"):
        order.run('{"product": "Turba Fueguina Whisky", "quantity": 1, "checkout": "another"}')


def verify_the_query_tool_takes_long_values_and_dates(names):
    db, query = names["db"], names["query"]
    with db:
        db.execute("INSERT INTO products VALUES ('Long', ?, 1, 1)", ["smoky " * 50_000])
    try:
        assert query("SELECT count(*) FROM products WHERE description LIKE '%y s%y '")["rows"] == [
            (1,)
        ]
        [(text,)] = query("SELECT description FROM products WHERE name = 'Long'")["rows"]
        assert len(text) < 300 and text.endswith("(cut short)")
    finally:
        with db:
            db.execute("DELETE FROM products WHERE name = 'Long'")
    assert query("SELECT date('now', '-7 days') < CURRENT_DATE")["rows"] == [(1,)]


def verify_the_query_tool_is_bounded_by_the_database(names):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.db")
        for sql in (
            "DELETE FROM products",
            f"VACUUM INTO '{copy}'",
            f"ATTACH '{copy}' AS c",
            "PRAGMA query_only=0",
            "SELECT printf('%.*c', 2000000000, 'x')",
            "SELECT PRINTF('%.*c', 2000000000, 'x')",
            "SELECT randomblob(1000)",
        ):
            with pytest.raises(ToolError, match="auth"):
                names["query"](sql)
        assert not copy.exists()
    with pytest.raises(ToolError, match="too large"):
        names["query"]("SELECT 1" + " + 1" * 300)
    assert len(names["query"]("SELECT 1 FROM products a, products b")["rows"]) == 5
    assert names["query"]("SELECT COUNT(*) FROM products WHERE name LIKE '%whisky'")["rows"] == [
        (1,)
    ]
