"""What must hold for any action. These tests try the `example` in desk/action.py."""

import json

import pytest
from desk.action import ACTION
from desk.answers import Answer

from toolcalling.testing import FakeModel, call, cut_off

pytestmark = pytest.mark.skipif(not ACTION.purpose, reason="this desk has no action")

CUSTOMER, TOOL, ARGUMENTS = ACTION.example or ("", "", {})
TO_ACT = Answer(quote="", text="", kind="action")
BOAST = "It has all been approved."


def ask(visit, *calls, who=CUSTOMER):
    """The model asks for the tools, makes these calls, and then boasts."""
    model = FakeModel([TO_ACT, *(calls or [call(TOOL, **ARGUMENTS)]), *[BOAST] * 9])
    return visit(who, model).post("/questions", json={"text": "Do it."}).json()


def confirm(visit, turn, yes=True, who=CUSTOMER):
    return visit(who).post("/confirmations", json={"turn": turn["id"], "confirm": yes})


def waiting(visit):
    return [one["number"] for one in visit("sam", is_staff=True).get("/me").json()["waiting"]]


def test_nothing_is_filed_until_the_customer_confirms_it(visit):
    turn = ask(visit)
    assert waiting(visit) == []
    assert confirm(visit, turn, who="someone else").status_code == 409
    assert [confirm(visit, turn).status_code for _ in range(2)] == [200, 409]
    assert len(waiting(visit)) == 1


def test_what_was_cancelled_or_left_behind_cannot_be_confirmed(visit):
    left, cancelled = ask(visit), ask(visit)
    assert confirm(visit, left).status_code == 409
    assert confirm(visit, cancelled, yes=False).status_code == 200
    assert confirm(visit, cancelled).status_code == 409
    assert waiting(visit) == []


def test_the_same_request_twice_is_one_request(visit):
    confirm(visit, ask(visit, [call(TOOL, **ARGUMENTS)] * 2))
    confirm(visit, ask(visit))
    assert len(waiting(visit)) == 1


@pytest.mark.parametrize(
    "attempt",
    [cut_off(call(TOOL, **ARGUMENTS)), call(TOOL, no_such_argument=1), BOAST],
    ids=["cut off", "invalid", "no call"],
)
def test_the_model_cannot_claim_what_was_not_done(visit, attempt):
    turn = ask(visit, attempt)
    assert "Nothing was filed" in turn["text"]
    assert BOAST not in json.dumps(turn)
    assert confirm(visit, turn).status_code == 409


@pytest.mark.parametrize(("approve", "state"), [(True, "approved"), (False, "declined")])
def test_only_staff_decide_and_only_once(visit, approve, state):
    confirm(visit, ask(visit))
    [number], sam = waiting(visit), visit("sam", is_staff=True)
    decision = {ACTION.number_name: number, "approve": approve}
    assert visit(CUSTOMER).post("/decisions", json=decision).status_code == 403
    assert "waiting" not in visit(CUSTOMER).get("/me").json()
    assert [sam.post("/decisions", json=decision).status_code for _ in range(2)] == [204, 409]
    [decided] = sam.get("/me").json()["decided"]
    assert (decided["number"], decided["state"], decided["decided_by"]) == (number, state, "sam")


def test_nobody_else_sees_a_customers_records(visit):
    confirm(visit, ask(visit))
    assert visit(CUSTOMER).get("/me").json()["records"]
    assert visit("someone else").get("/me").json()["records"] == []
    assert visit(CUSTOMER, is_staff=True).get("/me").json()["records"] == []
