"""Lesson 04's figure."""

import pytest
from bs4 import BeautifulSoup

from helpers.teaching.techniques import GET_PRODUCTS, compare_techniques
from helpers.testing import FakeModel, call


def messages(system, question):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def requests(job="Be kind. ", form="Use JSON.", question="Hi"):
    tool = {"type": "function", "function": {**GET_PRODUCTS, "description": form}}
    return {
        "Tools": {"messages": messages(job, question), "tools": [tool]},
        "Prompt-forced JSON": {"messages": messages(job + form, question)},
    }


def compare(script, requests, facts=()):
    return compare_techniques(FakeModel(script), {"Job": requests}, {"Job": facts})


def page_of(view):
    return BeautifulSoup(view.html, "html.parser")


def test_only_what_a_technique_adds_is_marked():
    page = page_of(compare(["Hello"] * 2, requests()))
    added = [mark.find_next_sibling().text for mark in page.find_all("b", string="+")]
    assert [text.splitlines()[0] for text in added] == ["tools=[", "Use JSON."]


def test_requests_and_replies_stay_text():
    tag = "<img src=x>"
    assert page_of(compare([tag] * 2, requests(tag, tag, tag))).find("img") is None


def test_the_table_judges_the_answer_and_not_the_result():
    script = [call("get_products", search="gin"), "It is cheap.", '{"pesos": 22990}']
    view = compare(script, requests(), facts=[22990])
    assert repr(view).splitlines()[1:3] == [
        "Tools | not JSON, not true",
        "Prompt-forced JSON | JSON, true",
    ]
    assert "22990" in page_of(view).select_one("section section").text


def test_a_forced_call_is_the_answer_and_is_not_run():
    forced = {"Tools": requests()["Tools"] | {"tool_choice": "required"}}
    text = repr(compare([call("get_products", search="gin")], forced))
    assert text.splitlines()[1] == "Tools | JSON"
    assert "Result" not in text


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("-3.0°C, 22,990.", "true"),
        ("3, 22990", "not true"),
        ("-3.5, 22990", "not true"),
        ("-3, 122990", "not true"),
    ],
)
def test_a_fact_has_to_be_the_whole_number(answer, found):
    assert f"Tools | not JSON, {found}\n" in repr(compare([answer] * 2, requests(), [-3, 22990]))
