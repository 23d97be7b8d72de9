"""How well a real model does. `pytest` replays it, and `pytest --record-replies` asks it again."""

from functools import partial

from desk.assistant import Desk
from desk.cases import CASES, RUNS
from desk.evaluation import pass_rate, play, report
from desk.passages import read_folder
from desk.wiring import DOCUMENTS

LOWEST_PASS_RATE = 0.8  # just under what you last recorded; raise it as the desk improves


def test_pass_rate(recorded, pytestconfig, capsys):
    passages = list(read_folder(DOCUMENTS))
    desk_for = partial(Desk, recorded.client, recorded.model)
    runs = [play(case, n, desk_for, passages) for case in CASES for n in range(1, RUNS + 1)]
    with capsys.disabled():
        print(f"\n{report(runs)}")
    # A failed test's replies are not saved, and a bad score is worth keeping.
    if not pytestconfig.getoption("record_replies"):
        assert pass_rate(runs) >= LOWEST_PASS_RATE
