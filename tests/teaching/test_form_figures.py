"""The figures of lessons 09 and 10, past what their recordings show."""

import json
import re
from html import unescape

import pytest
from support.chat_wire import chunk

from helpers import Tool
from helpers.teaching.api_forms import in_each_form
from helpers.teaching.fragments import step_through_stream
from toolcalling import CourseError

HOSTILE = "<img src=x onerror=alert(1)>"


def assemble(fragments):
    texts = {}
    for one in fragments:
        texts[one["index"]] = texts.get(one["index"], "") + one["function"]["arguments"]
    return {"tool_calls": [{"function": {"name": "f", "arguments": a}} for a in texts.values()]}


def piece(index, arguments):
    return chunk(tool_calls=[{"index": index, "function": {"arguments": arguments}}])


def views(figure):
    return re.findall(r"(?s)<section>(.*?)</section>", figure.html)


def marks(html):
    return [unescape(text) for text in re.findall(r"<mark[^>]*>(.*?)</mark>", html)]


def test_each_step_marks_what_is_new_and_says_which_calls_parse():
    chunks = [piece(0, '{"a"'), piece(1, "{"), piece(0, ": 1}"), chunk("length"), {"choices": []}]
    steps = views(step_through_stream(chunks, assemble))
    assert list(map(marks, steps)) == [['{"a"'], ["{"], [": 1}"], []]
    assert [step.count("so far: parses") for step in steps] == [0, 0, 1, 1]
    assert [step.count("does not parse yet") for step in steps] == [1, 2, 1, 1]
    assert "length" in steps[-1]


def test_a_step_may_hold_several_fragments_and_the_last_holds_what_is_left():
    chunks = [piece(0, '{"a"'), piece(0, ": 1"), piece(0, "}")]
    steps = views(step_through_stream(chunks, assemble, at_a_time=2))
    assert list(map(marks, steps)) == [['{"a": 1'], ["}"], []]


def test_a_stream_with_no_calls_and_no_end_still_has_a_step():
    figure = step_through_stream([chunk(content="Hi"), {"choices": [{}]}], assemble)
    assert figure.text.startswith('[Step 1 of 1]\nThe stream ends: {"finish_reason": null}')


def get_weather(city: str):
    """Get the weather."""


def forms(replies, city="Lima"):
    return in_each_form(Tool.from_function(get_weather), {"city": city}, {"in": city}, replies)


def test_every_form_marks_the_same_schema_arguments_link_and_output():
    tabs = views(forms({}))
    assert len(tabs) == 5
    for tab in tabs:
        fields = [json.loads(f"{{{mark}}}").popitem()[1] for mark in marks(tab) if ":" in mark]
        schema, *others = fields
        assert schema["required"] == ["city"]
        assert len(others) == 4
        assert {"city": "Lima"} in others or '{"city": "Lima"}' in others
        assert '{"in": "Lima"}' in others
        assert sum(others.count(field) == 2 for field in others) == 2  # both ends of the link


def test_only_a_call_that_a_reply_holds_is_credited_to_its_model():
    use = {"type": "tool_use", "id": "real", "name": "get_weather", "input": {}}
    replies = {
        "Anthropic": {"model": "tiny", "content": [{"type": "text", "text": "Hm."}, use]},
        "Responses": {"model": "silent", "output": [{"type": "message"}]},
    }
    text = forms(replies).text
    assert text.count("sent by tiny") == 1
    assert '"tool_use_id": "real"' in text
    assert text.count("written from the documented shape") == 4
    assert "silent" not in text
    with pytest.raises(CourseError, match="no form 'Gemini'"):
        forms({"Gemini": {}})


def test_a_models_text_stays_text():
    use = {"type": "tool_use", "id": HOSTILE, "name": HOSTILE, HOSTILE: 1, "input": HOSTILE}
    assert "<img" not in forms({"Anthropic": {"model": HOSTILE, "content": [use]}}, HOSTILE).html
    assert "<img" not in step_through_stream([piece(0, HOSTILE)] * 2, assemble).html
