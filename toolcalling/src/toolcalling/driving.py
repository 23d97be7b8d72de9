"""Carry out a generator's steps, with or without `await`.

Code that decides is written once, as a generator that yields whatever has to be done. Each
step's outcome is sent back into it, and each step's exception is thrown into it.
"""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

Step = TypeVar("Step")
T = TypeVar("T")


def drive(steps: Generator[Step, Any, T], do: Callable[[Step], Any]) -> T:
    carry_on: Any = steps.send
    outcome = None
    while True:
        try:
            step = carry_on(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            carry_on, outcome = steps.send, do(step)
        except BaseException as error:
            carry_on, outcome = steps.throw, error


async def drive_async(steps: Generator[Step, Any, T], do: Callable[[Step], Awaitable[Any]]) -> T:
    carry_on: Any = steps.send
    outcome = None
    while True:
        try:
            step = carry_on(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            carry_on, outcome = steps.send, await do(step)
        except BaseException as error:
            carry_on, outcome = steps.throw, error
