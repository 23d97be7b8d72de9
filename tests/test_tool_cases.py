import json
from collections import Counter

import pytest

from helpers import CourseError
from helpers.testing import FakeModel, call, cut_off
from helpers.tool_cases import is_right, load_tool_cases, other_tools

CASE = {"kind": "one call", "message": "¿Gin?", "calls": [{"name": "f", "arguments": {"n": 1}}]}


def saved(folder, *cases, encoding="utf-8", format=1):
    path = folder / "mine.json"
    path.write_text(json.dumps({"format": format, "cases": cases}, ensure_ascii=False), encoding)
    return path


def test_there_are_five_cases_of_each_kind_and_none_needs_another_tool():
    cases = load_tool_cases()
    assert list(Counter(case["kind"] for case in cases).values()) == [5] * 5
    needed = {call["name"] for case in cases for call in case["calls"]}
    assert len({tool["name"] for tool in other_tools()} - needed) == 17


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_your_own_loads_as_an_editor_saves_it(tmp_path, encoding):
    path = saved(tmp_path, {**CASE, "kind": "one call "}, encoding=encoding)
    assert load_tool_cases(path) == [CASE]


@pytest.mark.parametrize(
    "change",
    [{"message": " "}, {"call": []}, {"calls": [{"name": "f", "arguments": {"query": ""}}]}],
)
def test_a_bad_case_is_named(tmp_path, change):
    with pytest.raises(CourseError, match=r"mine\.json.*entry 2"):
        load_tool_cases(saved(tmp_path, CASE, CASE | change))


def test_a_later_format_is_refused(tmp_path):
    with pytest.raises(CourseError, match="format"):
        load_tool_cases(saved(tmp_path, CASE, format=2))


def test_a_right_reply_makes_the_labelled_calls_and_no_others():
    def scored(labels, step):
        fake = FakeModel([step])
        question = [{"role": "user", "content": "Hi"}]
        response = fake.client.chat.completions.create(model=fake.model, messages=question)
        return is_right({"calls": labels}, response)

    gin, rum = ({"name": "search", "arguments": {"query": drink}} for drink in ("gin", "rum"))
    assert scored([gin, rum], [call("search", query="Rum"), call("search", query="dry gin")])
    assert not scored([gin, rum], [call("search", query="gin and rum"), call("search", query="x")])
    for wrong in (call("lookup", query="gin"), call("search", "{"), call("search", query=1), "Yes"):
        assert not scored([gin], wrong)
    assert scored([], "Which one?")
    for wrong in (cut_off("Which"), '{"name": "search"}', call("search", query="gin")):
        assert not scored([], wrong)
