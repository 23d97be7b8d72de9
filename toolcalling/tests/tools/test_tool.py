import datetime
import enum
import functools
import json
import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

import pytest
from pydantic import AnyUrl, BaseModel, Field

from toolcalling import CourseError, Tool, ToolError

if TYPE_CHECKING:
    from decimal import Decimal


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


def test_the_strict_form_keeps_the_rules():
    tool = Tool.from_function(book)
    before = json.dumps(tool.parameters)
    strict = tool.as_chat(strict=True)["function"]
    schema = strict["parameters"]
    assert strict["strict"] is True
    assert schema["additionalProperties"] is False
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


def positional(*values): ...


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tool("shop.lookup", "", {}, print), "Rename"),
        (lambda: Tool("t", "", {"type": "text"}, print), "Fix the schema"),
        (lambda: Tool("t", "", {}, print, timeout=0), "seconds above 0"),
        (lambda: Tool("t", "", {}, print, timeout="5"), "seconds above 0"),
        (lambda: Tool.from_function(lambda: 1), "Rename"),
        (lambda: Tool.from_function(positional), "by name"),
        (lambda: Tool("t", "", {"allOf": [{}]}, print).as_chat(strict=True), "allOf"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_at_once(make, cause):
    with pytest.raises(CourseError, match=cause):
        make()


def orders(user_id: int, status: str = "open"):
    """List orders.

    Args:
        user_id: Whose.
        status: Which.
    """
    return user_id, status


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@pytest.mark.parametrize(
    "bound",
    [
        functools.partial(orders, user_id=7),
        functools.partial(orders, 7),
        functools.update_wrapper(functools.partial(orders, user_id=7), orders),
        logged(functools.update_wrapper(functools.partial(orders, user_id=7), orders)),
        functools.partial(logged(orders), user_id=7),
        functools.partial(functools.cache(orders), user_id=7),
        functools.cache(functools.partial(orders, user_id=7)),
    ],
)
def test_a_bound_argument_is_out_of_the_models_reach(bound):
    tool = Tool.from_function(bound)
    assert (tool.name, tool.description) == ("orders", "List orders.")
    assert list(tool.parameters["properties"]) == ["status"]
    assert tool.run('{"status": "sent"}') == (7, "sent")
    with pytest.raises(ToolError, match="user_id"):
        tool.run('{"user_id": 8}')


def test_free_keywords_cannot_override_a_bound_argument():
    def search(**filters: int):
        return filters

    tool = Tool.from_function(functools.partial(search, user_id=7))
    assert tool.run('{"year": 2026}') == {"user_id": 7, "year": 2026}
    with pytest.raises(ToolError, match="user_id: this is not yours to set"):
        tool.run('{"user_id": 8}')


def test_a_cached_function_and_a_decorated_method():
    class Shop:
        @logged
        def open_on(self, day: datetime.date):
            return day.year

    assert Tool.from_function(functools.cache(book)).parameters == BOOK.parameters
    assert Tool.from_function(Shop().open_on).run('{"day": "2027-01-02"}') == 2027


def test_only_the_types_that_the_model_fills_in_have_to_be_importable():
    def price(rate: "Decimal", day: "datetime.date") -> "Decimal":
        return day

    tool = Tool.from_function(functools.partial(price, rate=1))
    assert tool.run('{"day": "2027-01-02"}') == datetime.date(2027, 1, 2)
    with pytest.raises(CourseError, match=r"price\(rate: .*'Decimal' is not defined"):
        Tool.from_function(price)


@pytest.mark.parametrize("strict", [False, True])
def test_null_is_none_wherever_the_schema_allows_it(strict):
    def pour(size: Literal["small", None] = "small", ice: int | None = 2, cups: int = 1):
        return size, ice, cups

    tool = Tool.from_function(pour, strict=strict)
    assert tool.run('{"size": null, "ice": null, "cups": null}') == (None, None, 1)


@pytest.mark.parametrize("pointer", ["#/properties/a/anyOf/0", "#/$defs/a~1b", "#whole"])
def test_a_reference_may_point_anywhere_in_the_schema(pointer):
    whole = {"type": "integer"}
    schema = {
        "properties": {"a": {"anyOf": [whole, {"type": "null"}]}, "b": {"$ref": pointer}},
        "$defs": {"a/b": {**whole, "$anchor": "whole"}},
    }
    tool = Tool("t", "", schema, print)
    assert repr(tool.validate('{"b": 2.0}')) == "{'b': 2}"
    with pytest.raises(ToolError, match="b: 'x' is not of type"):
        tool.validate('{"b": "x"}')


def test_a_reference_to_an_address_is_never_fetched():
    tool = Tool("t", "", {"properties": {"a": {"$ref": "http://127.0.0.1:9/a"}}}, print)
    with pytest.raises(ToolError, match="not in it"):
        tool.validate('{"a": 1}')


def test_validate_knows_what_only_the_types_can_tell_and_runs_nothing():
    def deliver(day: datetime.date):
        pytest.fail("validate ran the function")

    tool = Tool.from_function(deliver)
    assert tool.validate('{"day": "2027-01-02"}') == {"day": "2027-01-02"}
    with pytest.raises(ToolError, match="Invalid arguments for deliver. day: "):
        tool.validate('{"day": "next Friday"}')


@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime, list[datetime.date] | None])
@pytest.mark.parametrize("number", ["0", "86400", "+86400.0", "-86400"])
def test_a_number_is_not_read_as_seconds_since_1970(kind, number):
    def deliver(day: kind): ...

    tool = Tool.from_function(deliver)
    wrap = (lambda day: day) if isinstance(kind, type) else (lambda day: [day])
    assert tool.validate(json.dumps({"day": wrap("2027-01-02")}))
    with pytest.raises(ToolError, match="deliver. day.* is not a 'date"):
        tool.validate(json.dumps({"day": wrap(number)}))


def test_a_default_that_json_cannot_hold_is_used_and_not_offered():
    def search(most: float = math.inf, limit: int = 3):
        return most

    tool = Tool.from_function(search)
    assert json.dumps(tool.as_chat(), allow_nan=False).count('"default"') == 1
    assert tool.run("{}") == math.inf


def test_unique_items_are_compared_as_json_does():
    tool = Tool("t", "", {"properties": {"all": {"uniqueItems": True}}}, print)
    many = [{"n": n} for n in range(7000)]
    assert tool.validate(json.dumps({"all": [*many, 1, True]}))
    for twice in ([*many, {"n": 5.0}], [{"a": 1, "b": 2}, {"b": 2, "a": 1}]):
        with pytest.raises(ToolError, match="all: "):
            tool.validate(json.dumps({"all": twice}))


class Sum(BaseModel):
    kind: Literal["sum"]
    of: "Sum | Product | int"


class Product(BaseModel):
    kind: Literal["product"]
    of: "Sum | Product | int"


def test_work_that_doubles_at_each_level_is_refused():
    def work_out(sum: Sum):
        return "fine"

    def nested(levels):
        return '{"sum": ' + '{"kind": "sum", "of": ' * levels + "1" + "}" * (levels + 1)

    tool = Tool.from_function(work_out)
    with pytest.raises(ToolError, match="too large or too deeply nested"):
        tool.run(nested(30))
    assert tool.run(nested(6)) == "fine"


def test_the_longest_plain_list_is_not_too_much_work():
    def total(numbers: list[Annotated[int, Field(ge=0)]]):
        return sum(numbers)

    assert Tool.from_function(total).run(json.dumps({"numbers": [1] * 33_000})) == 33_000


class Colour(enum.Enum):
    RED = "red"


def test_a_strict_tool_has_only_what_openai_takes_and_still_validates_the_rest():
    def paint(colour: Colour, walls: set[str], photo: AnyUrl, coats: Literal[1, None] = 1):
        """Paint.

        Args:
            colour: Which.
        """

    tool = Tool.from_function(paint, strict=True)
    assert tool.as_responses()["strict"]
    assert "strict" not in tool.as_chat(False)["function"]
    assert tool.as_chat()["function"]["parameters"]["properties"] == {
        "colour": {"description": "Which.", "anyOf": [{"$ref": "#/$defs/Colour"}]},
        "walls": {"type": "array", "items": {"type": "string"}},
        "photo": {"type": "string", "minLength": 1},
        "coats": {"type": ["integer", "null"], "enum": [1, None]},
    }
    with pytest.raises(ToolError, match="walls"):
        tool.validate('{"colour": "red", "walls": ["a", "a"], "photo": "https://a.example"}')


@pytest.mark.parametrize("kind", [dict, dict[str, int], list, Any, tuple[int, str], dict | None])
def test_a_field_that_cannot_be_strict_is_named(kind):
    def note(extras: kind): ...

    with pytest.raises(CourseError, match="as extras does"):
        Tool.from_function(note, strict=True)


def test_an_object_with_no_properties_is_not_made_one_that_must_be_empty():
    schema = {"properties": {"order": {"properties": {"extras": {"type": "object"}}}}}
    with pytest.raises(CourseError, match="free keys, as order.extras does"):
        Tool("t", "", schema, print, strict=True)
    assert Tool("t", "", {"type": "object"}, print, strict=True).validate("") == {}


def test_the_whole_of_a_strict_schema():
    day = {"type": "string", "format": "date"}
    schema = {
        "properties": {
            "day": {**day, "description": "When.", "default": "2027-01-01"},
            "kind": {"const": "gift"},
            "box": {"properties": {"to": {"$ref": "#/$defs/Day"}}, "required": ["to"]},
            "nothing": {"type": "object", "additionalProperties": False},
        },
        "required": ["kind", "box", "nothing"],
        "$defs": {"Day": day},
    }

    def closed(**properties):
        rules = {"type": "object", "required": list(properties), "additionalProperties": False}
        return {"properties": properties, **rules}

    assert Tool("t", "", schema, print).as_responses(strict=True)["parameters"] == {
        "$defs": {"Day": day},
        **closed(
            day={"anyOf": [day, {"type": "null"}], "description": "When."},
            kind={"const": "gift", "type": ["string"]},
            box=closed(to={"$ref": "#/$defs/Day"}),
            nothing=closed(),
        ),
    }


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"anyOf": [{"type": "object"}]}, "anyOf, as the top level"),
        ({"$ref": "#"}, "ref, as the top level"),
        ({"additionalProperties": True}, "free keys, as the top level"),
        ({"properties": {"a": {"type": "array"}}}, "list of no particular type, as a"),
        ({"properties": {"a": {"type": "null"}, "b": {"$ref": "#/properties/a"}}}, "defs, as b"),
    ],
)
def test_what_strict_cannot_say_is_refused(schema, cause):
    with pytest.raises(CourseError, match=cause):
        Tool("t", "", schema, print, strict=True)


def test_items_that_differ_by_a_fraction_or_need_not_be_unique():
    schema = {"properties": {"a": {"uniqueItems": True}, "b": {"uniqueItems": False}}}
    values = {"a": [1.1, 1.2], "b": [1, 1]}
    assert Tool("t", "", schema, print).validate(json.dumps(values)) == values


def test_this_or_that_says_what_was_wrong_with_each():
    def weather(location: str, unit: Literal["celsius", "fahrenheit"] | None = None):
        """Get the weather."""

    with pytest.raises(ToolError, match="unit: 'kelvin' is not one of .* and .* of type 'null'"):
        Tool.from_function(weather).validate('{"location": "a", "unit": "kelvin"}')


def test_an_offer_is_a_copy():
    BOOK.as_legacy()["parameters"]["properties"].clear()
    assert "title" in BOOK.parameters["properties"]


def test_a_reference_to_nothing_is_refused_when_the_tool_is_made():
    with pytest.raises(CourseError, match="it has no #/\\$defs/Item"):
        Tool("t", "", {"properties": {"a": {"$ref": "#/$defs/Item"}}}, print)
