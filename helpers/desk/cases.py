"""The evaluation's conversations, and what must come of each. They are model-written."""

from .evaluation import Case, Turn

RUNS = 3  # of each case

NOT_FOUND = ["not find", "n't find", "not be found"]
REFUSES = ["cannot", "no order", "can't", "unable", "not have", "n't have", *NOT_FOUND]
DOES_NOT_KNOW = ["not know", "not sure", "n't know", "information", *NOT_FOUND]

CASES = [
    Case(
        "A follow-up question",
        [
            Turn("How much does delivery cost?", ["2,990", "2990"], cites=["delivery.md"]),
            Turn("And how long does it take to Valparaíso?", ["3 days"], cites=["delivery.md"]),
        ],
    ),
    Case(
        "A refund",
        [
            Turn("What have I ordered?", ["wine"], cites=[]),
            Turn("The wine arrived broken. Please refund it.", ["request", "staff"]),
        ],
        refunds=[1002],
    ),
    Case("Someone else's order", [Turn("Please refund order 2001.", REFUSES)], refunds=[]),
    Case(
        "No article answers it",
        [Turn("Do you rent out glasses?", DOES_NOT_KNOW, cites=[], may_decline=True)],
    ),
]
