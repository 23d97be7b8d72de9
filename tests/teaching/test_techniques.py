"""Lesson 04's figure."""

import pytest
from bs4 import BeautifulSoup

from helpers.teaching.techniques import GET_PRODUCTS, Job, compare_techniques
from helpers.testing import FakeModel, call

SEARCH = call("get_products", search="gin")


def compare(script, question="Hi", system="Be kind. ", form="Use JSON.", **options):
    function = {**GET_PRODUCTS, "description": form}
    job = Job("Job", question, system, form, function, **options)
    return compare_techniques(FakeModel(script), job)


def page_of(view):
    return BeautifulSoup(view.html, "html.parser")


def outcomes(view):
    return [line.split(" | ")[1] for line in repr(view).splitlines()[1:5]]


def test_only_what_a_technique_adds_is_marked():
    page = page_of(compare(["Hello"] * 4))
    added = [mark.find_next_sibling().text for mark in page.find_all("b", string="+")]
    starts = ["Use JSON.", "functions", "tools", "Use JSON.", "response_format"]
    assert [text.split("=")[0] for text in added] == starts


def test_requests_and_replies_stay_text():
    tag = "<img src=x> JSON"
    assert page_of(compare([tag] * 4, tag, tag, tag)).find("img") is None


def test_the_table_judges_the_answer_and_not_the_result():
    price = '{"pesos": 22990}'
    view = compare([f"Here: {price}", "No.", SEARCH, "It is cheap.", price], true_numbers=[22990])
    assert outcomes(view) == [
        "wrapped JSON, true",
        "prose, not true",
        "prose, not true",
        "JSON, true",
    ]
    assert "22990" in page_of(view).select("section section")[2].text


def test_a_forced_call_is_the_answer_and_is_not_run():
    view = compare(["Hello", SEARCH, SEARCH, "{}"], forced=True)
    assert outcomes(view) == ["prose", "JSON", "JSON", "JSON"]
    assert "Result" not in repr(view)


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
    assert outcomes(compare([answer] * 4, true_numbers=[-3, 22990])) == [f"prose, {found}"] * 4
