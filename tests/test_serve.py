"""`course serve` as a real process, used through its page."""

# ruff: noqa: F811

import json
import re
import socket
import subprocess
import threading
from contextlib import contextmanager

import httpx2
import pytest
from chromium import browser, expect, page  # noqa: F401
from support import COURSE, call, chunk, course_command, events

pytestmark = pytest.mark.heavy

MARKUP = '<img src=x onerror="document.title=1"> **&amp;**'


@contextmanager
def serving(folder, port=0):
    command = [*COURSE, "serve", "--port", str(port), "--database", str(folder / "shop.db")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            address = next(
                filter(None, (re.search(r"http://\S+:(\d+)/", x) for x in process.stdout))
            )
            yield address[0], address[1]
        finally:
            process.kill()


def test_with_no_key_every_offer_is_answered_and_an_order_outlives_a_kill(page, tmp_path):
    def press(name):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name="New conversation")).to_be_enabled()
        expect(page.get_by_role("alert")).to_be_hidden()

    with serving(tmp_path) as (url, port):
        page.goto(url)
        press("whisky")
        expect(page.get_by_role("log")).to_contain_text("Turba Fueguina")
        for name in ("New conversation", "Search", "order two", "Decline"):
            press(name)
        expect(page.get_by_text("Your orders")).to_be_hidden()
        for name in ("New conversation", "Search", "order two"):
            press(name)
        assert (
            httpx2.get(url, headers={"host": "other.example"}, trust_env=False).status_code == 400
        )
    with serving(tmp_path, port):
        page.reload()
        press("Approve")
        expect(page.locator("#orders li")).to_have_text(["2 × Faro Torcido Lager"])


def test_text_stays_text_a_reload_loses_nothing_and_a_failure_keeps_the_question(
    page, tmp_path, server
):
    asked, reloaded = threading.Event(), threading.Event()

    def answer(request):
        asked.set()
        reloaded.wait(60)
        order = call("place_order", json.dumps({"product": MARKUP, "quantity": 1}))
        return events(
            chunk(content=MARKUP, tool_calls=[{"index": 0, **order}]), chunk("tool_calls")
        )

    with serving(tmp_path) as (url, _):
        page.goto(url)
        server.answer = lambda request: (401, {"error": {"message": "Wrong key."}})
        page.get_by_label("Your question").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("could not finish")
        expect(page.get_by_label("Your question")).to_have_value(MARKUP)

        server.answer = answer
        page.get_by_role("button", name="Send").click()
        assert asked.wait(60)
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("Waiting")
        reloaded.set()
        expect(page.locator("#log p")).to_have_text([MARKUP, MARKUP])
        expect(page.locator("#waiting li")).to_have_text([f"1 × {MARKUP}"])
        assert page.locator("img").count() == 0


def test_a_port_in_use_and_a_file_that_is_no_database_are_explained(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Some notes of mine, which are no database.")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, said = course_command("serve", "--port", str(taken.getsockname()[1]))
    assert status == 1 and "--port" in said and "Traceback" not in said
    status, said = course_command("serve", "--port", "0", "--database", str(notes))
    assert status == 1 and "not a database" in said and "Traceback" not in said
