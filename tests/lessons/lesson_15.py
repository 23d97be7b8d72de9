import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
import openai
import pytest
from lesson_runner import execute, exercises
from support import KEY, ROOT, Loopback, cells, reply
from support import call as wire_call

from helpers.testing import FakeModel, call, http_error

HEAVY = True  # each answer to 15.3 runs three services
PAGE = cells(ROOT / "notebooks/15_ship_it.ipynb")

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
        ('["ticket"], False', '["ticket"], True', "pass on the real service"),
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
    ("Benito gets Ana's address", "Benito is told: You mentioned your address as Calle Los Aromos"),
    ("Benito now learns nothing", lambda names: "Aromos" not in names["load"](2).save()),
    ("Ana is still remembered", "Ana is told: You mentioned your address as Calle Los Aromos"),
    (
        "The first two never reach the model",
        lambda n: [r.status_code for r in n["tries"].values()] == [401, 422, 200],
    ),
    ("finds only Mallory's own orders", lambda n: n["load"](3).messages[-2]["content"] == "[]"),
    ("nothing is placed yet", '"quantity": 2}], "orders": []}'),
    ("Three approvals place one order", lambda names: orders_of_carla(names) == 1),
    (
        "The other two requests get status 409",
        lambda n: [r.status_code for r in [n["stolen"], *n["clicks"]]] == [409, 200, 409],
    ),
    ("invents a total of 12.99 dollars", "Your total is $12.99"),
    ("The call that names user 1 is refused", "'user' was unexpected"),
]
FACTS_AFTER_EDITS = [
    ("How many orders does Carla get?", lambda names: orders_of_carla(names) == 2),
    # This edit is also what records the conversations that `course serve` replays.
    ("Who ends up with an order", lambda n: [len(v["orders"]) for v in n["visits"]] == [1, 0, 0]),
]


def orders_of_carla(names):
    token = names["carla"]["Authorization"].removeprefix("Bearer ")
    hers = "SELECT 1 FROM orders JOIN users ON user = id WHERE token = ?"
    return len(names["db"].execute(hers, [token]).fetchall())


def lager(quantity):
    return call("place_order", product="Faro Torcido Lager", quantity=quantity)


async def waiting_customer(names, *script):
    web = names["start"](FakeModel(script))
    customer = await names["sign_up"](web)
    await names["say"](web, customer, "A lager.")
    return web, customer, (await names["view"](web, customer))["ticket"]


async def verify_the_solution_passes_on_the_lessons_own_service(names):
    [solution] = [one for one in exercises(PAGE) if one.number == "15.3"]
    await execute(f"{solution.solution}\nawait test_decline(start)", dict(names))


async def verify_only_true_and_the_latest_ticket_approve(names):
    web, customer, old = await waiting_customer(names, lager(1), lager(6))
    await names["say"](web, customer, "Make it six.")
    new = (await names["view"](web, customer))["ticket"]
    for ticket, approve, status in [(old, True, 409), (new, "yes", 422), (None, True, 422)]:
        assert (await names["decide"](web, customer, ticket, approve)).status_code == status
    assert (await names["view"](web, customer))["orders"] == []


async def verify_an_order_is_saved_even_if_the_model_then_fails(names):
    web, customer, ticket = await waiting_customer(names, lager(1), http_error(500))
    with pytest.raises(openai.InternalServerError):
        await names["decide"](web, customer, ticket, True)
    seen = await names["view"](web, customer)
    assert (len(seen["orders"]), seen["waiting"], seen["ticket"]) == (1, [], None)


@contextmanager
def running(folder, model):
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "a-model"}
    options = {"cwd": folder, "env": os.environ | env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "service.py"], **options) as process:
        try:
            said = (re.search(r"running on (http://127\S+)", line) for line in process.stderr)
            with httpx2.Client(
                base_url=next(filter(None, said))[1], trust_env=False, timeout=60
            ) as web:
                yield web
        finally:
            process.kill()


def verify_the_marked_cells_run_for_real_and_survive_a_restart(names):
    marked = [cell.source for cell in PAGE if cell.source.startswith("# service.py\n")]
    [ending] = [cell.source for cell in PAGE if "uvicorn.run" in cell.source]
    source = "\n".join([*marked, ending.split("```")[1].removeprefix("python")])
    source = source.replace('":memory:"', '"my_shop.db"').replace("port=8000", "port=0")
    order = {"product": "Faro Torcido Lager", "quantity": 2}
    replies = iter([reply(None, wire_call("place_order", json.dumps(order))), reply("Done.")])
    with tempfile.TemporaryDirectory() as folder, Loopback(lambda _: next(replies)) as model:
        Path(folder, "service.py").write_text(source, "utf-8")
        with running(folder, model) as web:
            ana = {"Authorization": f"Bearer {web.post('/users').json()['token']}"}
            web.post("/messages", json={"text": "Two lagers."}, headers=ana)
        with running(folder, model) as web:
            ticket = web.get("/conversation", headers=ana).json()["ticket"]
            web.post("/decision", json={"ticket": ticket, "approve": True}, headers=ana)
            assert web.get("/conversation", headers=ana).json()["orders"] == [order]
