"""What a figure holds. test_figures_browser.py works its controls."""

import pytest
from bs4 import BeautifulSoup
from support.chat_wire import HELLO

from helpers import Assistant, CourseError, Tool, connect
from helpers.teaching import side_by_side
from helpers.teaching.views import panel
from helpers.teaching.walkthrough import step_through
from helpers.teaching.widgets import picker, stepper, switches
from helpers.testing import FakeModel, call

FIRST, SECOND = panel("First", [], "grey"), panel("Second", [], "grey")
HOSTILE = '"><img src=x onerror=alert(1)></script>'


def test_the_text_form_holds_every_view_in_order():
    assert repr(stepper([FIRST, SECOND])) == "[Step 1 of 2]\nFirst\n[Step 2 of 2]\nSecond"
    assert repr(picker({"a": FIRST, "b": SECOND})) == "[a]\nFirst\n[b]\nSecond"
    figure = switches(["x", "y"], lambda on: panel(str(sorted(on)), [], "grey"))
    assert repr(figure).split("\n")[::2] == ["[On: none]", "[On: y]", "[On: x]", "[On: x, y]"]
    assert repr(figure).split("\n")[1::2] == ["[]", "['y']", "['x']", "['x', 'y']"]


def test_an_output_brings_the_script_once_and_only_for_a_figure():
    nested = side_by_side({"one": picker({"a": stepper([FIRST]), "b": stepper([SECOND])})})
    assert nested._repr_html_().count("<script>") == 1
    assert "<script>" not in panel("<course-figure>", [], "grey")._repr_html_()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: picker({HOSTILE: FIRST}, HOSTILE),
        lambda: stepper([FIRST], HOSTILE),
        lambda: switches([HOSTILE], lambda on: FIRST),
        lambda: step_through([{"role": r, "content": HOSTILE} for r in ["user", "assistant"] * 2]),
    ],
)
def test_text_stays_text(draw):
    page = BeautifulSoup(draw().html, "html.parser")
    assert not page.find("img")
    assert HOSTILE in page.get_text()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: stepper([]),
        lambda: picker({}),
        lambda: step_through([]),
        lambda: switches(list("abcde"), lambda on: FIRST),
        lambda: switches(["a", "a"], lambda on: FIRST),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(draw):
    with pytest.raises(CourseError, match="A figure"):
        draw()


def test_a_round_trip_is_five_steps_and_a_scripted_one_has_no_tokens():
    model = FakeModel([[call("f", n=1), call("f", n=2)], "Done."])
    assistant = Assistant(model.client, model.model, [Tool("f", "", {}, lambda n: n)])
    assistant.ask("Go")
    steps = repr(step_through(assistant.messages)).split("[Step ")[1:]
    assert [step.count("Result of call") for step in steps] == [0, 0, 2, 0, 0]
    assert "several calls" in steps[1]
    assert "Messages sent: 1" in steps[0]
    assert "Messages sent: 4" in steps[3]
    assert "Scripted model: Done." in steps[4]
    assert "Tokens" not in "".join(steps)


def test_the_tokens_and_tools_are_those_of_the_request_that_got_this_reply():
    lesson = connect("03_tools")
    recorded = next(
        exchange
        for exchange in lesson._policy.recording
        if exchange.request.is_for_model and "tools" in exchange.request.body
    )
    reply = lesson.client.chat.completions.create(**recorded.request.body).choices[0].message
    asked = recorded.request.body["messages"]
    tokens = recorded.response.body["usage"]["prompt_tokens"]
    assert f"get_current_weather; Tokens: {tokens}" in repr(step_through([*asked, reply]))
    assert "Tokens" not in repr(step_through([*asked, {"role": "assistant", "content": "Other"}]))


def test_a_live_conversation_is_drawn_beside_a_stream_that_nobody_read(server):
    lesson = connect("03_tools")
    create = lesson.client.chat.completions.create
    reply = create(model="m", messages=HELLO).choices[0].message
    create(model="m", messages=HELLO, stream=True)
    assert len(lesson.traffic()) == 1
    assert "Model: Hello." in repr(step_through([*HELLO, reply]))
