"""Follow a learner's code as it runs: stop an endless loop, and note each exception in it.

It traces, because a browser has no threads or signals.
"""

import dis
import inspect
import linecache
import math
import sys
import time
import traceback
import tracemalloc
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from helpers.teaching.views import kernel

MOST_TURNS = 200_000
# The clock stops a slow loop. It starts late, and anew in each call, so short loops never meet it.
PATIENCE, FEW_TURNS = 30, 20
# A loop that doubles a value fills the memory in 30 turns. Counting is slow, so it starts late too.
MOST_BYTES, UNWEIGHED_TURNS = 64_000_000, 12
_MOST_EXCEPTIONS = 50
_NOT_A_LOOP = dis.opmap["JUMP_BACKWARD_NO_INTERRUPT"]  # as inside `await`
_CAN_PAUSE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

exceptions_met: dict[BaseException, str] = {}
"""Each exception that has reached the learner's code, with the first of its lines that it met."""
_modules = ["__main__"]


class Runaway(BaseException):
    """Not an Exception, so that the `except Exception` in a retry loop lets it through."""

    line = ""


@contextmanager
def loops_limited(module: str) -> Iterator[None]:
    """Raise `Runaway` in code of this module, or of the notebook, that keeps going round."""
    guard, previous = _Guard(), sys.gettrace()
    is_debugging = previous and kernel()  # JupyterLab's debugger needs the one trace function
    _modules.append(module)
    sys._getframe().f_trace_opcodes = True  # Python 3.12 sends none unless this comes first
    sys.settrace(previous if is_debugging else guard.on_call)
    try:
        yield
    finally:
        guard.close()
        sys.settrace(previous)
        _modules.remove(module)
        exceptions_met.clear()


class _Guard:
    """Counts turns and bytes for one check. Only a loop that meets neither limit needs a clock."""

    def __init__(self) -> None:
        self._turns, self._is_closed = 0, False
        self._was_weighing = tracemalloc.is_tracing()
        self._most_bytes = tracemalloc.get_traced_memory()[0] + MOST_BYTES

    def close(self) -> None:
        self._is_closed = True
        if not self._was_weighing:
            tracemalloc.stop()

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals.get("__name__") not in _modules:
            return None
        if frame.f_trace:  # a generator or a coroutine, which is going on from where it was
            return frame.f_trace
        position, own_turns, deadline, is_weighing = -1, 0, math.inf, False

        def on_step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal position, own_turns, deadline, is_weighing
            if event == "exception" and len(exceptions_met) < _MOST_EXCEPTIONS:
                exceptions_met.setdefault(argument[1], _line(frame, frame.f_lineno))
            elif event == "return" and is_weighing and not frame.f_code.co_flags & _CAN_PAUSE:
                tracemalloc.stop()
            elif event == "opcode":
                # A jump backwards lands at the head of a loop, outside any `try` within it.
                before, position = position, frame.f_lasti
                if position <= before and frame.f_code.co_code[before] != _NOT_A_LOOP:
                    self._turns, own_turns = self._turns + 1, own_turns + 1
                    if own_turns >= UNWEIGHED_TURNS and not tracemalloc.is_tracing():
                        is_weighing = True
                        tracemalloc.start()
                    if own_turns == FEW_TURNS:
                        deadline = time.monotonic() + PATIENCE
                    if self._is_spent() or time.monotonic() > deadline:
                        raise self._runaway(frame, on_step)
            return on_step

        # Not lines: `while True: pass` never comes to a new one.
        frame.f_trace, frame.f_trace_lines, frame.f_trace_opcodes = on_step, False, True
        return on_step

    def _is_spent(self) -> bool:
        return self._turns > MOST_TURNS or tracemalloc.get_traced_memory()[0] > self._most_bytes

    def _runaway(self, frame: FrameType, on_step: Any) -> Runaway:
        """Python stops tracing when a tracer raises. If the answer swallows this, start again."""

        def trace_again() -> None:
            if not self._is_closed:
                frame.f_trace = on_step
                sys.settrace(self.on_call)

        self._turns = MOST_TURNS  # so that the loops around this one stop at once
        error = Runaway()
        error.line = _line(frame, frame.f_lineno)
        weakref.finalize(error, trace_again)
        return error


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
