"""A conversation's bill under several rules: a bar for each request, split by kind of token."""

from collections.abc import Mapping, Sequence

from helpers.teaching.views import COLOURS, View, label
from helpers.teaching.widgets import picker

Costs = Mapping[str, float]  # of one request, in US dollars, by kind of token

_KINDS = {"cached": "green", "cache write": "amber", "input": "blue", "output": "violet"}


def compare_bills(bills: Mapping[str, Sequence[Costs]]) -> View:
    """A tab for each bill. All share one scale, so that a change of tab shows the saving."""
    largest = max((sum(costs.values()) for bill in bills.values() for costs in bill), default=0)
    return picker({name: _bill(bill, largest or 1) for name, bill in bills.items()}, label="Cache")


def _bill(requests: Sequence[Costs], largest: float) -> View:
    totals = {kind: sum(costs.get(kind, 0) for costs in requests) for kind in _KINDS}
    total = _dollars(sum(totals.values()))
    key = "".join(
        f'<span style="display:inline-block;margin:2px 6px 2px 0;padding:1px 8px;{_tint(kind)}">'
        f"{label(kind)} {_dollars(cost)}</span>"
        for kind, cost in totals.items()
    )
    bars = "".join(_bar(number, costs, largest) for number, costs in enumerate(requests, 1))
    heading = f'<div style="font-size:1.2em"><b>{label("Total")}: {total}</b></div>'
    parts = ", ".join(f"{kind} {_dollars(cost)}" for kind, cost in totals.items())
    each = "; ".join(_dollars(sum(costs.values())) for costs in requests)
    return View(
        f'{heading}<div style="margin:6px 0">{key}</div>{bars}',
        f"Total: {total} ({parts})\nEach request: {each}",
    )


def _bar(number: int, costs: Costs, largest: float) -> str:
    pieces = "".join(
        f'<div style="width:{100 * costs[kind] / largest:.1f}%;{_tint(kind)}"></div>'
        for kind in _KINDS
        if costs.get(kind)
    )
    return (
        '<div style="display:flex;gap:8px;margin:3px 0;white-space:nowrap">'
        f'<div style="min-width:5.5em">{label("Request")} {number}</div>'
        f'<div style="display:flex;flex:1;gap:1px">{pieces}</div>'
        f'<div style="min-width:5em;text-align:right">{_dollars(sum(costs.values()))}</div></div>'
    )


def _dollars(cost: float) -> str:
    return f"{cost:,.2f} USD"  # Jupyter takes dollar signs for the ends of a formula


def _tint(kind: str) -> str:
    return f"background:rgba({COLOURS[_KINDS[kind]]},0.45)"
