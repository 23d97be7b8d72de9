import dataclasses
import datetime
import decimal
import io
import itertools
import json
import sqlite3
from contextlib import closing

import pytest
from pydantic import BaseModel, Field

from toolcalling import CourseError
from toolcalling.tools.results import as_result

DAY = datetime.date(2027, 1, 2)


@dataclasses.dataclass
class Reading:
    values: object


def read_back(value):
    return json.loads(as_result(value), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ({DAY: 1, (1, 2): 2}, {"2027-01-02": 1, "[1, 2]": 2}),
        ([float("nan"), -float("inf")], [None, "-Infinity"]),
        ({"prices": {decimal.Decimal("1.10")}}, {"prices": ["1.10"]}),
        (range(3), [0, 1, 2]),
        (Reading(range(2)), {"values": [0, 1]}),
        ({"a": DAY}.values(), ["2027-01-02"]),
    ],
)
def test_all_of_the_data_arrives_as_valid_json(value, sent):
    assert read_back(value) == sent


def test_a_database_row_keeps_its_columns():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        assert read_back(db.execute("SELECT 1 AS stock").fetchall()) == [{"stock": 1}]


def test_a_table_arrives_whole_with_its_index():
    pandas = pytest.importorskip("pandas", reason="install requirements-dev.txt")
    table = pandas.DataFrame({"n": range(70), "day": pandas.NaT}, index=range(100, 170))
    rows = [[n, None] for n in range(70)]
    assert read_back(table) == {"index": [*range(100, 170)], "columns": ["n", "day"], "data": rows}
    assert read_back(table["n"])["data"][-1] == [69]


@pytest.mark.parametrize("value", [object(), {"db": [Reading(object())]}])
def test_an_unknown_object_is_an_error_and_never_its_printed_form(value):
    assert read_back(value) == {"error": "The tool ran, but its result cannot be written as JSON."}


@pytest.mark.parametrize("value", [{DAY: 1, "2027-01-02": 2}, {(1, 2): 1, "[1, 2]": 2}])
def test_keys_that_json_cannot_tell_apart_are_an_error_and_lose_nothing_quietly(value):
    assert "cannot be written as JSON" in read_back(value)["error"]


def test_an_endless_result_is_too_long():
    assert "too long" in read_back(itertools.count())["error"]


def test_numpy_values_arrive_whole_and_times_as_times():
    numpy = pytest.importorskip("numpy", reason="install requirements-dev.txt")
    assert read_back(numpy.arange(2000)) == list(range(2000))
    assert read_back({numpy.int64(3): numpy.bool_(True)}) == {"3": True}
    assert read_back(Reading(numpy.array([1, numpy.nan]))) == {"values": [1, None]}
    times = numpy.array(["2027-01-02", "NaT"], "datetime64[ns]")
    assert read_back(times) == ["2027-01-02T00:00:00.000000000", None]
    assert read_back(numpy.timedelta64(5, "ns")) == "5 nanoseconds"
    assert read_back(numpy.rec.fromarrays([times, [1, 2]]))[0] == [str(times[0]), 1]


class Box(BaseModel):
    held: object
    tags: set[str] = set()
    secret: object = Field(default_factory=io.BytesIO, exclude=True)


WRAPPERS = [lambda v: v, lambda v: {"a": [v]}, Reading, lambda v: Box(held=v), lambda v: iter([v])]


@pytest.mark.parametrize("wrap", WRAPPERS)
class TestAtAnyDepth:
    @pytest.mark.parametrize("error", [ValueError("mine"), TypeError("mine"), RecursionError()])
    def test_a_generators_error_is_its_own(self, wrap, error):
        def rows():
            yield 1
            raise error

        with pytest.raises(type(error)) as caught:
            as_result(wrap(rows()))
        assert caught.value is error

    def test_a_generator_is_read_no_further_than_the_limit(self, wrap):
        count = itertools.count()
        assert "too long" in read_back(wrap("x" * 10_000 for _ in count))["error"]
        assert next(count) == 5

    def test_work_that_never_started_is_not_said_to_have_run(self, wrap):
        async def rows():
            yield 1

        async def row(): ...

        for work in (rows, row):
            with pytest.raises(CourseError, match="still to be done"):
                as_result(wrap(work()))

    def test_a_set_has_one_order(self, wrap):
        assert as_result(wrap({*"fedcba", 10, 9})) == as_result(wrap([9, 10, *"abcdef"]))

    def test_a_file_is_an_error(self, wrap):
        assert "open file" in read_back(wrap(io.BytesIO(b"a\nb")))["error"]

    def test_no_column_vanishes(self, wrap):
        with closing(sqlite3.connect(":memory:")) as db:
            db.row_factory = sqlite3.Row
            twice = db.execute("SELECT 1 AS name, 2 AS name").fetchall()
            cased = db.execute("SELECT 1 AS name, 2 AS NAME").fetchone()
        assert "two columns called 'name'" in read_back(wrap(twice))["error"]
        assert '{"name": 1, "NAME": 2}' in as_result(wrap(cased))


@pytest.mark.filterwarnings("error")
def test_a_models_set_is_sorted_and_the_model_is_left_as_it_was():
    box = Box(held=1, tags=set("fedcba"))
    assert read_back(box) == {"held": 1, "tags": [*"abcdef"]}
    assert box.tags == set("abcdef")


def test_a_value_that_contains_itself_is_an_error():
    loop = []
    loop.append(loop)
    assert "cannot be written as JSON" in read_back(loop)["error"]


class Counts(BaseModel):
    counts: dict


@pytest.mark.parametrize(
    "value",
    [
        {"png": bytearray(b"\x89PNG")},
        [memoryview(b"abc")],
        Reading(bytearray(b"abc")),
        {1: "a", "1": "b"},
        [{True: "a", "true": "b"}],
        {None: "a", "null": "b"},
        {1.5: "a", "1.5": "b"},
        {DAY: "a", "2027-01-02": "b"},
        Counts(counts={1: "a", "1": "b"}),
    ],
    ids=range(9),
)
def test_binary_data_and_keys_that_would_merge_are_errors(value):
    assert read_back(value)["error"].startswith("The tool ran, but its result")
