"""`course serve` as a real process, used through its page."""

# ruff: noqa: F811

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import pytest
from support.chat_wire import chunk, events
from support.chromium import browser, expect, page  # noqa: F401
from support.course import COURSE, ROOT, course_command

pytestmark = pytest.mark.heavy

MARKUP = '<img src=x onerror="document.title=1"> **&amp;**'


@contextmanager
def serving(folder, port=0):
    command = [*COURSE, "serve", "--port", str(port), "--database", str(folder / "shop.db")]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, **output) as process:
        try:
            address = next(
                filter(None, (re.search(r"http://\S+:(\d+)/", x) for x in process.stdout))
            )
            yield address[0], address[1], process
        finally:
            process.kill()


def test_with_no_key_every_offer_is_answered_and_an_order_outlives_a_kill(page, tmp_path):
    def press(name):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name="New conversation")).to_be_enabled()
        expect(page.get_by_role("alert")).to_be_hidden()

    with serving(tmp_path) as (url, port, _):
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
        return events(chunk("stop", content=f"{MARKUP}\n* one *small* `gin`, 2 * 3 * 4"))

    with serving(tmp_path) as (url, _, _):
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
        expect(page.locator("#log p")).to_have_text([MARKUP])
        reloaded.set()
        shown = MARKUP.replace("**", "") + " • one small gin, 2 * 3 * 4"
        expect(page.locator("#log p")).to_have_text([MARKUP, shown])
        expect(page.get_by_label("Your question")).to_have_value("")
        assert page.locator("img").count() == 0


def test_on_a_phone_only_an_order_that_could_be_read_is_approved(browser, tmp_path):
    phone = {"viewport": {"width": 360, "height": 560}, "has_touch": True, "is_mobile": True}
    with serving(tmp_path) as (url, _, _), browser.new_context(**phone) as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.goto(url)
        page.get_by_role("button", name="Search").tap()
        page.get_by_role("button", name="order two").tap(trial=True)
        page.clock.pause_at(3600)  # so that a slow machine cannot make a tap late
        page.get_by_role("button", name="order two").tap()
        expect(page.get_by_role("button", name="New conversation")).to_be_enabled()
        expect(page.locator("#waiting li")).to_have_text("2 × Faro Torcido Lager, for 2,580 pesos")
        approve = page.get_by_role("button", name="Approve")
        place = approve.bounding_box()
        for _ in range(5):
            page.clock.run_for(600)
            page.touchscreen.tap(place["x"] + 20, place["y"] + 10)
        expect(page.locator("#waiting li")).to_be_in_viewport()
        assert approve.is_disabled()
        assert page.get_by_text("Your orders").is_hidden()
        page.clock.resume()
        approve.tap()
        expect(page.locator(".placed")).to_contain_text("Ordered: 2 × Faro Torcido Lager")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_a_second_process_waits_its_turn_and_ctrl_c_ends_an_answer_clearly(tmp_path, server):
    asked, done = threading.Event(), threading.Event()
    server.answer = lambda request: asked.set() or done.wait(60)
    with (
        serving(tmp_path) as (one, _, process),
        serving(tmp_path) as (two, _, _),
        httpx2.Client(trust_env=False, timeout=60) as web,
    ):
        web.headers["authorization"] = f"Bearer {web.post(one + 'users').json()['token']}"
        with web.stream("POST", one + "messages", json={"text": "Gin?"}):
            assert asked.wait(60)
            assert web.post(two + "messages", json={"text": "Rum?"}).status_code == 409
            process.send_signal(signal.SIGINT)
            assert any("Ctrl-C again" in line for line in process.stdout)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[0]
        assert "Stopped" in said
        assert "Traceback" not in said
        seen = web.get(two + "conversation").json()
        assert (seen["busy"], seen["unanswered"]) == (False, "Gin?")
    done.set()


def test_a_copy_runs_as_a_script_and_refuses_a_foreign_host(tmp_path):
    copy = shutil.copytree(ROOT / "helpers/shop", tmp_path / "my_shop")
    launcher = copy / "server.py"  # on any free port, in place of 8000
    launcher.write_text(launcher.read_text("utf-8").replace("Config(app,", "Config(app, port=0,"))
    settings = {"OPENAI_MODEL": "m", "OPENAI_API_KEY": "none"}
    with subprocess.Popen(
        [sys.executable, "my_shop/service.py"],
        cwd=tmp_path,
        env=os.environ | settings,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            url = next(filter(None, (re.search(r"http://\S+", x) for x in process.stderr)))[0]
            with httpx2.Client(trust_env=False) as web:
                assert web.get(url).status_code == 200
                assert web.get(url, headers={"host": "other.example"}).status_code == 400
        finally:
            process.kill()


def test_a_port_in_use_and_a_file_that_is_no_database_are_explained(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Some notes of mine, which are no database.")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, said = course_command("serve", "--port", str(taken.getsockname()[1]))
    assert status == 1
    assert "--port" in said
    assert "Traceback" not in said
    status, said = course_command("serve", "--port", "0", "--database", str(notes))
    assert status == 1
    assert "not a database" in said
    assert "Traceback" not in said
