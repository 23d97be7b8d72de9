"""Questions, links and limits, against scripted models."""

import json

import pytest
from desk import service
from desk.answers import SORRY, Answer
from desk.database import invite, opened, revoke

from toolcalling.testing import FakeModel, cut_off, http_error

QUOTED = Answer(quote="Delivery costs 5 coins.", text="It is 5 coins.", kind="answer")
MADE_UP = Answer(quote="Returns cost 5 coins.", text="It is 5 coins.", kind="answer")


def ask(browser, text="What does delivery cost?"):
    return browser.post("/questions", json={"text": text})


def turns(browser):
    return [(turn["question"], turn["kind"]) for turn in browser.get("/me").json()["turns"]]


@pytest.mark.parametrize("is_staff", [False, True])
def test_an_answer_comes_with_the_passage_that_it_quotes(visit, is_staff):
    turn = ask(visit("ana", FakeModel([QUOTED]), is_staff)).json()
    assert (turn["kind"], turn["text"]) == ("answer", QUOTED.text)
    assert turn["sources"] == [
        {"id": "delivery.md#cost", "heading": "Delivery > Cost", "text": QUOTED.quote}
    ]


@pytest.mark.parametrize(
    "script",
    [[MADE_UP], [cut_off(QUOTED)], ["It is 5 coins."] * 2],
    ids=["a made-up quote", "cut off", "never an Answer"],
)
def test_a_doubtful_answer_is_withheld(visit, script):
    ana = visit("ana", FakeModel(script))
    assert ask(ana).json()["text"] == SORRY
    assert "5 coins" not in ana.get("/me").text


def test_another_worker_carries_the_conversation_on(visit):
    ask(visit("ana", FakeModel([QUOTED])))
    model = FakeModel([QUOTED])
    assert ask(visit("ana", model), "Delivery, really?").json()["kind"] == "answer"
    assert QUOTED.text in json.dumps(model.requests)
    assert turns(visit("benito")) == []


def test_a_question_is_stored_at_once_and_a_second_has_to_wait(visit):
    seen = []

    def meanwhile(request):
        seen.extend([turns(visit("ana")), ask(visit("ana"), "Second").status_code])
        return QUOTED

    ask(visit("ana", FakeModel([meanwhile])), "Delivery?")
    assert seen == [[("Delivery?", "working")], 409]
    assert turns(visit("ana")) == [("Delivery?", "answer")]


def test_a_failed_request_keeps_the_question_and_hides_the_servers_words(visit):
    ana = visit("ana", FakeModel([http_error(500, "secret detail")]))
    response = ask(ana, "Delivery?")
    assert response.status_code == 502
    assert turns(ana) == [("Delivery?", "failed")]
    assert "secret" not in response.text + ana.get("/me").text


def test_only_a_current_link_signs_anyone_in(visit, database):
    with opened(database) as db:
        tokens = ["a guess", invite(db, "bo"), invite(db, "cy", days=-1), invite(db, "di")]
        tokens.append(invite(db, "bo"))  # in place of the first
        revoke(db, "di")
    browser = visit("ana")
    got = [browser.get("/me", headers={"Authorization": f"Bearer {one}"}) for one in tokens]
    assert [response.status_code for response in got] == [401, 401, 401, 401, 200]


def test_each_person_has_a_limit_that_starting_again_does_not_lift(visit, monkeypatch):
    monkeypatch.setattr(service, "QUESTIONS_AN_HOUR", 1)
    ana = visit("ana", FakeModel([QUOTED]))
    assert ask(ana).status_code == 200
    ana.delete("/questions")
    assert ask(ana).status_code == 429
    assert ask(visit("benito", FakeModel([QUOTED]))).status_code == 200


@pytest.mark.parametrize(
    ("text", "status"),
    [(" ", 422), ("x" * 2001, 422), ("x" * 40_000, 413)],
    ids=["blank", "long", "huge"],
)
def test_a_bad_question_never_reaches_the_model(visit, text, status):
    model = FakeModel([])
    assert ask(visit("ana", model), text).status_code == status
    assert model.requests == []


def test_health_needs_no_link(visit):
    assert visit("ana").get("/health", headers={"Authorization": ""}).status_code == 200
