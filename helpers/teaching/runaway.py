"""Stop a learner's endless loop. It traces, because a browser has no threads or signals."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from helpers.teaching.views import kernel

MOST_TURNS = 200_000
# The clock stops a slow loop. It starts late, and anew in each call, so short loops never meet it.
PATIENCE, FEW_TURNS = 10, 50


class Runaway(BaseException):
    """Not an Exception, so that the `except Exception` in a retry loop lets it through."""


@contextmanager
def loops_limited(module: str) -> Iterator[None]:
    """Raise `Runaway` in code of this module, or of the notebook, that keeps going round."""
    turns = 0

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals.get("__name__") not in (module, "__main__"):
            return None
        position, own_turns, deadline = -1, 0, math.inf

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal turns, position, own_turns, deadline
            if event == "line":
                # A jump backwards lands at the head of a loop, outside any `try` within it.
                if frame.f_lasti <= position:
                    turns, own_turns = turns + 1, own_turns + 1
                    if own_turns == FEW_TURNS:
                        deadline = time.monotonic() + PATIENCE
                    if turns > MOST_TURNS or time.monotonic() > deadline:
                        raise Runaway
                position = frame.f_lasti
            return on_line

        return on_line

    previous = sys.gettrace()
    is_debugging = previous and kernel()  # JupyterLab's debugger needs the one trace function
    sys.settrace(previous if is_debugging else on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
