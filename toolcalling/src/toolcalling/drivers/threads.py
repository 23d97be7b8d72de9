"""Run a plain function where it can be waited for, and given up on."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

HAS_THREADS = sys.platform != "emscripten"  # a browser has none


def in_thread(function: Callable[[], Any]) -> Future[Any]:
    """A thread of its own, not a pool's: one that hangs then holds up no other, nor the exit."""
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
        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    else:
        work()
    return future
