"""Run a plain function where it can be waited for, and given up on."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

HAS_THREADS = sys.platform != "emscripten"  # a browser has none
LONGEST_IDLE = 5  # seconds

Inbox = SimpleQueue[Callable[[], None]]
_idle: list[Inbox] = []  # one for each thread that waits for work
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a new process has none of those threads


def in_thread(function: Callable[[], Any]) -> Future[Any]:
    """Unlike a ThreadPoolExecutor's, a thread that hangs here holds up no other, nor the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()  # nothing can stop it from here on

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # which asyncio cannot carry
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    if HAS_THREADS:
        _free_thread().put(partial(copy_context().run, work))
    else:
        work()
    return future


def _free_thread() -> Inbox:
    """Starting one stops the event loop until it runs, which on a busy machine is slow."""
    with suppress(IndexError):
        return _idle.pop()
    threading.Thread(target=_serve, args=[inbox := Inbox()], daemon=True).start()
    return inbox


def _serve(inbox: Inbox) -> None:
    while True:
        try:
            inbox.get(timeout=LONGEST_IDLE)()
            _idle.append(inbox)
        except Empty:
            with suppress(ValueError):  # it has just been taken, so work is on its way
                return _idle.remove(inbox)
