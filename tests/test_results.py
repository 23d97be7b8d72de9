import dataclasses
import datetime
import decimal
import itertools
import json
import sqlite3
from contextlib import closing

import numpy
import pytest

from helpers.calling.results import as_result

DAY = datetime.date(2027, 1, 2)


@dataclasses.dataclass
class Reading:
    values: object


def read_back(value):
    return json.loads(as_result(value), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (numpy.arange(2000), list(range(2000))),
        ({"n": numpy.int64(3), "ok": numpy.bool_(True)}, {"n": 3, "ok": True}),
        ({DAY: 1, (1, 2): 2, numpy.int64(3): 3}, {"2027-01-02": 1, "[1, 2]": 2, "3": 3}),
        ([float("nan"), -float("inf")], [None, "-Infinity"]),
        (Reading(numpy.array([1, numpy.nan])), {"values": [1, None]}),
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
