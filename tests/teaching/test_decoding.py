"""Lesson 05's figure. The probabilities here are made up, to reach each of its cases."""

from math import log

import pytest
from bs4 import BeautifulSoup
from openai.types.chat import ChatCompletionTokenLogprob

from helpers.teaching.decoding import token_steps


def token(text, probability, top):
    others = [{"token": other, "logprob": log(p)} for other, p in top.items()]
    return ChatCompletionTokenLogprob(token=text, logprob=log(probability), top_logprobs=others)


@pytest.mark.parametrize(
    ("written", "ending"),
    [
        (token("a", 0.6, {"a": 0.6, "b": 0.3}), "gets its first choice. a 60.0% written, b 30.0%"),
        (token("b", 0.4, {"a": 0.4, "b": 0.4}), "gets its first choice. b 40.0% written, a 40.0%"),
        (
            token("b", 0.3, {"a": 0.6, "b": 0.3, " c\n": 0.1}),
            "model's first choice. a 60.0% forbidden, b 30.0% written, ␣c↵ 10.0%",
        ),
        (token("", 1e-6, {"a": 0.9999}), "choice. a >99.9% forbidden, (end) <0.1% written"),
    ],
)
def test_only_a_likelier_token_is_called_forbidden(written, ending):
    assert repr(token_steps([written])).endswith(ending)


def test_a_token_stays_text():
    figure = token_steps([token("<img src=x>", 0.1, {"<img src=y>": 0.9})])
    page = BeautifulSoup(figure.html, "html.parser")
    assert page.find("img") is None
    assert "<img src=x>" in page.get_text()
