"""How well a real model does. `pytest` replays it, and `pytest --record-replies` asks it again."""

import sqlite3
from contextlib import closing

import pytest
from desk.cases import CASES, RUNS
from desk.evaluation import pass_rate, report
from desk.places import DOCUMENTS, PROJECT, RECORDINGS
from desk.recordings import evaluate
from desk.search import update_index

from toolcalling import CourseError

LOWEST_PASS_RATE = 0.8  # just under what you last recorded; raise it as the desk improves


def test_pass_rate(pytestconfig, capsys):
    record_with = PROJECT if pytestconfig.getoption("record_replies") else None
    with capsys.disabled(), closing(sqlite3.connect(":memory:")) as index:
        print()
        try:
            update_index(index, DOCUMENTS, print)
            runs = evaluate(CASES, RUNS, index, RECORDINGS, record_with)
        except CourseError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        print(report(runs))
    if not record_with:  # the floor is set once you have seen the new rate
        assert pass_rate(runs) >= LOWEST_PASS_RATE
