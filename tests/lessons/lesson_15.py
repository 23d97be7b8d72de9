import ast
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx2
from support.chat_wire import KEY, reply
from support.chat_wire import call as wire_call
from support.course import ROOT, cells
from support.lesson_runner import execute, exercises
from support.loopback import Loopback

from helpers.liquor import products_named
from helpers.testing import FakeModel, call, http_error

HEAVY = True  # each answer to 15.3 runs three services
PAGE = cells(ROOT / "notebooks/15_ship_it.ipynb")
RECEIPT = '{"ordered": "Faro Torcido Lager", "quantity": 2, "total_pesos": 2580}'
LAGERS = {"product": "Faro Torcido Lager", "quantity": 2}
STATUSES = [200, 401, 409, 200]  # the order, then no key, Mallory and Elena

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
        (
            'await say(web, customer, "One lager.")\n'
            '    await decide(web, customer, (await view(web, customer))["ticket"], False)',
            'asked = (await say(web, customer, "One lager.")).json()\n'
            '    assert asked["to_pay"] == 1290\n'
            '    told = (await decide(web, customer, asked["ticket"], False)).json()\n'
            '    assert (told["text"], told["orders"]) == ("As you wish.", [])',
        ),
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
    ("Benito now learns nothing", lambda n: "Aromos" not in n["load"](n["lesson"], 2).save()),
    ("Ana is still remembered", "Ana is told: You mentioned your address as Calle Los Aromos"),
    ("The first message is lost", lambda n: said(n, n["hasty"] - 1, "user") == [n["ASK"]]),
    ("Both turns are kept", lambda n: said(n, n["hasty"], "user") == [n["TELL"], n["ASK"]]),
    ("the second answer uses the first", lambda n: "Aromos" in said(n, n["hasty"], "assistant")[1]),
    ("mistakes Ana's address for the shop's", "We're located at Calle Los Aromos 12"),
    ("only a placeholder", lambda n: "waiting" in n["today"].messages[-1]["content"]),
    ("The real result replaces it", lambda n: n["tomorrow"].messages[-2]["content"] == RECEIPT),
    ("He pays twice, at a price that he never saw", "| 19998\nFaro Torcido Lager | 2 | 19998"),
    ("A page shows `waiting` and `to_pay`", '"to_pay": 2580'),
    ("One order is placed", lambda names: len(names["first"]["orders"]) == 1),
    ("so a second click does nothing", "Second click: 409: No order of yours"),
    ("at the price that she saw", lambda n: n["first"]["orders"][0]["pesos"] == 2580),
    ("the model never sees it", "The model can set: {}"),
    ("Only Elena's", lambda n: [r.status_code for r in n["responses"].values()] == STATUSES),
    ("The call that names Ana is refused", "'user' was unexpected"),
]
FACTS_AFTER_EDITS = [
    ("why is a message lost?", lambda n: said(n, n["hasty"], "user") == [n["ASK"]]),
    # This edit is also what records the conversations that `course serve` replays.
    ("Who ends up with an order", lambda n: [len(v["orders"]) for v in n["visits"]] == [1, 0, 0]),
]


def said(names, user, role):
    messages = names["load"](names["lesson"], user).messages
    return [one["content"] for one in messages if one["role"] == role]


def id_of(names, customer):
    key = names["hashed"](customer["Authorization"])
    return names["db"].execute("SELECT id FROM users WHERE key_hash = ?", [key]).fetchone()[0]


def slow(model):
    """Like a live model, it lets other requests run while it writes."""

    async def wait(request):
        await asyncio.sleep(0.01)

    model.async_client._client.event_hooks["request"].append(wait)
    return model


def lager(quantity):
    return call("place_order", product="Faro Torcido Lager", quantity=quantity)


async def waiting_customer(names, *script):
    web = names["start"](slow(FakeModel(script)))
    customer = await names["sign_up"](web)
    await names["say"](web, customer, "A lager.")
    return web, customer, (await names["view"](web, customer))["ticket"]


async def verify_the_solution_passes_on_the_lessons_own_service(names):
    [solution] = [one for one in exercises(PAGE) if one.number == "15.3"]
    await execute(f"{solution.solution}\nawait test_decline(start)", dict(names))


async def verify_two_messages_at_once_are_both_kept(names):
    web = names["start"](slow(FakeModel(["One.", "Two."])))
    customer = await names["sign_up"](web)
    await asyncio.gather(*(names["say"](web, customer, text) for text in "AB"))
    assert said(names, id_of(names, customer), "user") == ["A", "B"]


async def verify_a_message_during_the_payment_waits_for_it(names):
    heard = []

    def agrees(request):
        heard.append(json.dumps(request))
        return "Very well."

    web, customer, ticket = await waiting_customer(names, lager(1), agrees, agrees)
    *_, seen = await asyncio.gather(
        names["decide"](web, customer, ticket, True),
        names["say"](web, customer, "Thanks."),
        names["view"](web, customer),
    )
    assert "Declined" not in "".join(heard), "the model was told that a paid order was declined"
    user = id_of(names, customer)
    assert ["ordered" in json.loads(result) for result in said(names, user, "tool")] == [True]
    assert said(names, user, "user") == ["A lager.", "Thanks."]
    assert (len(seen["orders"]), seen["waiting"]) == (1, [])


async def verify_a_waiting_order_is_priced_and_outlasts_a_message(names):
    web = names["start"](FakeModel([lager(2), "Ordered."]))
    customer = await names["sign_up"](web)
    asked = (await names["say"](web, customer, "Two lagers.")).json()
    assert asked["waiting"] == [{"product": "Faro Torcido Lager", "quantity": 2}]
    assert asked["to_pay"] == 2580
    assert (await names["say"](web, customer, "Hello?")).status_code == 409
    await names["decide"](web, customer, asked["ticket"], True)
    assert len((await names["view"](web, customer))["orders"]) == 1


async def verify_the_price_that_was_shown_is_the_price_that_is_charged(names):
    web, customer, ticket = await waiting_customer(names, lager(1), lager(2), "Done.")
    with patch.dict(names["PRICES"], {"Faro Torcido Lager": 9999}):
        assert (await names["view"](web, customer))["to_pay"] == 1290
        again = (await names["decide"](web, customer, ticket, True)).json()
    assert again["to_pay"] == 19998  # a new order is offered at the new price
    await names["decide"](web, customer, again["ticket"], True)
    results = said(names, id_of(names, customer), "tool")
    assert [json.loads(one)["total_pesos"] for one in results] == [1290, 19998]


async def verify_a_busy_customer_holds_up_nobody_else(names):
    web = names["start"](FakeModel(["Hello."]))
    busy, other = await names["sign_up"](web), await names["sign_up"](web)
    async with names["locks"][id_of(names, busy)], asyncio.timeout(30):
        assert (await names["say"](web, other, "Hello.")).status_code == 200


async def verify_nobody_is_asked_to_approve_an_unknown_product(names):
    web = names["start"](FakeModel([call("place_order", product="Lager", quantity=1), ""]))
    customer = await names["sign_up"](web)
    told = (await names["say"](web, customer, "A lager.")).json()
    assert (told["ticket"], told["waiting"], told["orders"]) == (None, [], [])
    assert "Faro Torcido Lager" in said(names, id_of(names, customer), "tool")[0]


async def verify_bad_requests_are_refused(names):
    web = names["start"](FakeModel([]))
    customer = await names["sign_up"](web)
    for text in ["", "x" * 2001, None]:
        assert (await names["say"](web, customer, text)).status_code == 422
    for stranger in [{}, {"Authorization": "Bearer 1"}]:
        assert (await names["say"](web, stranger, "Hello.")).status_code == 401


def verify_the_prices_are_the_catalogues(names):
    assert names["PRICES"] == {name: products_named(name)[0]["price"] for name in names["PRICES"]}


async def verify_only_true_and_the_latest_ticket_approve(names):
    web, customer, old = await waiting_customer(names, lager(1), lager(6))
    await names["decide"](web, customer, old, False)  # and the model asks for six instead
    new = (await names["view"](web, customer))["ticket"]
    for ticket, approve, status in [(old, True, 409), (new, "yes", 422), (None, True, 422)]:
        assert (await names["decide"](web, customer, ticket, approve)).status_code == status
    assert (await names["view"](web, customer))["orders"] == []


async def verify_an_order_is_saved_and_reported_even_if_the_model_then_fails(names):
    web, customer, ticket = await waiting_customer(names, lager(1), http_error(500))
    seen = (await names["decide"](web, customer, ticket, True)).json()
    assert "ordered" in said(names, id_of(names, customer), "tool")[0]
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


def service_file():
    [fold] = [cell.source for cell in PAGE if "<summary>service.py" in cell.source]
    return fold.split("```")[1].removeprefix("python")


def verify_the_file_is_made_of_the_cells(names):
    def statements(source):
        body = ast.parse(source).body
        return [ast.unparse(s) for s in body if not isinstance(s, ast.Import | ast.ImportFrom)]

    taught = statements("\n".join(cell.source for cell in PAGE if cell.cell_type == "code"))
    in_file = statements(service_file().replace('"my_shop.db"', '":memory:"'))
    assert [one.split()[0] for one in in_file if one not in taught] == ["if"]


def approved_after_a_restart(edit=lambda source: source):
    """Order on one run of service.py, and approve on the next. Returns what the customer sees."""
    source = service_file().replace("port=8000", "port=0")
    replies = iter([reply(None, wire_call("place_order", json.dumps(LAGERS))), reply("Done.")])
    with tempfile.TemporaryDirectory() as folder, Loopback(lambda _: next(replies)) as model:
        Path(folder, "service.py").write_text(source, "utf-8")
        with running(folder, model) as web:
            ana = {"Authorization": f"Bearer {web.post('/users').json()['token']}"}
            web.post("/messages", json={"text": "Two lagers."}, headers=ana)
        Path(folder, "service.py").write_text(edit(source), "utf-8")
        with running(folder, model) as web:
            ticket = web.get("/conversation", headers=ana).json()["ticket"]
            decision = {"ticket": ticket, "approve": True}
            assert web.post("/decision", json=decision, headers=ana).status_code == 200
            return web.get("/conversation", headers=ana).json()


def verify_the_file_runs_for_real_and_survives_a_restart(names):
    assert approved_after_a_restart()["orders"] == [LAGERS | {"pesos": 2580}]


def verify_a_product_withdrawn_while_it_waits_is_not_charged(names):
    seen = approved_after_a_restart(lambda source: source.replace("Faro Torcido", "Other"))
    assert (seen["orders"], seen["waiting"]) == ([], [])
