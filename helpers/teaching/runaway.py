"""Follow a learner's code as it runs: stop an endless loop, and note each exception in it.

It traces, because a browser has no threads or signals.
"""

import linecache
import math
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from helpers.teaching.views import kernel

MOST_TURNS = 200_000
# The clock stops a slow loop. It starts late, and anew in each call, so short loops never meet it.
PATIENCE, FEW_TURNS = 10, 50

exceptions_met: dict[BaseException, str] = {}
"""Each exception that has reached the learner's code, with the first of its lines that it met."""
_modules = ["__main__"]


class Runaway(BaseException):
    """Not an Exception, so that the `except Exception` in a retry loop lets it through."""


@contextmanager
def loops_limited(module: str) -> Iterator[None]:
    """Raise `Runaway` in code of this module, or of the notebook, that keeps going round."""
    turns = 0

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals.get("__name__") not in _modules:
            return None
        position, own_turns, deadline = -1, 0, math.inf

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal turns, position, own_turns, deadline
            if event == "exception" and len(exceptions_met) < FEW_TURNS:
                exceptions_met.setdefault(argument[1], _line(frame, frame.f_lineno))
            elif event == "line":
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
    _modules.append(module)
    sys.settrace(previous if is_debugging else on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
        _modules.remove(module)
        exceptions_met.clear()


@contextmanager
def untraced() -> Iterator[None]:
    """For a library's work, which tracing makes more than twice as slow."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def learners_line(error: BaseException) -> str:
    """The last line of the learner's code that ran before this was raised, if there is one."""
    steps = traceback.walk_tb(error.__traceback__)
    own = [step for step in steps if step[0].f_globals.get("__name__") in _modules]
    return _line(*own[-1]) if own else ""


def _line(frame: FrameType, number: int) -> str:
    source = linecache.getline(frame.f_code.co_filename, number).strip()
    function = frame.f_code.co_name
    return f"line {number}, in {function}: {source}".removesuffix(": ")
