"""The cap on a cell's output, which needs no browser to try."""

import io
import sys
from types import SimpleNamespace

import pytest

from helpers.commands.site.browser.endless import MOST_CHARACTERS, MOST_DISPLAYS, NOTICE, OutputCap


@pytest.mark.parametrize(
    ("text", "times"), [("x", 100_000), ("x" * 10**7, 2)], ids=["many", "long"]
)
def test_a_flood_is_cut_with_one_notice_and_the_next_cell_starts_afresh(monkeypatch, text, times):
    out, errors, shown = io.StringIO(), io.StringIO(), []
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=out.write))
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=errors.write))
    displays = SimpleNamespace(publish=shown.append, clear_output=shown.clear)
    cap = OutputCap(
        SimpleNamespace(display_pub=displays, displayhook=SimpleNamespace(start_displayhook=int))
    )
    for _ in range(times):
        print(text)
    for number in range(2 * MOST_DISPLAYS):
        displays.publish(number)
    assert 1000 <= len(out.getvalue()) <= MOST_CHARACTERS
    assert (errors.getvalue(), len(shown)) == (NOTICE, MOST_DISPLAYS)
    cap.reset()
    print("next")
    assert out.getvalue().endswith("next\n")


def test_many_lines_go_in_few_messages_and_keep_their_place(monkeypatch):
    sent = []
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, SimpleNamespace(write=sent.append))
    monkeypatch.setattr("time.monotonic", lambda: 0)
    displays = SimpleNamespace(publish=sent.append, clear_output=sent.clear)
    results = SimpleNamespace(start_displayhook=int)
    cap = OutputCap(SimpleNamespace(display_pub=displays, displayhook=results))
    for number in range(1000):
        print(number)
    displays.publish("table ")
    print("end")
    cap.reset()
    assert "".join(sent).split() == [*map(str, range(1000)), "table", "end"]
    assert len(sent) < 110
