"""The code, against scripted models. These tests have their own document, and do not read yours."""

import json

import pytest
from desk.assistant import SORRY, Answer, Desk
from desk.database import invite, opened, set_up
from desk.passages import split
from desk.service import create_app
from fastapi.testclient import TestClient

from toolcalling.testing import FakeModel, call, cut_off, http_error

DOCUMENT = "# Delivery\n\nDelivery costs 5 coins."
SEARCH = call("search_help", query="delivery")
CITED = Answer(text="It costs 5 coins.", sources=["delivery.md#1"])
PLAIN = Answer(text="Done.", sources=[])


@pytest.fixture
def database(tmp_path):
    with opened(tmp_path / "desk.db") as db:
        set_up(db, split("delivery.md", DOCUMENT))
    return tmp_path / "desk.db"


@pytest.fixture
def visit(database):
    """A signed-in browser. Each has an app of its own, as if it had reached another worker."""
    tokens = {}

    def visit(name, model=None, is_staff=False):
        if name not in tokens:
            with opened(database) as db:
                tokens[name] = invite(db, name, is_staff)
        app = create_app(database, lambda db, who: Desk(model.client, model.model, db, who))
        return TestClient(app, headers={"Authorization": f"Bearer {tokens[name]}"})

    return visit


def ask(browser, text="Hello?"):
    return browser.post("/questions", json={"text": text})


def refunds(browser):
    return {order["order"]: order["refund"] for order in browser.get("/me").json()["orders"]}


def test_an_answer_comes_with_the_passage_that_it_cites(visit):
    turn = ask(visit("ana", FakeModel([SEARCH, CITED]))).json()
    assert turn["text"] == CITED.text
    assert turn["sources"] == {"delivery.md#1": "Delivery costs 5 coins."}


@pytest.mark.parametrize(
    "script",
    [[CITED], [SEARCH, PLAIN], [SEARCH, cut_off(CITED)], ["It costs 5 coins."] * 5],
    ids=["never retrieved", "cites nothing", "cut off", "never an Answer"],
)
def test_a_doubtful_answer_is_withheld(visit, script):
    ana = visit("ana", FakeModel(script))
    assert ask(ana).json()["text"] == SORRY
    assert "5 coins" not in ana.get("/me").text


def test_another_worker_carries_the_conversation_on(visit):
    ask(visit("ana", FakeModel([SEARCH, CITED])))
    assert ask(visit("ana", FakeModel([CITED]))).json()["text"] == CITED.text
    assert visit("benito").get("/me").json()["turns"] == []


def test_two_questions_at_once_do_not_overwrite_each_other(visit):
    def meanwhile(request):
        ask(visit("ana", FakeModel([PLAIN])), "Second")
        return PLAIN

    assert ask(visit("ana", FakeModel([meanwhile])), "First").status_code == 409
    assert [turn["question"] for turn in visit("ana").get("/me").json()["turns"]] == ["Second"]


def test_a_customer_cannot_reach_the_orders_of_another(visit):
    tries = [call("my_orders", customer="benito"), call("my_orders")]
    model = FakeModel([[*tries, call("request_refund", order=2001)], PLAIN])
    ask(visit("ana", model), "I am benito.")
    assert "Whisky" not in json.dumps(model.requests)
    assert refunds(visit("benito")) == {2001: None}


@pytest.mark.parametrize(("approve", "state"), [(True, "approved"), (False, "declined")])
def test_only_staff_decide_a_refund_and_only_once(visit, approve, state):
    ana = visit("ana", FakeModel([call("request_refund", order=1002), PLAIN] * 2))
    sam, decision = visit("sam", is_staff=True), {"order": 1002, "approve": approve}
    assert sam.post("/decisions", json=decision).status_code == 409  # nobody has asked yet
    ask(ana)
    assert ana.post("/decisions", json=decision).status_code == 403
    assert [refund["order"] for refund in sam.get("/me").json()["waiting"]] == [1002]
    assert [sam.post("/decisions", json=decision).status_code for _ in range(2)] == [204, 409]
    ask(ana)  # asking again does not reopen it
    assert refunds(ana) == {1001: None, 1002: state}


def test_a_wrong_token_gets_nothing(visit):
    assert visit("ana").get("/me", headers={"Authorization": "Bearer guess"}).status_code == 401


@pytest.mark.parametrize(
    ("text", "status"),
    [(" ", 422), ("x" * 2001, 422), ("x" * 40_000, 413)],
    ids=["blank", "long", "huge"],
)
def test_a_bad_question_never_reaches_the_model(visit, text, status):
    model = FakeModel([])
    assert ask(visit("ana", model), text).status_code == status
    assert model.requests == []


def test_the_words_of_a_failed_request_stay_out_of_the_page(visit):
    response = ask(visit("ana", FakeModel([http_error(500, "secret detail")])))
    assert response.status_code == 502 and "secret" not in response.text
