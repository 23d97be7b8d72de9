"""Charts: what is drawn, and that the text form says the same."""

import base64
import re
from xml.etree import ElementTree

import pytest

from helpers.teaching.charts import Bars, bar_chart, line_chart


def shapes(view, tag):
    svg = base64.b64decode(re.search('base64,([^"]+)', view.html)[1])
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def points(shape):
    return [tuple(map(float, point.split(","))) for point in shape.get("points").split()]


def test_the_text_form_has_every_value_and_interval():
    chart = bar_chart(
        Bars("Fits", {"a": 34, "b": 9}, {"a": (0.82, 0.98)}, out_of=36),
        Bars("Tokens", {"a": 1215.4, "b": None}, {"a": (1100, 1300)}),
        caption="Lines are 95% intervals.",
    )
    assert repr(chart).splitlines() == [
        "Bar chart. Lines are 95% intervals.",
        "Fits: a 34 of 36 (82% to 98%), b 9 of 36",
        "Tokens: a 1,215 (1,100 to 1,300), b unknown",
    ]
    assert f'alt="{chart!r}"' in chart.html
    assert {"34 of 36", "1,215", "unknown"} <= {text.text for text in shapes(chart, "text")}


def test_a_bar_and_its_interval_are_drawn_to_scale():
    chart = bar_chart(Bars("Fits", {"a": 9}, {"a": (0.1, 0.5)}, out_of=36))
    _, track, bar = shapes(chart, "rect")
    left, length = float(track.get("x")), float(track.get("width"))
    assert float(bar.get("width")) == pytest.approx(length / 4, abs=0.1)
    across = [x for x, _ in points(shapes(chart, "polyline")[0])]
    assert (min(across), max(across)) == pytest.approx(
        (left + length / 10, left + length / 2), 1e-3
    )


@pytest.mark.parametrize("highest", [0.003, 1, 5, 50, 999, 1000, 1001, 86_400])
def test_lines_start_from_zero_and_stay_under_the_top_rule(highest):
    chart = line_chart("Tokens", {"all": [0, None, highest / 2, highest]}, "Request")
    rules = [points(s)[0][1] for s in shapes(chart, "polyline") if s.get("stroke") == "#e5e7eb"]
    zero, half, whole = (float(dot.get("cy")) for dot in shapes(chart, "circle"))
    assert zero == max(rules)
    assert whole >= min(rules)
    assert 3 <= len(rules) <= 6
    assert half == pytest.approx((zero + whole) / 2, abs=0.1)


def test_a_line_chart_lists_its_values():
    chart = line_chart("Input tokens", {"all": [200, 1400], "trimmed": [200]}, "Request")
    assert repr(chart) == "Line chart. Input tokens. Request 1 to 2.\nall: 200; 1,400\ntrimmed: 200"


def test_a_name_stays_text():
    name = '"><script>&上海'
    for chart in (bar_chart(Bars(name, {name: 0})), line_chart(name, {name: [0]}, name)):
        assert "<script>" not in chart.html
        assert name in [text.text for text in shapes(chart, "text")]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: bar_chart(), "at least one value"),
        (lambda: line_chart("T", {"a": []}, "x"), "at least one value"),
        (lambda: line_chart("T", {"a": [float("nan")]}, "x"), "has the value nan"),
        (lambda: Bars("T", {"a": -1}), "has the value -1"),
        (lambda: Bars("T", {"a": 37}, out_of=36), "out of 36"),
        (lambda: Bars("T", {"a": 3}, {"a": (2, 8)}, out_of=36), "shares from 0 to 1"),
        (lambda: Bars("T", {"a": 3}, {"b": (2, 8)}), "interval for 'b'"),
    ],
)
def test_what_cannot_be_drawn_truthfully_is_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
