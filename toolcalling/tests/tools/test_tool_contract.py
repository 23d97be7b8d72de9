"""What a model is offered, what it is held to and what runs are the same thing."""

import dataclasses
import datetime
import decimal
import json
import random
from functools import cache, partial
from typing import Annotated

import openai
import pytest
from pydantic import BaseModel, ConfigDict, Field
from support.chat_wire import HELLO
from typing_extensions import TypedDict

from toolcalling import Assistant, CourseError, Tool, ToolError
from toolcalling.testing import FakeModel
from toolcalling.tools.signatures import is_async

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
NAMED = {"type": "object", "properties": {"name": {"type": "string"}}}


def tool_of(field, **top):
    return Tool("t", "", {"type": "object", "properties": {"x": field}, **top}, print)


def typed(kind):
    def take(x: kind):
        return x

    return Tool.from_function(take)


def takes(tool, value):
    try:
        return tool.validate(json.dumps({"x": value})) == {"x": value}
    except ToolError:
        return False


def orders(user_id, status="open", **more):
    return user_id, status


@pytest.mark.parametrize(
    "function",
    [
        partial(orders, user_id=1),
        partial(orders, 1),
        partial(cache(partial(orders, user_id=1)), page=2),
        Tool.from_function(partial(orders, user_id=1)).function,
    ],
)
@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        ({}, False),
        ({"properties": {"status": {"type": "string"}}}, True),
        ({"properties": {"user_id": {"type": "integer"}}}, True),
        ({"properties": {}, "additionalProperties": True}, False),
    ],
)
def test_no_schema_lets_a_call_set_a_bound_argument(function, schema, strict):
    tool = Tool("orders", "", schema, function, strict=strict)
    assert tool.run("{}") == (1, "open")
    with pytest.raises(ToolError, match="user_id"):
        tool.run('{"user_id": 2}')


class Item(BaseModel):
    name: str
    dry_run: bool = Field(False, alias="dry")


@dataclasses.dataclass
class Line:
    name: str


class Entry(TypedDict):
    name: str


class Gift(BaseModel):
    name: str
    note: str = ""


@pytest.mark.parametrize("kind", [Item, Line, Entry, Item | None, Item | Gift])
@pytest.mark.parametrize("stray", ["dryRun", "dry_run"])
def test_a_misspelt_field_is_refused_in_any_type(kind, stray):
    tool = typed(dict[str, list[tuple[int, kind]]])
    assert takes(tool, {"a": [[1, {"name": "gin"}]]})
    with pytest.raises(ToolError, match=f"x.a.0.1.{stray}: there is no such field.*name"):
        tool.validate(json.dumps({"x": {"a": [[1, {"name": "gin", stray: True}]]}}))


def test_one_alternative_must_list_every_field():
    tool = typed(Item | Gift)
    assert tool.run('{"x": {"name": "a", "note": "b"}}') == Gift(name="a", note="b")
    assert not takes(tool, {"name": "a", "note": "b", "dry": True})


def test_a_model_may_say_that_it_takes_more():
    class Open(Gift, extra="allow"): ...

    assert typed(Open).run('{"x": {"name": "a", "size": 1}}').size == 1


SIZED = {"properties": {"size": {"type": "integer"}}}


@pytest.mark.parametrize(
    "field",
    [
        {"allOf": [{"$ref": "#/$defs/Named"}, SIZED]},
        {**NAMED, "oneOf": [SIZED, {"required": ["other"]}]},
        {**NAMED, "if": {"required": ["name"]}, "then": SIZED},
        {**NAMED, "dependentSchemas": {"name": SIZED}},
        {**NAMED, "patternProperties": {r"^s\p{L}+$": {}}},
        {**NAMED, "patternProperties": {r"^s\p{L}+$": {}}, "additionalProperties": False},
        {**NAMED, "required": ["size"]},
    ],
)
def test_fields_may_be_listed_in_several_places(field):
    tool = tool_of(field, **{"$defs": {"Named": NAMED}})
    assert takes(tool, {"name": "a", "size": 1})
    assert not takes(tool, {"name": "a", "size": 1, "colour": "red"})
    assert tool.as_legacy()["parameters"]["properties"]["x"] == field


def test_every_price_is_a_multiple_of_a_cent():
    tool = typed(list[Annotated[float, Field(multiple_of=0.01)]])
    assert takes(tool, [19.99, *(n / 100 for n in random.Random(0).sample(range(10_001), 500))])
    assert not takes(tool, [19.995])


def test_what_pydantic_takes_only_from_json_runs():
    class Stay(BaseModel):
        model_config = ConfigDict(strict=True)
        days: tuple[datetime.date, ...]
        price: decimal.Decimal

    tool = typed(Stay)
    stay = tool.run('{"x": {"days": ["2027-01-02"], "price": "1.10"}}')
    assert stay == Stay(days=(datetime.date(2027, 1, 2),), price=decimal.Decimal("1.10"))
    assert tool.function(x=stay) is stay


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2027-01-02", "2027-02-30"),
        ("date-time", "2027-01-02T10:00:00Z", "2027"),
        ("time", "10:00:00", "25:00:00"),
        ("duration", "PT1H", "Pause"),
        ("email", "a@b.example", "a@"),
        ("hostname", "b.example", "-b.example"),
        ("ipv4", "10.0.0.1", "10.0.0"),
        ("ipv6", "::1", "::g"),
        ("uri", "https://b.example/a", "b.example"),
        ("uuid", "12345678-1234-1234-1234-123456789abc", "1234"),
    ],
)
def test_a_format_is_checked(name, good, bad):
    hinted = typed(Annotated[str, Field(json_schema_extra={"format": name})])
    for tool in (tool_of({"type": "string", "format": name}), hinted):
        assert [takes(tool, text) for text in (good, bad, "next Friday")] == [True, False, False]


def test_a_schema_is_read_by_its_own_draft():
    pair = tool_of({"items": [{"type": "integer"}, NAMED]}, **{"$schema": DRAFT_7})
    assert takes(pair, [1, {"name": "a"}])
    assert not takes(pair, ["1"])
    assert not takes(pair, [1, {"nmae": "a"}])
    card = tool_of({"dependencies": {"card": ["cvc"]}}, **{"$schema": DRAFT_7})
    assert takes(card, {"card": 1, "cvc": 2})
    assert not takes(card, {"card": 1})
    draft_4 = {"$schema": DRAFT_7.replace("7", "4")}
    above = tool_of({"minimum": 0, "exclusiveMinimum": True}, **draft_4)
    assert takes(above, 1)
    assert not takes(above, 0)


def test_a_pattern_may_name_letters_and_cannot_run_for_ever(monkeypatch):
    letters = tool_of({"pattern": r"^\p{L}+$"})
    assert takes(letters, "Viña上")
    assert not takes(letters, "a1")
    monkeypatch.setattr("toolcalling.tools.keywords.MAX_CHECKS", 1000)
    with pytest.raises(ToolError, match="takes too long"):
        tool_of({"pattern": "^(a|aa)+$"}).validate(json.dumps({"x": "a" * 80 + "!"}))


async def rows():
    yield 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tool.from_function(rows), "async generator"),
        (lambda: Tool("t", "", {}, partial(rows)), "async generator"),
        (lambda: Tool("t", "", {"type": "string"}, print), '"type": "object"'),
        (lambda: Tool("t", "", True, print), '"type": "object"'),
        (lambda: Tool("t", "", {"required": ["user_id"]}, partial(orders, 1)), "Take user_id out"),
        (lambda: tool_of({"dependencies": {"a": ["b"]}}), "no dependencies"),
        (lambda: tool_of({"$schema": DRAFT_7}), "another draft"),
        (lambda: tool_of({}, **{"$schema": "mine"}), "'mine' is no draft"),
        (lambda: tool_of({"pattern": "("}), "pattern"),
    ],
)
def test_what_cannot_work_is_named_when_the_tool_is_made(make, cause):
    with pytest.raises(CourseError, match=cause):
        make()


def test_the_offer_says_what_openai_insists_on():
    tool = Tool("t", "", {"properties": {"x": {"type": "array"}}}, print)
    offered = {"type": "object", "properties": {"x": {"type": "array", "items": {}}}}
    assert tool.as_chat()["function"]["parameters"] == offered


@pytest.mark.parametrize("strict", [False, True])
def test_the_offer_and_the_check_follow_a_changed_schema(strict):
    tool = typed(int)
    assert takes(tool, 600)
    assert tool.as_chat(strict)
    tool.parameters["properties"]["x"]["maximum"] = 6
    assert '"maximum": 6' in json.dumps(tool.as_chat(strict))
    assert not takes(tool, 600)
    tool.parameters = typed(int).parameters
    assert "maximum" not in json.dumps(tool.as_chat(strict))
    assert takes(tool, 600)


@pytest.mark.parametrize(
    "notes",
    [
        "Args:\n    user_id: Whose.\n    status: Which.",
        "Parameters\n----------\nuser_id : int\n    Whose.\nstatus : str\n    Which.",
        ":param user_id: Whose.\n:param status: Which.\n:type status: str",
    ],
)
@pytest.mark.parametrize("rest", ["Warning:\n    Slow.", "Notes\n-----\nSlow.", "Ask first."])
def test_all_of_a_docstring_reaches_the_model(notes, rest):
    def look(user_id: int, status: str): ...

    look.__doc__ = f"List orders.\n\n{notes}\n\n{rest}"
    tool = Tool.from_function(partial(look, user_id=1))
    assert tool.description == f"List orders.\n\n{rest}"
    assert tool.parameters["properties"] == {"status": {"type": "string", "description": "Which."}}


def test_a_callable_object_is_a_tool():
    class Diary:
        async def __call__(self, day: "datetime.date"):
            """Read a day."""

    tool = Tool.from_function(Diary())
    assert (tool.name, tool.description) == ("Diary", "Read a day.")
    assert is_async(tool.function)
    assert tool.validate('{"day": "2027-01-02"}')


def plain(name: str, count: int, share: float = 0.5, gift: bool = False, note: str | None = None):
    return name, count, share, gift, note


def test_a_rule_added_to_a_typed_tool_holds_for_plain_arguments():
    tool = Tool.from_function(plain)
    tool.parameters["properties"]["count"]["maximum"] = 6
    with pytest.raises(ToolError, match="maximum of 6"):
        tool.run('{"name": "Ana", "count": 7}')


def test_a_parameter_with_an_alias_keeps_its_note():
    def book(start: Annotated[str, Field(alias="from")], end: str = Field("", alias="to")):
        """Book a seat.

        Args:
            start: Where to board.
            to: Where to get off.
        """

    tool = Tool.from_function(book)
    notes = {name: field["description"] for name, field in tool.parameters["properties"].items()}
    assert notes == {"from": "Where to board.", "to": "Where to get off."}
    assert tool.description == "Book a seat."


@pytest.mark.parametrize("outer", [{}, {"$defs": {"place": {"properties": {"other": {}}}}}])
def test_a_reference_under_an_id_is_read_from_there(outer):
    place = {"anyOf": [{"$ref": "#/$defs/place"}, {"type": "string"}, {"type": "null"}]}
    inner = {
        "$id": "urn:example:trip",
        "type": "object",
        "properties": {"to": place},
        "$defs": {"place": {"type": "object", "properties": {"floor": {"type": "integer"}}}},
    }
    tool = tool_of(inner, **outer)
    assert repr(tool.validate('{"x": {"to": {"floor": 2.0}}}')) == "{'x': {'to': {'floor': 2}}}"
    with pytest.raises(ToolError, match="x.to.other: there is no such field"):
        tool.validate('{"x": {"to": {"other": 2}}}')
    with pytest.raises(CourseError, match="strict schema cannot have"):
        tool.as_chat(strict=True)
    with pytest.raises(CourseError, match="it has no #/\\$defs/place"):
        tool_of(inner | {"$defs": {}}, **outer)


@pytest.mark.parametrize(
    ("pattern", "is_offered"),
    [
        (r"^(?!\.)\w+$", False),
        (r"^\w+(?<=a)$", False),
        (r"^[\]a](?=a)\w*$", False),
        (r"^\(?=?\w+$", True),
        (r"^[(?=a]+$", True),
        (r"^(?:a)+$", True),
    ],
)
def test_a_lookaround_is_left_out_of_a_strict_offer_and_still_checked(pattern, is_offered):
    def send(offer):
        model = FakeModel(["Hi."])
        model.client.chat.completions.create(model="m", messages=HELLO, tools=[offer])

    tool = tool_of({"type": "string", "pattern": pattern}, required=["x"])
    field = (offer := tool.as_chat(strict=True))["function"]["parameters"]["properties"]["x"]
    assert ("pattern" in field) == is_offered
    send(offer)
    assert tool.validate('{"x": "aa"}') == {"x": "aa"}
    with pytest.raises(ToolError, match="does not match"):
        tool.validate('{"x": "."}')
    if not is_offered:
        field["pattern"] = pattern
        with pytest.raises(openai.BadRequestError, match="lookahead"):
            send(offer)


def test_two_tools_with_one_name_are_named():
    with pytest.raises(CourseError, match="same name, t[.]"):
        Assistant(FakeModel([]).client, "m", [tool_of({}), tool_of(NAMED)])
