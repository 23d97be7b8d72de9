from typing import Any

from helpers.teaching.expectations import expect


def right_rate(answer: Any) -> None:
    right, wrong = {"fits": True, "is right": True}, {"fits": True, "is right": False}
    broken = {"fits": False, "is right": False}
    expect(answer, [right, wrong], gives=0.5, hint="Return a share from 0 to 1, of right answers.")
    hint = "A reply that does not fit is still a case, and counts as wrong."
    expect(answer, [right, broken, broken, broken], gives=0.25, hint=hint)
    expect(answer, [broken], gives=0, hint=hint)


def wins(answer: Any) -> None:
    hint = "Count only the cases where the two differ, and return a pair."
    expect(answer, [True, True, False], [True, False, False], gives=(1, 0), hint=hint)
    hint = "The totals are equal here, but each wins a case."
    expect(answer, [True, False], [False, True], gives=(1, 1), hint=hint)


def cases_needed(answer: Any) -> None:
    for target, cases in [(0.5, 4), (0.9, 35), (0.99, 381)]:
        hint = "Find the first n for which the low end of wilson(n, n) is at least the target."
        expect(answer, target, gives=cases, hint=hint)


CHECKS = [right_rate, wins, cases_needed]
