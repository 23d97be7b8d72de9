import json

import ipywidgets
import pytest
from pydantic import BaseModel
from support.chat_wire import HELLO, call, reply

from helpers import Assistant, CourseError, connect
from helpers.commands.learner.lab_hooks import before_save
from helpers.replay import scripted
from helpers.teaching import check, show, show_json, side_by_side, table
from helpers.teaching.controls import Interactive
from helpers.teaching.views import panel
from helpers.testing import FakeModel

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J"


@pytest.mark.parametrize(
    "view",
    [
        show({"role": HOSTILE, "content": HOSTILE}),
        show({"role": "assistant", "tool_calls": [call(HOSTILE, HOSTILE)]}),
        show({"role": "tool", "tool_call_id": HOSTILE, "content": HOSTILE * 50}),
        table([{HOSTILE: HOSTILE}]),
        show_json([HOSTILE]),
        side_by_side({HOSTILE: HOSTILE}),
    ],
    ids=range(6),
)
def test_markup_and_terminal_escapes_stay_text(view):
    assert "<img" not in view._repr_html_()
    assert "&lt;img" in view._repr_html_()
    assert "\x1b" not in view._repr_html_() + repr(view)
    assert "<img src=x" in repr(view)


def test_a_result_is_tied_to_its_call_by_id():
    asked = {"role": "assistant", "tool_calls": [call("f", id="a"), call("g", id="b")]}
    results = [{"role": "tool", "tool_call_id": id, "content": id} for id in "baz"]
    assert repr(show([asked, *results])).splitlines()[2:] == [
        "Result of call 2: g: b",
        "Result of call 1: f: a",
        "Result with no matching call: z",
    ]


def test_a_wrong_answer_gets_its_input_and_never_raises(capsys):
    check("03.2", lambda choice: 1 / 0)
    assert "Given:    'auto'\nRaised:   ZeroDivisionError" in capsys.readouterr().out
    check("05.2", "not even a class")
    assert "not yet" in capsys.readouterr().out
    with pytest.raises(CourseError, match="no exercise 03.9"):
        check("03.9", None)


def test_a_scripted_reply_says_so_and_the_reply_beside_it_does_not():
    made_up = reply("Made up.", call("f", id="made-up"))
    scripted.mark_reply(made_up)
    real = reply("Really said.", call("f", id="really-asked"))
    shown = show([one["choices"][0]["message"] for one in (made_up, real)])
    assert repr(shown).splitlines() == [
        "Scripted model: Made up.",
        "Scripted model asks for call 1: f: {}",
        "Model: Really said.",
        "Model asks for call 2: f: {}",
    ]


@pytest.mark.parametrize(
    "display",
    [
        lambda result: show({"role": "tool", "tool_call_id": "a", "content": json.dumps(result)}),
        lambda result: show_json([{"output": json.dumps(result)}]),
        lambda result: side_by_side({"result": result}),
        lambda result: table([result]),
    ],
    ids=["show", "show_json", "side_by_side", "table"],
)
def test_a_sample_is_marked_wherever_it_is_shown(display):
    scripted.mark(sample := {"location": "Añañuca", "temperature": 9.0})
    assert "sample" in repr(display(sample))
    assert "sample" in display(sample).html
    assert "sample" not in repr(display({**sample, "temperature": 9.5}))


def test_saving_drops_a_widget_only_where_there_is_a_saved_view():
    ours = Interactive([], panel("First", [], "grey"))._repr_mimebundle_()
    theirs = ipywidgets.IntSlider()._repr_mimebundle_()
    cells = [{"outputs": [{"data": dict(ours)}, {"data": dict(theirs)}, {"text": "printed"}]}, {}]
    before_save({"type": "notebook", "content": {"cells": cells}}, path="a.ipynb")
    assert set(cells[0]["outputs"][0]["data"]) == {"text/html", "text/plain"}
    assert cells[0]["outputs"][1]["data"] == theirs


@pytest.mark.parametrize("scripted_first", [True, False])
def test_the_same_words_are_labelled_by_where_they_came_from(server, scripted_first):
    lesson = connect("03_tools")
    clients = [("Scripted model", FakeModel(["Hello."] * 3).client), ("Model", lesson.client)]
    said = []
    for label, client in clients if scripted_first else reversed(clients):
        response = client.chat.completions.create(model="m", messages=HELLO)
        assistant = Assistant(client, "m")
        assistant.ask("Hello")
        assistant.ask("Hello", stream=True)
        said += [(label, one) for one in (response.choices[0].message, *assistant.messages[1::2])]
    assert [repr(show(one)) for _, one in said] == [f"{label}: Hello." for label, _ in said]


def test_a_correction_is_shown_as_the_programs_and_the_same_words_from_a_user_are_not():
    class Place(BaseModel):
        city: str

    model = FakeModel(["Oslo.", Place(city="Oslo"), Place(city="Oslo")])
    assistant = Assistant(model.client, model.model, output_type=Place)
    assistant.ask("Where?")
    assistant.ask(assistant.messages[2]["content"])
    assert repr(show(assistant.messages)).count("Our program") == 1
