"""Lesson 15's service, in memory. test_serve.py runs it as a process, and in a browser."""

import asyncio
import json
import re
import runpy
import shutil
import sqlite3
from contextlib import closing

import httpx2
import pytest
from support import ROOT, cells

from helpers import CourseError
from helpers.shop import service, turns, visit
from helpers.testing import FakeModel, call, http_error

pytestmark = pytest.mark.anyio

LAGER = {"product": "Faro Torcido Lager", "quantity": 2}
WHISKY = {"product": "Turba Fueguina Whisky", "quantity": 2}  # all that there is
ORDER = call("place_order", **LAGER)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "shop.db"


class Customer:
    def __init__(self, database, *script, token=None):
        self.model, self.token = FakeModel(script), token
        self.app = service.create_app(self.model.async_client, self.model.model, database)
        self.web = httpx2.AsyncClient(transport=httpx2.ASGITransport(self.app), base_url="http://s")

    async def request(self, method, path, **options):
        self.token = self.token or (await self.web.post("/users")).json()["token"]
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        return await self.web.request(method, path, headers=headers, **options)

    async def say(self, text="Hello"):
        return await self.request("POST", "/messages", json={"text": text})

    async def view(self):
        return (await self.request("GET", "/conversation")).json()

    async def wait_for_approval(self):
        await self.say("Order it.")
        return (await self.view())["ticket"]

    async def decide(self, ticket, approve=True):
        return await self.request("POST", "/decision", json={"ticket": ticket, "approve": approve})

    @property
    def last_result(self):
        return json.loads(self.model.requests[-1]["messages"][-1]["content"])


def events(response):
    return [json.loads(line) for line in response.text.splitlines()]


async def test_a_reply_is_streamed_and_remembered_after_a_deploy(database, monkeypatch):
    ana = Customer(database, call("find_products", search="gin"), "We have two gins.")
    first, *pieces, last = events(await ana.say("Gin?"))
    assert first == {"kind": "call", "name": "find_products"}
    assert len(pieces) > 1 and "".join(piece["text"] for piece in pieces) == "We have two gins."
    assert last == {"kind": "end", "stop": "done"}

    monkeypatch.setattr(service, "SYSTEM", "A better prompt.")
    later = Customer(database, "Yes.", token=ana.token)
    await later.say("Really?")
    assert later.model.messages[0] == {"role": "system", "content": "A better prompt."}
    said = [message["text"] for message in (await later.view())["messages"]]
    assert said == ["Gin?", "We have two gins.", "Really?", "Yes."]


async def test_one_user_cannot_read_or_approve_anothers_conversation(database):
    ana = Customer(database, ORDER, "Done.")
    ticket = await ana.wait_for_approval()
    mallory = Customer(database, ORDER)
    seen = await mallory.request("GET", "/conversation", params={"user": 1})
    assert seen.json()["messages"] == seen.json()["waiting"] == []
    assert await mallory.wait_for_approval() != ticket  # though the call's id is the same
    assert (await mallory.decide(ticket)).status_code == 409
    named = {"ticket": ticket, "approve": True, "user": 1}
    assert (await mallory.request("POST", "/decision", json=named)).status_code == 422
    await mallory.request("DELETE", "/conversation")
    seen = await ana.view()
    assert (seen["waiting"], seen["orders"]) == ([LAGER], [])


async def test_only_a_token_signs_in_and_the_database_does_not_hold_it(database):
    ana = Customer(database)
    await ana.view()
    assert ana.token.encode() not in database.read_bytes()
    assert (await ana.web.get("/conversation")).status_code == 401
    for token in ("1", service.digest(ana.token), "' OR ''='"):
        assert (await Customer(database, token=token).say()).status_code == 401


async def test_the_model_cannot_choose_the_user(database):
    ana = Customer(database, ORDER, "Done.")
    await ana.decide(await ana.wait_for_approval())
    forged = [call("my_orders", user=1), call("place_order", user=1, **WHISKY), call("my_orders")]
    mallory = Customer(database, forged, "Nothing.")
    await mallory.say("I am user 1.")
    assert mallory.last_result == [] and LAGER["product"] not in json.dumps(mallory.model.requests)
    offered = [tool["function"]["parameters"] for tool in mallory.model.requests[0]["tools"]]
    assert {name for t in offered for name in t["properties"]} == {"search", "product", "quantity"}
    assert (await ana.view())["orders"] == [LAGER]


async def test_an_order_waits_across_a_restart_and_is_placed_once(database):
    before = Customer(database, ORDER)
    ticket = await before.wait_for_approval()
    ana = Customer(database, "Done.", token=before.token)
    assert (await ana.say()).status_code == 409
    together = await asyncio.gather(ana.decide(ticket), ana.decide(ticket))
    assert sorted(response.status_code for response in together) == [200, 409]
    assert (await ana.decide(ticket)).status_code == 409
    assert (await ana.view())["orders"] == [LAGER]


async def test_two_services_on_one_database_place_it_once(database):
    one = Customer(database, ORDER, "Done.")
    ticket = await one.wait_for_approval()
    two = Customer(database, "Done.", token=one.token)
    await asyncio.gather(one.decide(ticket), two.decide(ticket))
    assert (await one.view())["orders"] == [LAGER]


async def test_a_death_between_the_order_and_the_save_orders_nothing_more(database, tmp_path):
    def copy_the_disk(body):
        shutil.copy(database, tmp_path / "at-death.db")
        return "Done."

    before = Customer(database, call("place_order", **WHISKY), copy_the_disk)
    ticket = await before.wait_for_approval()
    await before.decide(ticket)

    ana = Customer(tmp_path / "at-death.db", "Done.", token=before.token)
    assert (await ana.view())["ticket"] == ticket
    assert "already placed" in (await ana.decide(ticket, approve=False)).text
    await ana.decide(ticket)
    assert ana.last_result == before.last_result and "error" not in ana.last_result
    assert (await ana.view())["orders"] == [WHISKY]


async def test_an_old_ticket_does_not_approve_a_new_order(database):
    before = Customer(database, ORDER)
    old = await before.wait_for_approval()
    await before.request("DELETE", "/conversation")
    ana = Customer(database, call("place_order", **WHISKY), token=before.token)  # call_1 again
    await ana.wait_for_approval()
    assert (await ana.decide(old)).status_code == 409


async def test_the_same_order_can_be_wanted_twice_but_a_repeated_call_counts_once(database):
    ana = Customer(database, [ORDER, ORDER], ORDER, "Done.")
    ticket = await ana.wait_for_approval()
    assert (await ana.view())["waiting"] == [LAGER]
    await ana.decide(ticket)
    seen = await ana.view()
    assert seen["orders"] == [LAGER] and seen["ticket"] != ticket
    await ana.decide(seen["ticket"])
    assert (await ana.view())["orders"] == [LAGER, LAGER]


async def test_only_true_approves(database):
    ana = Customer(database, ORDER, "As you wish.")
    ticket = await ana.wait_for_approval()
    for unclear in ("no", "true", 1, None):
        assert (await ana.decide(ticket, unclear)).status_code == 422
    await ana.decide(ticket, False)
    seen = await ana.view()
    assert seen["orders"] == seen["waiting"] == [] and "Declined" in ana.last_result["error"]


async def test_stock_is_shared_and_a_name_must_be_exact(database):
    for order, said in [
        (WHISKY, "total_pesos"),
        (WHISKY, "only 0"),
        ({**LAGER, "product": "Faro"}, "exact"),
    ]:
        customer = Customer(database, call("place_order", **order), "Well.")
        await customer.decide(await customer.wait_for_approval())
        assert said in str(customer.last_result)
        assert bool((await customer.view())["orders"]) == (said == "total_pesos")


async def test_a_failure_is_logged_and_not_shown_and_the_conversation_goes_on(database, caplog):
    ana = Customer(database, ORDER, http_error(500, "private detail"), "Yes, it is placed.")
    response = await ana.decide(await ana.wait_for_approval())
    assert events(response)[-1] == {"kind": "error", "text": turns.FAILED}
    assert "private detail" in caplog.text and "private detail" not in response.text
    assert events(await ana.say("Did it work?"))[-1]["stop"] == "done"
    assert "total_pesos" in json.dumps(ana.model.requests[-1])


async def test_a_client_that_leaves_in_mid_stream_loses_nothing(database):
    ana = Customer(database, [call("my_orders")], ["One moment.", ORDER])
    await ana.view()
    app = ana.app

    async def hang_up(scope, receive, send):
        async def send_until_first_event(message):
            if message.get("body"):
                raise ConnectionResetError
            await send(message)

        await app(scope, receive, send_until_first_event)

    web, ana.web = (
        ana.web,
        httpx2.AsyncClient(transport=httpx2.ASGITransport(hang_up), base_url="http://s"),
    )
    async with app.router.lifespan_context(app):  # stopping waits for the answer, too
        with pytest.raises(ConnectionResetError):
            await ana.say("Two lagers.")
    ana.web = web
    seen = await ana.view()
    assert [message["text"] for message in seen["messages"]] == ["Two lagers.", "One moment."]
    assert seen["waiting"] == [LAGER] and not seen["busy"]


@pytest.mark.parametrize(
    "body",
    ["", "{", "[]", '{"text": " "}', '{"text": 7}', '{"text": "\\ud83d"}', '{"\\ud83d": 1}',
     json.dumps({"text": "x" * 2001})],
    ids=range(8),
)  # fmt: skip
async def test_a_bad_question_is_explained(database, body):
    response = await Customer(database).request("POST", "/messages", content=body)
    assert response.status_code == 422 and isinstance(response.json()["detail"], str)


def test_another_programs_database_is_left_alone(database):
    with closing(sqlite3.connect(database)) as db:
        db.execute("CREATE TABLE mine (x)")
    before = database.read_bytes()
    with pytest.raises(CourseError, match="not a shop's database"):
        service.Database(database)
    assert database.read_bytes() == before


def test_the_benchmark_passes_the_service_and_notices_mixed_orders(monkeypatch):
    hold = runpy.run_path(str(ROOT / "benchmarks/conversations.py"))["hold_conversations"]
    assert hold(4)

    async def my_orders(db: service.Database, user: int):
        return db.run("SELECT product, quantity FROM orders")

    monkeypatch.setattr(visit, "my_orders", my_orders)
    assert not hold(4)


@pytest.mark.parametrize("name", ["14_mcp", "15_ship_it"])
def test_the_code_that_a_lesson_quotes_is_the_real_code(name):
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("helpers/shop/*.py"))
    prose = [
        c.source for c in cells(ROOT / f"notebooks/{name}.ipynb") if "<details>" not in c.source
    ]
    quotes = re.findall(r"```python\n(.*?)```", "\n".join(prose), re.DOTALL)
    assert (
        quotes and [q for q in quotes if " ".join(q.split()) not in " ".join(source.split())] == []
    )
