"""Explore mode in the browser: on stand-ins that keep real servers' CORS rules, and on a model."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import json
import shutil
import threading
import time
from urllib.parse import urlsplit

import pytest
from support.chat_wire import KEY, assert_legal, chunk, events, reply
from support.chromium import Axe, expect, page  # noqa: F401
from support.lite import (  # noqa: F401
    CLASSROOM,
    PATIENCE,
    browser,
    download,
    open_lesson,
    run_cell,
    site,
    wait_for_notebook,
)
from support.lite_models import ASK, CLICK, StandIn, asked, shows, submit, weather  # noqa: F401

pytestmark = pytest.mark.heavy

OLLAMAS_HEADERS = "authorization, content-type, user-agent, accept, x-requested-with"
STREAM = "chat.completions.create(model=lesson.model, messages=assistant.messages, stream=True)"
PRINT = "print(piece.choices[0].delta.content)"


def assert_kept_nowhere(page, key):
    stored = json.dumps(page.context.storage_state(indexed_db=True))
    assert "JupyterLite Storage" in stored
    others = "[sessionStorage, history.state, [...document.querySelectorAll('input')].map(value)]"
    held = page.evaluate(f"() => {{ const value = (box) => box.value; return {others} }}")
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    visited = [entry["url"] for entry in history["entries"]]
    for place in (stored, str(held), str(visited), page.url, page.content()):
        assert key not in place


def test_a_learner_connects_asks_and_disconnects(page, site, asked, weather, tmp_path):
    open_lesson(page, site.url, "00_start_here")
    wait_for_notebook(page)
    cell, form = page.locator(".jp-CodeCell").first, page.locator(".jp-Cell .course-model")
    shows(page, cell, ASK, "press Connect a model")
    origin = page.evaluate("location.origin")
    assert {urlsplit(u).netloc for u in asked if u.startswith("http")} == {urlsplit(origin).netloc}

    with StandIn(origins=[], headers=OLLAMAS_HEADERS) as ollama:
        ollama.models = ["qwen3:4b-instruct"]
        submit(form, "Ollama, on this computer", address=f"{ollama.url}/v1")
        expect(form).to_contain_text(f"set OLLAMA_ORIGINS={origin} and")
        found = Axe().run(page, context=".course-model")
        assert not found.violations_count, found.generate_report()
        ollama.origins.append(origin)
        form.get_by_label("Key").press("Enter")
        expect(form).to_contain_text("Connected to qwen3:4b-instruct")
        expect(shows(page, cell, ASK, "Hello.")).to_contain_text("Explore: ")
    shows(page, cell, "assistant.ask('Still there?')", "check the address (press Model")
    form.get_by_role("button", name="Disconnect").click()

    with StandIn(key=KEY) as openai:
        openai.models = ["gpt-6-luna"]
        submit(form, "OpenAI", address=f"{openai.url}/v1", key="sk-wrong")
        expect(form).to_contain_text("rejected the key")
        submit(form, "OpenAI", address=f"{openai.url}/v1", key=f" {KEY} ", weather=weather.url)
        expect(form).to_contain_text("Connected to gpt-6-luna")
        shows(page, cell, "assistant.ask('And you?')", "a new reply from gpt-6-luna")
        shows(page, cell, ASK, "Hello.")
        check_streams(page, cell, openai)
        check_a_full_queue(page, cell, openai)

        openai.script = [reply("From a click.")]
        window = shows(page, cell, CLICK, "Ask a question.")
        window.get_by_placeholder("Ask anything").fill("Hi")
        window.get_by_placeholder("Ask anything").press("Enter")
        expect(window).to_contain_text("From a click.")
        lima = "from helpers.weather import get_current_weather as now\nnow('Lima')"
        shows(page, cell, lima, "overcast")
        assert [request.path for request in weather.requests] == ["/v1/search", "/v1/forecast"]
        assert not any(KEY in str(request.headers) for request in weather.requests)

        openai.script = [(400, {"error": {"message": f"{KEY} may not"}})]
        prying = "import os\nprint(lesson.client.api_key, os.environ)\nassistant.ask('Why?')"
        shows(page, cell, prying, "[hidden] may not")
        assert KEY not in json.dumps(download(page, tmp_path, "Ada"))
        assert_kept_nowhere(page, KEY)

        page.locator("[data-jp-item-name=model]").click()
        page.locator("dialog .course-model").get_by_role("button", name="Disconnect").click()
        page.keyboard.press("Escape")
        before = len(openai.requests), len(weather.requests)
        shows(page, cell, "assistant.ask('Gone?')", "no longer connected")
        shows(page, cell, ASK, "Replay: no key")
        assert (len(openai.requests), len(weather.requests)) == before


def check_streams(page, cell, server):
    """The server holds back the rest of each reply until the page has shown its start."""

    def slowly(word, seen):
        yield events(chunk(content=f"{word} 上海"), done=False)
        seen.wait(PATIENCE / 1000)
        yield events(chunk("stop", content=f"{word} ends"))

    loops = {
        "plain": "for piece in lesson.client",
        "awaited": "async for piece in await lesson.async_client",
    }
    for word, loop in loops.items():
        server.script = [slowly(word, seen := threading.Event())]
        output = shows(page, cell, f"{loop}.{STREAM}: {PRINT}", f"{word} 上海")
        assert "ends" not in output.text_content()
        seen.set()
        expect(output).to_contain_text(f"{word} ends")


def check_a_full_queue(page, cell, server):
    full = {"error": {"message": "32 questions are waiting.", "code": "queue_full"}}
    server.script = [(503, full)] * 3
    shows(page, cell, "assistant.ask('Turned away')", "Try again later. It said: 32 questions")
    server.script = [(503, full, {"retry-after": "5"}), reply("Your turn.")]
    output = shows(page, cell, "assistant.ask('Let in').text", "Your turn.")
    expect(output).to_contain_text("asks for a wait of 5 seconds")
    assert_legal(messages := server.requests[-1].body["messages"])
    assert [message["content"] for message in messages] == ["Anything new?", "Hello.", "Let in"]


def test_the_form_sends_nothing_that_cannot_work(page, site, asked):
    """The page is https, and comes from the site's folder with no server."""
    top = f"https://{CLASSROOM}/"
    page.route(f"{top}**", lambda to: to.fulfill(path=site.folder / to.request.url[len(top) :]))
    page.goto(f"{top}index.html")
    script = f"import('{top}lite/extensions/course/form.mjs')"
    page.evaluate(f"{script}.then((made) => document.body.prepend(made.modelForm()))")
    form, before = page.locator(".course-model"), len(asked)
    for fields, words in [
        ({"address": f"http://{CLASSROOM}/v1"}, "https:// address, or have that computer serve"),
        ({"address": KEY}, "must start with http"),
        ({"address": f"https://me:{KEY}@{CLASSROOM}/v1"}, "hold no space"),
        ({"address": top, "model": KEY}, "looks like a key"),
        ({"address": top, "key": f"“{KEY}”"}, "Paste it again"),
    ]:
        submit(form, "Another server", **fields)
        expect(form.get_by_role("alert")).to_contain_text(words)
        assert KEY not in form.text_content()
    assert asked[before:] == []
    form.get_by_label("Server").select_option("OpenAI")
    expect(form.get_by_label("Key")).to_have_value("")


def test_a_teachers_link_gets_a_real_models_call_for_a_new_city(
    real_model, page, site, asked, weather
):
    shutil.copytree(site.folder, real_model.site, dirs_exist_ok=True, copy_function=shutil.copyfile)
    opened = time.monotonic()
    page.goto(
        f"{real_model.link.replace('127.0.0.1', CLASSROOM)}&weather={weather.url}",
        wait_until="commit",
    )
    wait_for_notebook(page)
    expect(page.locator(".jp-Cell .course-model")).to_contain_text(
        f"Connected to {real_model.file.stem}"
    )
    page.locator(".jp-DirListing-item", has_text="03_tools").dblclick()
    expect(page.locator(".lm-TabBar-tab.jp-mod-current", has_text="03_tools")).to_be_visible()
    expect(page.locator(".jp-NotebookPanel:visible")).to_contain_text("03 · Tools")
    wait_for_notebook(page)

    def cell(words):
        return page.locator(".jp-NotebookPanel:visible .jp-CodeCell", has_text=words).first

    shows(page, cell("import openai"), None, "Explore: ")
    run_cell(page, cell("WEATHER = {"))
    question = cell('question = {"role": "user"')
    source = "\n".join(question.locator(".cm-line").all_text_contents())
    changed = time.monotonic()
    output = shows(page, question, source.replace("London", "Nairobi"), "Nairobi")
    called = time.monotonic()
    expect(output).to_contain_text("get_current_weather")
    expect(output).to_contain_text(f"Live: a new reply from {real_model.file.stem}")
    shows(page, cell("def answer(call"), None, "overcast")
    assert "Nairobi" in weather.requests[0].query["name"]
    shows(page, cell("messages = [question, message"), None, "Live: a new reply")
    print(f"From the link to the question: {changed - opened:.1f} s")
    print(f"From the question to the model's call: {called - changed:.1f} s")
    assert_kept_nowhere(page, real_model.settings["OPENAI_API_KEY"])
