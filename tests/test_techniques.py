"""Lesson 04's figures."""

import pytest
from bs4 import BeautifulSoup

from helpers.teaching.techniques import GET_PRODUCTS, technique_table, technique_tabs
from helpers.testing import FakeModel, call


def messages(system, question):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def requests(job="Be kind. ", form="Use JSON.", question="Hi"):
    tool = {"type": "function", "function": {**GET_PRODUCTS, "description": form}}
    return {
        "Tools": {"messages": messages(job, question), "tools": [tool]},
        "Prompt-forced JSON": {"messages": messages(job + form, question)},
    }


def test_only_what_a_technique_adds_is_marked():
    lines = repr(technique_tabs(FakeModel(["Hello"] * 2), requests())).splitlines()
    assert [line for line in lines if line[0] == "+"] == ["+ tools=[", "+ Use JSON."]
    assert lines.count("System: Be kind.") == lines.count("Scripted model: Hello") == 2


def test_requests_and_replies_stay_text():
    tag = "<img src=x>"
    view = technique_table(FakeModel([tag] * 2), requests(tag, tag, tag), facts=[])
    assert BeautifulSoup(view.html, "html.parser").find("img") is None


def test_the_table_judges_the_answer_and_not_the_result_and_folds_the_tabs():
    model = FakeModel([call("get_products", search="gin"), "It is cheap.", '{"pesos": 22990}'])
    view = technique_table(model, requests(), facts=[22990])
    assert repr(view).splitlines()[1:3] == [
        "Tools | 2 | no | no | It is cheap.",
        'Prompt-forced JSON | 1 | yes | yes | {"pesos": 22990}',
    ]
    assert "22990" in BeautifulSoup(view.html, "html.parser").select_one("details section").text


def test_a_finished_conversation_gets_the_last_row_and_is_not_sent_again():
    model = FakeModel(['{"pesos": 22990}', "Hello", "Hello"])
    asked = messages("Be kind.", "Hi")
    reply = model.client.chat.completions.create(model=model.model, messages=asked).choices[0]
    view = technique_table(model, requests(), facts=[22990], combined=[*asked, reply.message])
    assert repr(view).splitlines()[3] == 'Tools, then JSON mode | 1 | yes | yes | {"pesos": 22990}'


@pytest.mark.parametrize(
    ("answer", "found"),
    [("-3.0°C, 22,990.", "yes"), ("3, 22990", "no"), ("-3.5, 22990", "no"), ("-3, 122990", "no")],
)
def test_a_fact_has_to_be_the_whole_number(answer, found):
    view = technique_table(FakeModel([answer] * 2), requests(), facts=[-3, 22990])
    assert f"Tools | 1 | no | {found} |" in repr(view)
