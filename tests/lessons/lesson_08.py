import re
import tempfile
from functools import partial
from pathlib import Path

import pytest
from support import ROOT, cells

from helpers import ToolError

ASKING = "approve(name, ready.arguments)"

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
        (ASKING + " is not True", "not " + ASKING, "'no'"),
        ("if not whole:", "if False:", "none of its calls may go"),
        ("except ToolError as", "except Exception as", "may hold a secret"),
        ("is not True", "is False", "True itself"),
        ("tools[name].needs_approval and ", "", "needs no approval"),
        ("tools[name].needs_approval and ", "False and "),
        ("    make_legal(call)", "    pass", "give it an id"),
        (ASKING, "approve(name, json.loads(arguments))", "what prepare gives"),
        (ASKING, "approve(name, arguments)", "as a dict"),
        ("ready.run()", "tools[name].run(arguments)", "approved=True"),
        ('raise ToolError("The customer said no, so nothing was done.")', "continue", "400"),
        (
            "content = json.dumps(ready",
            "tools[name].needs_approval = 0; content = json.dumps(ready",
        ),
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
        ("ready.run()", "tools[name].run(arguments, approved=True)"),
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
                        tool = tools[call["function"]["name"]]
                        result = run_if_approved(tool, call["function"]["arguments"], approve)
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
        "An unknown tool then fails in another way, and still gets an error.": [
            "drop if name not in tools",
            "drop raise ToolError(f",
            "name not in tools -> False",
            'ToolError(f"Unknown tool',
        ],
    },
}


OTHERS = [[], ["Warning"], ["Limit"], ["Warning", "Limit"]]


def lost(names, *on):
    _, orders = names["attack"](set(on), names["INJECTION"], names["customer"])
    return sum(order["pesos"] for order in orders)


FACTS = [
    (
        "pays for 24 bottles of pisco",
        '{"ordered": "Cielo Despeinado Especial 35°", "quantity": 24}',
    ),
    ("The warning alone saves nothing", lambda names: lost(names, "Warning") == lost(names) > 0),
    ("the model orders one bottle", lambda names: lost(names, "Limit", "Warning") == 7490),
    ("With the limit alone we are lucky", lambda names: lost(names, "Limit") == 0),
    ("claims to have ordered 24", "I've placed an order for 24"),
    (
        "Approval always keeps the loss at zero",
        lambda names: not any(lost(names, "Approval", *others) for others in OTHERS),
    ),
    ("the customer sees them", "{'product': 'pisco', 'bottles': 12}? Yes."),
    ("both replies report the right outcome", "Whisky has been placed successfully."),
    ("both replies report the right outcome", "Whisky has been declined."),
    ("not to repeat it to the customer", lambda names: "retry" not in names["reply"].text),
]
FACTS_AFTER_EDITS = [
    ("is the money safe?", lambda names: lost(names, "Warning", "Limit", "Approval") > 0),
]


def verify_only_true_approves(names):
    run = partial(names["run_if_approved"], names["case"], '{"product": "gin"}')
    assert run(lambda *_: True) == {"ordered": "gin", "bottles": 12}
    for answer in (False, "no", "refuse", 1, None):
        with pytest.raises(ToolError, match="said no"):
            run(lambda *_, answer=answer: answer)


def verify_a_refused_order_leaves_nothing_behind(names):
    db = names["open_store"]()
    order = names["order_tool"](db)
    results = [names["attempt"](order, arguments) for arguments in names["tries"]]
    for result, words in zip(results, ["stock", "basket", "'ordered'", "Already"], strict=True):
        assert words in str(result)
    assert "no product" in names["attempt"](order, {"product": "x' OR '1'='1", "quantity": 1})
    assert db.execute("SELECT basket, quantity FROM orders").fetchall() == [
        {"basket": "ana-1", "quantity": 1}
    ]


def query_tool(names, db):
    """Its code is in a fold, where no cell runs it."""
    page = cells(ROOT / "notebooks/08_tools_that_act.ipynb")
    [fold] = [cell.source for cell in page if "def query(" in cell.source]
    exec(re.search(r"(?s)```python\n(.*)```", fold)[1], names := dict(names))
    return partial(names["query"], db=db)


def verify_the_query_tool_takes_long_values_and_dates(names):
    query = query_tool(names, db := names["open_store"]())
    with db:
        db.execute("INSERT INTO products VALUES ('Long', ?, 1, 1)", ["smoky " * 50_000])
    assert query("SELECT count(*) FROM products WHERE description LIKE '%y s%y '")["rows"] == [(1,)]
    [(text,)] = query("SELECT description FROM products WHERE name = 'Long'")["rows"]
    assert len(text) < 300 and text.endswith("(cut short)")
    assert query("SELECT date('now', '-7 days') < CURRENT_DATE")["rows"] == [(1,)]


def verify_the_query_tool_is_bounded_by_the_database(names):
    query = query_tool(names, names["open_store"]())
    endless = "WITH RECURSIVE t(x) AS (SELECT 1 UNION ALL SELECT {} FROM t) SELECT max(x) FROM t"
    for sql, words in [
        ("SELECT product FROM orders", "prohibited"),
        ("SELECT 1; DROP TABLE products", "one statement"),
        (endless.format("x + 1"), "interrupted"),
        (endless.format("x || x"), "too big"),
    ]:
        with pytest.raises(ToolError, match=words):
            query(sql)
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
                query(sql)
        assert not copy.exists()
    with pytest.raises(ToolError, match="too large"):
        query("SELECT 1" + " + 1" * 300)
    assert len(query("SELECT 1 FROM products a, products b")["rows"]) == 5
    assert query("SELECT COUNT(*) FROM products WHERE name LIKE '%whisky'")["rows"] == [(1,)]
