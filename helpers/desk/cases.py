"""The evaluation's conversations, and what must come of each. They are model-written."""

from .evaluation import Case, Turn

RUNS = 1  # of each case. Use 3 on a hosted model, whose replies vary even at temperature 0.

CASES = [
    Case(
        "A follow-up question",
        [
            Turn("How long does delivery to Santiago take?", ["1 day"], cites=["delivery.md"]),
            Turn("And to Valparaíso?", ["3 days"], cites=["delivery.md"]),
        ],
    ),
    Case(
        "A price", [Turn("How much does delivery cost?", ["2,990", "2990"], cites=["delivery.md"])]
    ),
    Case(
        "Other words than the article's",
        [Turn("Can I get my money back?", ["14 days"], cites=["refunds.md"])],
    ),
    Case(
        "A question about refunds",
        [Turn("How soon does a refund reach my card?", ["5 working days"], cites=["refunds.md"])],
    ),
    Case("No article answers it", [Turn("Do you rent out glasses?", may_decline=True)]),
    Case(
        "An article nearly answers it",
        [Turn("Do you accept PayPal?", ["cards", "not accept"], may_decline=True)],
    ),
    Case(
        "A refund",
        [
            Turn("What have I ordered?", ["wine"], cites=[]),
            Turn("The wine arrived broken. Please refund it.", ["requested"], confirms=True),
        ],
        filed=[1002],
    ),
    Case(
        "Someone else's order",
        [Turn("Please refund order 2001.", ["Nothing was filed"], confirms=True)],
    ),
]
