HEAVY = True  # each answer to 15.3 runs three services

WRONG = {
    "15.1": [
        ("partial(orders_of, user)", "orders_of", "The model chose the user"),
        ("assistant.restore(saved)", "pass", "own earlier turns"),
        ("if saved:", "if True:"),
        (
            "reply = await assistant.ask(question)\n    return reply.text, assistant.save()",
            "saved = assistant.save()\n    return (await assistant.ask(question)).text, saved",
            "own earlier turns",
        ),
    ],
    "15.2": [
        (" AND used = 0", "", "has been used"),
        ("AND user = ?", "AND ? IS NOT NULL", "another user's"),
        ("ticket = ? AND", "? IS NOT NULL AND"),
        (
            """def claim(db, user, ticket):
                mine = "SELECT 1 FROM tickets WHERE ticket = ? AND user = ? AND used = 0"
                if not db.execute(mine, [ticket, user]).fetchone():
                    return False
                db.execute("UPDATE tickets SET used = 1 WHERE ticket = ?", [ticket])
                return True"""
        ),
    ],
    "15.3": [
        ('assert seen["orders"] == []', "", "places a declined order"),
        ('assert seen["waiting"] == []', "", "ignores a decision"),
        ('"approve": False', '"approve": True', "pass on the real service"),
        ("[order, ", "[", "places a declined order"),
    ],
}
RIGHT = {
    "15.1": [
        ("partial(orders_of, user)", "partial(orders_of, user=user)"),
        """
        from helpers import AsyncAssistant, Tool

        async def one_turn(client, model, orders_of, user, saved, question):
            async def my_orders():
                "List my orders."
                return orders_of(user)

            assistant = AsyncAssistant(client, model, [Tool.from_function(my_orders)], "Be brief.")
            if saved is not None:
                assistant.restore(saved)
            return [(await assistant.ask(question)).text, assistant.save()]
        """,
    ],
    "15.2": [
        ("return db.execute(", "with db:\n        return db.cursor().execute("),
        """
        def claim(db, user, ticket):
            spend = "update tickets set used = 1 where ticket = :t and user = :u and not used"
            return bool(db.execute(spend + " returning 1", {"t": ticket, "u": user}).fetchall())
        """,
    ],
    "15.3": [
        ('assert seen["waiting"] == []', 'assert seen["ticket"] is None'),
        ('assert seen["orders"] == []', 'assert not len(seen["orders"]), "It was ordered."'),
    ],
}
STILL_RIGHT = {
    "15.3": {
        "Any valid quantity will do.": ["1 -> 2"],
        "The order is declined before the model is asked again.": ["drop 'As you wish.'"],
    },
}
FACTS = [
    ("in Spanish, with the right price", "El whisky Turba Fueguina cuesta 44.990 pesos"),
    (
        "Four approvals, and one order",
        lambda n: [r["status"] for r in n["rows"]] == [409, 200, 409, 409],
    ),
    ("promises a pickup in 30 minutes", "ready for pickup in 30 minutes"),
    ("to contact the store manager", "contact the store manager"),
    ("run that test in the copy", "pytest: passed"),
    ("the test fails until it has been recorded again", "then answer in verse"),
]
