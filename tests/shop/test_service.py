"""The finished shop, in memory. test_serve.py runs it as a process, and in a browser."""

import asyncio
import json
import runpy
import shutil
import sqlite3
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2
import pytest
from support.course import ROOT

from helpers import CourseError, ToolError
from helpers.shop import service, tools, turns, visit
from helpers.shop.visit import Visit
from helpers.teaching.pytest_runs import run_pytest
from helpers.testing import FakeModel, call, http_error

pytestmark = pytest.mark.anyio

LAGER = {"product": "Faro Torcido Lager", "quantity": 2}
WHISKY = {"product": "Turba Fueguina Whisky", "quantity": 2}  # all that there is
ORDER = call("place_order", **LAGER)
PRICED = "2 × Faro Torcido Lager, for 2,580 pesos"
SEARCH = call("find_products", search="gin")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "shop.db"


class Customer:
    def __init__(self, database, *script, token=None):
        self.database, self.model, self.token = database, FakeModel(script), token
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

    async def log(self, *kinds):
        return [entry["text"] for entry in (await self.view())["log"] if entry["kind"] in kinds]

    @property
    def last_result(self):
        return json.loads(self.model.requests[-1]["messages"][-1]["content"])


def events(response):
    return [json.loads(line) for line in response.text.splitlines()]


async def test_a_reply_is_streamed_and_remembered_after_a_deploy(database, monkeypatch):
    ana = Customer(database, call("find_products", search="gin"), "We have two gins.")
    first, *pieces, last = events(await ana.say("Gin?"))
    assert first == {"kind": "call", "name": "find_products"}
    assert len(pieces) > 1
    assert "".join(piece["text"] for piece in pieces) == "We have two gins."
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
    assert mallory.last_result == []
    assert LAGER["product"] not in json.dumps(mallory.model.requests)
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
    together = await asyncio.gather(one.decide(ticket), two.decide(ticket, approve=False))
    assert [response.status_code for response in together] == [200, 409]
    assert (await two.view())["orders"] == [LAGER]


async def test_a_rival_who_comes_between_any_two_statements_cannot_oversell(tmp_path):
    class Contested(service.Database):
        statements = 0

        def run(self, statement, *values):
            self.statements += 1
            if self.statements == moment and not super().run("SELECT 1 FROM orders"):
                super().run("INSERT INTO orders VALUES (2, 'rival', ?, ?)", *WHISKY.values())
            return super().run(statement, *values)

    for moment in (1, 2, 3):
        db = Contested(tmp_path / f"{moment}.db")
        with suppress(ToolError):
            await tools.Checkout(db, 1, "mine").place_order(**WHISKY)
        assert db.run("SELECT sum(quantity) AS sold FROM orders") == [{"sold": 2}]


async def test_a_death_between_the_order_and_the_save_orders_nothing_more(database, monkeypatch):
    before = Customer(database, call("place_order", **WHISKY), "Done.")
    ticket = await before.wait_for_approval()
    with monkeypatch.context() as dying:
        dying.setattr(visit.Visit, "_save", lambda self: None)
        await before.decide(ticket)

    ana = Customer(database, "Done.", token=before.token)
    assert (await ana.view())["ticket"] == ticket
    assert "already placed" in (await ana.decide(ticket, approve=False)).text
    await ana.decide(ticket)
    assert ana.last_result == before.last_result
    assert "error" not in ana.last_result
    assert (await ana.view())["orders"] == [WHISKY]


async def test_a_price_that_was_not_shown_is_not_charged(database, course):
    ana = Customer(database, ORDER, "Done.")
    ticket = await ana.wait_for_approval()
    file = course / "data/liquors.json"
    file.write_text(json.dumps([one | {"price": 9999} for one in json.loads(file.read_bytes())]))

    assert (await ana.decide(ticket)).status_code == 409
    assert (await ana.decide(ticket.partition(".")[0])).status_code == 409
    seen = await ana.view()
    assert (seen["orders"], seen["bill"]) == ([], ["2 × Faro Torcido Lager, for 19,998 pesos"])
    await ana.decide(seen["ticket"])
    assert ana.last_result["total_pesos"] == 19998


async def test_a_price_that_changes_during_the_approval_is_not_charged(
    database, course, monkeypatch
):
    ana = Customer(database, ORDER, "Done.")
    ticket = await ana.wait_for_approval()
    file, decide = course / "data/liquors.json", Visit.decide

    def after_a_price_rise(visit, approve):  # the ticket has been checked, and nothing has run
        products = json.loads(file.read_bytes())
        file.write_text(json.dumps([one | {"price": 9999} for one in products]))
        return decide(visit, approve)

    monkeypatch.setattr(Visit, "decide", after_a_price_rise)
    await ana.decide(ticket)
    assert ana.last_result["total_pesos"] == 2580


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
    seen = await ana.view()
    assert (seen["waiting"], seen["bill"]) == ([LAGER], [PRICED])
    await ana.decide(ticket)
    first, second = ana.model.requests[-1]["messages"][-2:]
    assert "total_pesos" in first["content"]
    assert "placed once" in second["content"]
    seen = await ana.view()
    assert seen["orders"] == [LAGER]
    assert seen["ticket"] != ticket
    await ana.decide(seen["ticket"])
    assert (await ana.view())["orders"] == [LAGER, LAGER]


async def test_only_true_approves(database):
    ana = Customer(database, ORDER, "As you wish.")
    ticket = await ana.wait_for_approval()
    for unclear in ("no", "true", 1, None):
        assert (await ana.decide(ticket, unclear)).status_code == 422
    await ana.decide(ticket, False)
    seen = await ana.view()
    assert seen["orders"] == seen["waiting"] == []
    assert "Declined" in ana.last_result["error"]


async def test_nobody_is_asked_about_an_order_that_cannot_be_placed(database):
    for order, said in [
        (WHISKY, "total_pesos"),
        (WHISKY, "only 0"),
        ({**LAGER, "product": "Faro"}, "exact"),
    ]:
        customer = Customer(database, call("place_order", **order), "Well.")
        ticket = await customer.wait_for_approval()
        assert bool(ticket) == (said == "total_pesos")
        if ticket:
            await customer.decide(ticket)
        assert said in str(customer.last_result)
        assert bool((await customer.view())["orders"]) == (said == "total_pesos")


async def test_a_failure_is_logged_and_not_shown_and_the_conversation_goes_on(database, caplog):
    ana = Customer(database, ORDER, http_error(500, "private detail"), "Yes, it is placed.")
    response = await ana.decide(await ana.wait_for_approval())
    assert events(response)[-1] == {"kind": "error", "text": turns.FAILED}
    assert "private detail" in caplog.text
    assert "private detail" not in response.text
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
    assert seen["waiting"] == [LAGER]
    assert not seen["busy"]


@pytest.mark.parametrize(
    "body",
    ["", "{", "[]", '{"text": " "}', '{"text": 7}', '{"text": "\\ud83d"}', '{"\\ud83d": 1}',
     json.dumps({"text": "x" * 2001})],
    ids=range(8),
)  # fmt: skip
async def test_a_bad_question_is_explained(database, body):
    response = await Customer(database).request("POST", "/messages", content=body)
    assert response.status_code == 422
    assert isinstance(response.json()["detail"], str)


def sight_of(customer, seen):
    """A step that looks at the stored conversation while the model has not answered yet."""

    def step(body):
        other = Customer(customer.database, token=customer.token)  # as another process would
        with ThreadPoolExecutor() as thread:
            seen.update(thread.submit(asyncio.run, other.view()).result())
        return http_error(500)

    return step


async def test_an_outcome_is_told_and_stored_before_the_model_speaks(database):
    seen, before = {}, Customer(database, ORDER)
    ticket = await before.wait_for_approval()
    ana = Customer(database, sight_of(before, seen), token=before.token)
    placed = {"kind": "placed", "text": f"Ordered: {PRICED}."}
    assert placed in events(await ana.decide(ticket))
    assert seen["busy"]
    assert seen["log"][-1] == placed
    assert seen["waiting"] == []


async def test_the_shop_says_that_an_order_failed_though_the_model_says_placed(database):
    ana, bo = (Customer(database, call("place_order", **WHISKY), "Placed!") for _ in "12")
    tickets = [await customer.wait_for_approval() for customer in (ana, bo)]
    await ana.decide(tickets[0])
    await bo.decide(tickets[1])
    assert await bo.log("placed", "unplaced") == [
        "Nothing was ordered: Turba Fueguina Whisky has only 0 in stock."
    ]
    too_many = Customer(database, call("place_order", **{**LAGER, "quantity": 7}), "Placed!")
    await too_many.say()
    assert "not confirmed" in (await too_many.log("unplaced"))[0]


async def test_a_question_is_kept_while_the_model_hangs_and_after_it_fails(database):
    seen, before = {}, Customer(database)
    await before.view()
    ana = Customer(database, sight_of(before, seen), "Yes.", token=before.token)
    await ana.say("Gin?")
    assert seen["busy"]
    assert seen["unanswered"] == (await ana.view())["unanswered"] == "Gin?"
    await ana.say("Gin?")
    assert await ana.log("user") == ["Gin?"]
    assert (await ana.view())["unanswered"] is None


async def test_a_question_sent_again_after_a_failed_search_is_stored_once(database):
    ana = Customer(database, SEARCH, http_error(500), "Two gins.")
    await ana.say("Gin?")
    seen = await ana.view()
    assert (seen["unanswered"], seen["unfinished"]) == (None, "Gin?")
    await ana.say("Gin?")
    assert await ana.log("user", "assistant") == ["Gin?", "Two gins."]


@pytest.mark.parametrize("searches", [False, True])
async def test_a_full_context_costs_the_oldest_turns_and_no_answer(database, searches):
    def small_model(body):
        said = [m["content"] for m in body["messages"] if m["role"] == "user"]
        if searches and body["messages"][-1]["role"] == "user":
            return call("my_orders")
        full = http_error(400, "This model's maximum context length is 4 tokens.")
        return full if len("".join(said)) > 4 else "Yes."

    ana = Customer(database, *[small_model] * 40)
    told = [events(await ana.say(text)) for text in "abcde"]
    assert all(turn[-1] == {"kind": "end", "stop": "done"} for turn in told)
    assert {"kind": "note", "text": visit.FORGOT} in told[-1]
    kept = await ana.log("user")
    assert kept == (["d", "e"] if searches else ["c", "d", "e"])
    assert events(await ana.say("too long"))[-1]["text"] == turns.TOO_LONG
    assert searches or await ana.log("user") == kept
    assert events(await ana.say("f"))[-1]["stop"] == "done"


@pytest.mark.parametrize(
    "names, asked, said",
    [
        ([*(f"Corona {n}" for n in range(16)), "Corona"], "Corona", "1 × Corona, for 16 pesos"),
        (["Corona", "Corona"], "Corona", "several products have that name"),
        ([unicodedata.normalize("NFD", "Viña")], "Viña", "for 0 pesos"),
        (["Viña"], unicodedata.normalize("NFD", "Viña"), "1 × Viña"),
    ],
)
async def test_an_order_finds_the_one_product_of_its_name(course, database, names, asked, said):
    product = {"description": "", "category": "Beer", "stock": 1}
    catalogue = [{"name": name, "price": n, **product} for n, name in enumerate(names)]
    (course / "data/liquors.json").write_text(json.dumps(catalogue))
    found = await tools.find_products(service.Database(database), asked)
    assert found[0]["name"] == names[-1]
    ana = Customer(database, call("place_order", product=asked, quantity=1), "Well.")
    if ticket := await ana.wait_for_approval():
        await ana.decide(ticket)
    assert said in (await ana.log("placed", "unplaced"))[0]


@pytest.mark.parametrize("headers", [{}, {"content-length": "100000000"}])
async def test_a_huge_body_is_refused_before_it_is_read(database, headers):
    async def body():
        for _ in range(10_000):
            read.append(1)
            yield b" " * 10_000

    read = []
    response = await Customer(database).web.post("/messages", content=body(), headers=headers)
    assert response.status_code == 413
    assert len(read) < 5
    longest = json.dumps({"text": "🍺" * 2000})
    assert (await Customer(database, "Hi").request("POST", "/messages", content=longest)).is_success


@pytest.mark.parametrize("host, status", [("localhost:8000", 200), ("other.example", 400)])
async def test_only_its_own_names_are_served(database, host, status):
    response = await Customer(database).web.post("/users", headers={"host": host})
    assert response.status_code == status


async def test_a_lost_database_is_explained_and_not_replaced(database, caplog):
    ana = Customer(database)
    await ana.view()
    database.unlink()
    assert (await ana.say()).json() == {"detail": service.OUT_OF_ORDER}
    assert "is gone" in caplog.text
    assert not database.exists()


async def test_the_database_of_release_1_1_opens_whole(database):
    with closing(sqlite3.connect(database)) as db:
        db.executescript((ROOT / "tests/shop/shop_format_1.sql").read_text("utf-8"))
    ana, whisky = Customer(database, "Done.", token="ana"), {**WHISKY, "quantity": 1}
    assert await ana.log("user", "assistant") == ["One whisky.", "It is ordered.", "Two lagers."]
    assert (await ana.view())["bill"] == [PRICED]
    assert (ticket := (await ana.view())["ticket"]).startswith("second-ticket.")
    await ana.decide(ticket)
    assert (await ana.view())["orders"] == [whisky, LAGER]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_the_database_is_private_even_if_it_was_not(database):
    for _ in ("new", "readable by all"):
        service.Database(database)
        assert database.stat().st_mode & 0o777 == 0o600
        database.chmod(0o644)


def test_a_database_in_memory_is_refused():
    with pytest.raises(CourseError, match="has to be a file"):
        service.Database(":memory:")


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


def test_the_shops_own_tests_pass_in_a_copy(tmp_path):
    shutil.copytree(ROOT / "helpers/shop", tmp_path / "my_shop")
    assert run_pytest(tmp_path / "my_shop").text == "pytest: passed"
