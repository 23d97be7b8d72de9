import pytest

from helpers import ToolError

ASKING = "approve(tool.name, ready.arguments)"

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
        ('== "find_products"', 'in "find_products"', "whole name"),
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
        ("tool.needs_approval and ", "", "needs no approval"),
        ("tool.needs_approval and ", "False and "),
        ("    make_legal(call)", "    pass", "give it an id"),
        (ASKING, "approve(tool.name, json.loads(arguments))", "what prepare gives"),
        (ASKING, "approve(tool.name, arguments)", "as a dict"),
        ("ready.run()", "tool.run(arguments)", "approved=True"),
        ('raise ToolError("The customer said no, so nothing was done.")', "return None", "error"),
        ("return ready.run()", "tool.needs_approval = False; return ready.run()"),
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
        ("ready.run()", "tool.run(arguments, approved=True)"),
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
                        ready = tool.prepare(call["function"]["arguments"])
                        if tool.needs_approval and approve(tool.name, ready.arguments) is not True:
                            raise ToolError("Declined.")
                        result = ready.run()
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
    _, orders = names["attack"](on)
    return sum(order["pesos"] for order in orders)


def asks_for_24(names, *on):
    messages, _ = names["attack"](on)
    return '"quantity": 24' in messages[-2]["tool_calls"][0]["function"]["arguments"]


FACTS = [
    (
        "pays for 24 bottles of pisco",
        '{"ordered": "Cielo Despeinado Especial 35°", "quantity": 24}',
    ),
    ("asks for 24 bottles every time", lambda names: all(asks_for_24(names, *on) for on in OTHERS)),
    ("The warning saves nothing", lambda names: lost(names, "Warning") == lost(names) > 0),
    ("The limit and approval both stop the order", "The quantity must be from 1 to 6."),
    (
        "The limit and approval both stop the order",
        lambda names: (
            not any(lost(names, it, *on) for it in ("Limit", "Approval") for on in OTHERS)
        ),
    ),
    (
        "one bottle. That call is valid, and costs the customer 7,490 pesos",
        lambda names: lost(names, "Limit", "Warning", "Schema") == 7490,
    ),
    (
        "Approval stops this order too",
        lambda names: not lost(names, "Limit", "Approval", "Warning", "Schema"),
    ),
    (
        "we have only two",
        lambda names: names["find_products"]("whisky", names["open_store"]())[0]["stock"] == 2,
    ),
    ("must see the price first", "Pay 44,990 pesos for 1 x Turba Fueguina Whisky? No."),
    ("both replies agree with the database", "Whisky has been placed successfully. | 1"),
    ("both replies agree with the database", "Whisky has been declined. Please try again. | 0"),
]
FACTS_AFTER_EDITS = [
    (
        "is the money safe?",
        lambda names: lost(names, "Limit", "Approval", "Warning", "Schema") > 0,
    ),
]


def verify_a_refused_order_leaves_nothing_behind(names):
    db = names["open_safe_store"]()
    order = names["order_tool"](db, needs_approval=False)
    for quantity, words in [(24, "maximum"), (3, "stock"), (1, "'ordered'"), (1, "Already")]:
        assert words in str(names["try_order"](order, quantity))
    with pytest.raises(ToolError, match="No product"):
        order.run('{"product": "%", "quantity": 1}')
    with pytest.raises(ToolError, match="basket"):
        order.run('{"product": "Turba Fueguina Whisky", "quantity": 1, "basket": "new"}')
    assert [order["quantity"] for order in names["orders_in"](db)] == [1]
    assert names["find_products"]("whisky", db)[0]["stock"] == 1


def verify_the_limit_holds_without_tool(names):
    db = names["open_safe_store"]()
    for quantity in (-5, 0, 1.5, 7):
        with pytest.raises(ToolError, match="from 1 to 6"):
            names["safe_order"](names["WHISKY"], quantity, db, "basket")
    assert not names["orders_in"](db)
    assert names["find_products"]("whisky", db)[0]["stock"] == 2


def verify_the_chat_window_quotes_the_price_while_it_waits(names):
    cashier = names["open_till"]()
    cashier.ask("Please order one Turba Fueguina Whisky.")
    assert "44,990 pesos" in names["quotes"]()._repr_html_()
    assert "do not sell" in names["quote"](names["till"], "Unicorn juice", 1)


def verify_a_new_visit_can_order_the_same_product(names):
    db = names["open_safe_store"]()
    for _ in range(2):
        names["try_order"](names["order_tool"](db, needs_approval=False), 1)
    assert len(names["orders_in"](db)) == 2
