"""When a model or the weather fails in the browser, the learner is told what can be done there."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import re
import socket
import threading

import pytest
from support.chat_wire import KEY, assert_legal, chunk, events, reply
from support.chromium import expect, page  # noqa: F401
from support.lite import browser, open_lesson, run_cell, site, wait_for_notebook  # noqa: F401
from support.lite_models import ASK, CLICK, StandIn, asked, shows, submit, weather  # noqa: F401

pytestmark = pytest.mark.heavy

ONLY_WHEN_INSTALLED = re.compile(r"\.env\b|(COURSE|OPENAI)_[A-Z]|`course |JsException")
CAUGHT = "try:\n    {}\nexcept Exception as error:\n    print(type(error).__name__, error)"
STREAMED = "assistant.ask('In pieces?', stream=True)"


@pytest.fixture
def model():
    with StandIn(key=KEY) as server:
        yield server


@pytest.fixture
def cell(page, site, asked, model):
    """The first cell of lesson 03, in a tab that is connected to `model`."""
    open_lesson(page, site.url, "03_tools")
    wait_for_notebook(page)
    edit(page, "Another server", address=f"{model.url}/v1", model="one", key=KEY)
    return page.locator(".jp-CodeCell").first


@pytest.fixture
def the_end():
    """A server that waits for this is silent for as long as the test lasts."""
    yield (event := threading.Event())
    event.set()


def edit(page, server=None, **fields):
    page.locator("[data-jp-item-name=model]").click()
    submit(form := page.locator("dialog .course-model"), server, **fields)
    expect(form.get_by_role("alert", include_hidden=True)).to_be_empty()
    page.keyboard.press("Escape")


def fails_with(page, cell, source, words):
    output = shows(page, cell, CAUGHT.format(source), words)
    expect(cell.locator(".jp-InputPrompt")).not_to_have_text("[*]:")
    assert not ONLY_WHEN_INSTALLED.search(output.inner_text())


def keeping_alive(the_end, filler):
    yield events(chunk(content="Well"), done=False)
    while not the_end.wait(0.05):
        yield filler


def test_an_edit_applies_to_the_next_request(page, cell, model, the_end):
    shows(page, cell, ASK, "Hello.")
    edit(page, model="two")
    shows(page, cell, "assistant.ask('And now?')", "a new reply from two")
    assert model.questions[-1].body["model"] == "two"
    assert model.questions[-1].headers["authorization"] == f"Bearer {KEY}"
    raw = "chat.completions.create(model={}, messages=assistant.messages)"
    shows(page, cell, "lesson.client." + raw.format("'named'"), "a new reply from named")

    with StandIn() as other:
        before = len(model.requests)
        edit(page, address=f"{other.url}/v1", model="deployed", base="one", timeout="1")
        other.script = [the_end.wait]
        fails_with(page, cell, "assistant.ask('Slow?')", "for 1 seconds. Try again, or raise the")
        for filler in (b": still here\n\n", events(chunk(), done=False)):
            other.script = [keeping_alive(the_end, filler)]
            shows(page, cell, "'cleared'", "cleared")
            fails_with(page, cell, STREAMED, "raise the timeout (press Model")

        other.models = ["gpt-6-luna"]
        edit(page, base="gpt-6-luna", timeout="600")
        shows(page, cell, "await lesson.async_client." + raw.format("lesson.model"), "deployed")
        assert other.questions[-1].body["reasoning_effort"] == "none"
        assert not any(KEY in str(request.headers) for request in other.requests)
        assert len(model.requests) == before
    fails_with(page, cell, "assistant.ask('Gone?')", "check the address (press Model")


def test_a_long_wait_is_explained_and_can_be_stopped(page, cell, model, the_end):
    # A notice leaves at the end of its animation, so take back NO_SPINNERS.
    page.evaluate("document.adoptedStyleSheets.shift()")
    notice = page.locator(".Toastify__toast", has_text="Still waiting for the model at 127.0.0.1")
    stop, dialog = page.locator("[data-jp-item-name=interrupt]"), page.locator(".jp-Dialog")
    shows(page, cell, ASK, "Hello.")

    model.script = [the_end.wait]
    run_cell(page, cell, "assistant.ask('Stuck?')")
    notice.get_by_role("button", name="Stop waiting").click()
    expect(cell).to_contain_text("You stopped waiting")
    expect(notice).to_have_count(0)

    model.script = [keeping_alive(the_end, b": still here\n\n")]
    run_cell(page, cell, STREAMED)
    expect(notice).to_be_visible()
    stop.click()
    dialog.get_by_role("button", name="Stop waiting").click()
    expect(cell).to_contain_text("You stopped waiting")
    model.script = [reply("Python was not restarted.")]
    shows(page, cell, "assistant.ask('Well?').text", "Python was not restarted.")
    assert_legal(model.questions[-1].body["messages"])
    expect(notice).to_have_count(0)

    # A click's request blocks the worker, so only a restart ends it.
    model.script = [the_end.wait]
    box = shows(page, cell, CLICK, "Ask a question.").get_by_placeholder("Ask anything")
    box.fill("Hi")
    box.press("Enter")
    expect(notice).to_contain_text("To stop, press ■")
    stop.click()
    expect(dialog).to_contain_text("the only way to stop a cell")
    dialog.get_by_role("button", name="Restart Python").click()
    expect(notice).to_have_count(0)


def test_weather_out_of_reach_replays_or_is_a_tool_error(page, cell, weather):
    london = page.locator(".jp-CodeCell").nth(2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        edit(page, weather=f"http://127.0.0.1:{closed.getsockname()[1]}/weather")
        shows(page, cell, None, "Explore: ")
        output = shows(page, london, "get_current_weather('London')", "light rain")
        expect(output).to_contain_text("scripted, not observed")
        for question in ("'Paris'", "'London', 'fahrenheit'"):
            source = f"get_current_weather({question})"
            shows(page, cell, "'cleared'", "cleared")
            fails_with(page, cell, source, "ToolError Open-Meteo could not be reached")

    edit(page, weather=weather.url)
    weather.script = [(404, {})]
    fails_with(page, cell, "get_current_weather('Paris')", "at the weather's address (press Model")
    shows(page, cell, "get_current_weather('Paris')", "overcast")
