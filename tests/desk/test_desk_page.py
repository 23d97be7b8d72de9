"""The help desk's page, in Chromium, against a scripted model."""

import queue
import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from support.chromium import Axe, browser, expect, page  # noqa: F401

from helpers.desk.answers import Answer
from helpers.desk.assistant import Desk
from helpers.desk.database import invite, opened, revoke, set_up
from helpers.desk.passages import split
from helpers.desk.service import create_app
from toolcalling.testing import FakeModel, call, http_error

pytestmark = pytest.mark.heavy
# ruff: noqa: F811

MARKUP = "<img src=x onerror=alert()>"
QUOTED = Answer(quote="Delivery costs 5 coins.", text=f"It is **5 coins**. {MARKUP}", kind="answer")


@pytest.fixture
def desk(tmp_path):
    """The model waits until a test gives it a reply."""
    path, replies = tmp_path / "desk.db", queue.Queue()
    with opened(path) as db:
        set_up(db, split("a.md", "# Delivery\n\n## Cost\n\nDelivery costs 5 coins."))
    model = FakeModel([lambda request: replies.get(timeout=60)] * 20)
    app = create_app(path, lambda db, who: Desk(model.client, model.model, db, who))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as port, opened(path) as db:
        (thread := threading.Thread(target=server.run, args=[[port]])).start()
        url = f"http://127.0.0.1:{port.getsockname()[1]}/#"
        yield SimpleNamespace(db=db, reply=replies.put, link=lambda *who: url + invite(db, *who))
        server.should_exit = True
        thread.join()


def ask(page, text):
    page.get_by_label("Your question").fill(text)
    page.get_by_role("button", name="Ask").click()


def test_a_slow_answer_shows_progress_and_survives_a_reload(desk, page):
    page.goto(desk.link("ana"))
    ask(page, "What does delivery cost?")
    expect(page.get_by_role("status")).to_contain_text("reading")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("reading")
    expect(page.get_by_role("log")).to_contain_text("What does delivery cost?")
    desk.reply(QUOTED)
    expect(page.locator(".answer strong")).to_have_text("5 coins")
    expect(page.locator(".answer")).to_contain_text(MARKUP)
    page.get_by_text("Source: Delivery > Cost").click()
    with page.expect_response("**/me"):
        pass
    expect(page.get_by_text("a.md#cost")).to_be_visible()
    assert Axe().run(page).violations_count == 0


def test_a_double_click_decides_only_the_chosen_request_and_both_pages_update(desk, page):
    staff = page.context.new_page()
    staff.set_viewport_size({"width": 320, "height": 640})
    staff.goto(desk.link("sam", True))
    expect(staff.locator("#waiting")).to_have_text("None.")
    page.goto(desk.link("ana"))
    desk.reply([call("request_refund", order=order) for order in (1001, 1002)])
    ask(page, "Refund both.")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator(".action")).to_contain_text("order 1002 has been requested")

    expect(staff.get_by_role("radio")).to_have_count(2)
    expect(staff.get_by_role("button", name="Approve")).to_be_disabled()
    staff.get_by_label("Refund order 1001").check()
    staff.get_by_role("button", name="Approve").dblclick(delay=200)
    expect(staff.locator("#decided")).to_contain_text("approved by sam")
    expect(staff.get_by_role("button", name="Approve")).to_be_disabled()
    expect(page.locator("#records li")).to_contain_text(["(refund approved)", "(refund requested)"])
    assert staff.evaluate("document.documentElement.scrollWidth") <= 320
    assert Axe().run(staff).violations_count == 0


@pytest.mark.parametrize("how", ["an outdated link", "signing out", "a revoked link"])
def test_a_conversation_leaves_the_screen_with_its_owner(desk, page, how):
    outdated = desk.link("benito")
    desk.link("benito")
    page.goto(desk.link("ana"))
    desk.reply(QUOTED)
    ask(page, "My private delivery cost?")
    expect(page.locator(".answer")).to_be_visible()
    if how == "an outdated link":
        page.goto(outdated)
    elif how == "signing out":
        page.get_by_role("button", name="Sign out").click()
        page.reload()
    else:
        revoke(desk.db, "ana")
    expect(page.get_by_role("alert")).to_contain_text("not signed in")
    assert not any(word in page.content() for word in ("private", "Lager"))


def test_a_question_that_fails_comes_back_with_plain_words(desk, page):
    page.goto(desk.link("ana"))
    desk.reply(http_error(401))
    ask(page, "First?")
    expect(page.locator(".failed")).to_contain_text("could not answer")
    expect(page.get_by_label("Your question")).to_have_value("First?")
    page.context.set_offline(True)
    ask(page, "Second?")
    expect(page.get_by_role("alert")).to_contain_text("Check your connection")
    expect(page.get_by_label("Your question")).to_have_value("Second?")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_empty()
