"""Lesson 04's figure."""

from bs4 import BeautifulSoup

from helpers.teaching.techniques import technique_tabs


def tabs(job, form, question, reply):
    def messages(system):
        return [{"role": "system", "content": system}, {"role": "user", "content": question}]

    requests = {
        "Tools": {"messages": messages(job), "tools": [form]},
        "Prompt-forced JSON": {"messages": messages(job + form)},
    }
    replies = dict.fromkeys(requests, [{"role": "assistant", "content": reply}])
    return technique_tabs(requests, replies)


def test_only_what_a_technique_adds_is_marked():
    lines = repr(tabs("Be kind. ", "Use JSON.", "Hi", "Hello")).splitlines()
    assert [line for line in lines if line[0] == "+"] == ['+ tools=["Use JSON."]', "+ Use JSON."]
    assert lines.count("System: Be kind.") == lines.count("Model: Hello") == 2


def test_requests_and_replies_stay_text():
    assert BeautifulSoup(tabs(*["<img src=x>"] * 4).html, "html.parser").find("img") is None
