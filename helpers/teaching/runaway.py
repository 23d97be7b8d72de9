"""Stop a learner's endless loop. It traces, because a browser has no threads or signals."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from helpers.teaching.views import kernel

MOST_TURNS = 200_000
# A slow loop is stopped by the clock. A short one never is, however slow the computer.
PATIENCE, FEW_TURNS = 10, 50


class Runaway(BaseException):
    """Not an Exception, so that the `except Exception` in a retry loop lets it through."""


@contextmanager
def loops_limited(module: str) -> Iterator[None]:
    """Raise `Runaway` in code of this module, or of the notebook, that keeps going round."""
    turns, deadline = 0, time.monotonic() + PATIENCE

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals.get("__name__") not in (module, "__main__"):
            return None
        position = -1

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal turns, position
            if event == "line":
                # A jump backwards lands at the head of a loop, outside any `try` within it.
                if frame.f_lasti <= position:
                    turns += 1
                    if turns > MOST_TURNS or (turns > FEW_TURNS and time.monotonic() > deadline):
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
