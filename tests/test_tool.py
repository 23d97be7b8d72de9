import datetime
import enum
import json
from typing import Literal

import pytest
from pydantic import BaseModel

from helpers import CourseError, Tool, ToolError
from helpers.liquor import get_categories, get_products
from helpers.weather import get_current_weather


def book(title: str, seats: int = 2, area: Literal["bar", "patio"] = "bar", tip: float = 0):
    """Book a table.

    Args:
        title: Whose name it is under.
    """
    return title, seats, area


BOOK = Tool.from_function(book)


def test_the_schema_comes_from_the_signature_and_docstring():
    assert (BOOK.name, BOOK.description) == ("book", "Book a table.")
    assert BOOK.parameters["required"] == ["title"]
    title = {"type": "string", "description": "Whose name it is under."}
    assert BOOK.parameters["properties"]["title"] == title


def test_the_three_forms():
    function = {"name": "book", "description": "Book a table.", "parameters": BOOK.parameters}
    assert BOOK.as_legacy() == function
    assert BOOK.as_chat() == {"type": "function", "function": function}
    assert BOOK.as_responses() == {"type": "function", **function, "strict": False}


@pytest.mark.parametrize("function", [book, get_products, get_categories, get_current_weather])
def test_the_strict_form_keeps_the_rules(function):
    tool = Tool.from_function(function)
    before = json.dumps(tool.parameters)
    strict = tool.as_chat(strict=True)["function"]
    schema = strict["parameters"]
    assert strict["strict"] is True and schema["additionalProperties"] is False
    assert schema["required"] == list(schema["properties"])
    assert json.dumps(tool.parameters) == before


def test_the_nulls_of_a_strict_call_mean_the_defaults():
    assert BOOK.run('{"title": "Ana", "seats": null, "area": null}') == ("Ana", 2, "bar")


def test_a_whole_float_is_an_integer_for_an_explicit_schema():
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    assert Tool("count", "", schema, lambda n: list(range(n))).run('{"n": 2.0}') == [0, 1]


def test_rich_types_arrive_as_themselves():
    class Size(enum.Enum):
        BIG = "big"

    class Line(BaseModel):
        size: Size
        count: int = 1

    def deliver(day: datetime.date, lines: list[Line]):
        return day, lines

    tool = Tool.from_function(deliver)
    got = tool.run('{"day": "2027-01-02", "lines": [{"size": "big", "count": null}]}')
    assert got == (datetime.date(2027, 1, 2), [Line(size=Size.BIG)])
    line = tool.as_chat(strict=True)["function"]["parameters"]["$defs"]["Line"]
    assert (line["required"], line["additionalProperties"]) == (["size", "count"], False)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "'title' is a required"),
        ('{"title": null}', "title"),
        ('{"title": "a", "seats": "2"}', "seats"),
        ('{"title": "a", "seats": true}', "seats"),
        ('{"title": "a", "area": "roof"}', "area"),
        ('{"title": "a", "pets": 1}', "pets"),
        ('{"title": "a"}{"title": "b"}', "not one valid JSON object"),
        ('{"title": "a', "not one valid JSON object"),
        ('{"title": "a", "title": "b"}', "appears twice"),
        ('{"title": "a", "tip": NaN}', "finite"),
        ('{"title": "a", "tip": 1e999}', "finite"),
        ("[1]", "must be a JSON object"),
        pytest.param(json.dumps({"title": "a" * 100_000}), "too long", id="long"),
        pytest.param('{"title":' + "[" * 32 + "]" * 32 + "}", "too deeply", id="deep"),
        pytest.param("[" * 90_000, "too deeply", id="very deep"),
    ],
)
def test_bad_arguments_are_refused_with_the_reason(arguments, named):
    with pytest.raises(ToolError, match=named) as caught:
        BOOK.run(arguments)
    assert len(str(caught.value)) < 1000


async def later(): ...


def positional(*values): ...


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tool("shop.lookup", "", {}, print), "Rename"),
        (lambda: Tool("t", "", {"type": "text"}, print), "Fix the schema"),
        (lambda: Tool.from_function(later), "async"),
        (lambda: Tool.from_function(positional), "by name"),
        (lambda: Tool("t", "", {"allOf": [{}]}, print).as_chat(strict=True), "allOf"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_at_once(make, cause):
    with pytest.raises(CourseError, match=cause):
        make()
