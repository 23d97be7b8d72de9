"""The few verbs that exercise checks are written in."""

import asyncio
import inspect
import io
import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from helpers.replay.settings import current_run
from helpers.teaching.runaway import Runaway, exceptions_met, learners_line
from toolcalling import ToolError
from toolcalling.plumbing import check_once
from toolcalling.text import shorten

NOT_THE_ANSWERS_FAULT = (KeyboardInterrupt, asyncio.CancelledError, GeneratorExit, Runaway)
# Right answers catch these all the time, so they are no evidence of anything.
_ROUTINE = (ToolError, json.JSONDecodeError, StopIteration, StopAsyncIteration, GeneratorExit)


@dataclass
class _Attempts:
    """What one check has seen of the learner's function, besides what it returned."""

    finished: int = 0
    kinds: set[type] = field(default_factory=set)
    """The types of the right values that it has returned."""
    printed: io.StringIO = field(default_factory=io.StringIO)


_attempts: ContextVar[_Attempts] = ContextVar("attempts")


class Wrong(Exception):
    """An answer is not right yet. `messages` is the conversation that it had, if it had one.

    `rule` is what it broke, in the exercise's own words. The hint is empty where the check has
    seen nothing that any advice would fit.
    """

    def __init__(self, hint: str = "", **evidence: Any) -> None:
        self.hint = hint
        self.evidence = {
            label.capitalize(): shorten(str(value), 400)
            for label, value in evidence.items()
            if value != ""
        }
        if printed := _printed():
            self.evidence["Printed"] = shorten(printed, 1000)
        self.rule = ""
        self.messages: list[dict[str, Any]] = []


def as_wrong(error: BaseException) -> Wrong:
    """An answer of an unforeseen form can make the check itself raise."""
    if isinstance(error, Wrong):
        return error
    if line := learners_line(error):
        return Wrong(raised=named(error), at=line)
    hint = "The check could not use your answer. Compare its form with the task."
    return Wrong(hint, raised=named(error))


def attempt(function: Callable[..., Any], *arguments: Any, hint: str = "", given: str = "") -> Any:
    """Call the learner's function. If it raises, report the input that made it."""
    with _reporting(hint, given or _listed(arguments)):
        return not_async(function(*arguments))


async def attempt_async(
    function: Callable[..., Any], *arguments: Any, hint: str = "", given: str = ""
) -> Any:
    """The same, for an answer that has to be awaited."""
    with _reporting(hint, given or _listed(arguments)):
        return await awaited(function(*arguments))


def expect(
    function: Callable[..., Any],
    *arguments: Any,
    gives: Any,
    hint: str = "",
    among: Sequence[Any] = (),
) -> None:
    """`among` lists all that the function may return, where it has to choose from a few values."""
    got = attempt(function, *deepcopy(arguments), hint=hint)
    if among and got not in among:
        hint = ""  # it may have made the right choice, and spelt it wrongly
        if got is not None:
            raise _not_among(among, got, _listed(arguments))
    same(got, gives, given=_listed(arguments), hint=hint)


def same(got: Any, expected: Any, *, given: str = "", hint: str = "", of: str = "") -> None:
    """`of` says what the two values are, where they are not what the answer returned."""
    kinds = _attempts.get(_Attempts()).kinds if given and not of else set()
    if got == expected:
        kinds.add(_kind(got))
        return
    # A later case's hint is about what is new in it, which does not explain a value of a new type.
    if kinds and expected is not None and _kind(got) not in {*kinds, _kind(expected)}:
        hint = ""
    if got is None and not of and str(expected) in _printed().splitlines():
        hint = "It returned nothing. To hand a value back, use return; print only shows it."
    raise Wrong(hint, given=given, checked=of, expected=repr(expected), got=_beside(got, expected))


def require(condition: object, *, given: str = "", got: Any, hint: str = "", of: str = "") -> None:
    if not condition:
        raise Wrong(hint, given=given, checked=of, got=repr(got))


def predicted(answer: dict[str, Any], among: Sequence[Any] = (), **right: tuple[Any, str]) -> None:
    """For a dict of predictions. A wrong one gets its hint, but not the answer."""
    if all(value is ... for value in answer.values()):
        raise NotImplementedError
    for label, (expected, hint) in right.items():
        if among and answer.get(label) not in among:
            raise _not_among(among, answer.get(label), label)
        require(answer.get(label) == expected, given=label, got=answer.get(label), hint=hint)


def schema_says(schema: Any, value: Any, *, valid: bool, hint: str = "") -> None:
    import jsonschema  # slow to load, and not needed until a schema has been written

    try:
        check_once(jsonschema.Draft202012Validator.check_schema, schema)
    except jsonschema.SchemaError as error:
        raise Wrong("That is not a JSON Schema yet.", problem=error.message) from None
    problem = jsonschema.exceptions.best_match(
        jsonschema.Draft202012Validator(schema).iter_errors(value)
    )
    if valid and problem:
        got = f"rejected, because {problem.message}"
        raise Wrong(hint, given=repr(value), expected="accepted", got=got)
    if not valid and not problem:
        raise Wrong(hint, given=repr(value), expected="rejected", got="accepted")


def not_async(got: Any) -> Any:
    if inspect.iscoroutine(got):
        got.close()
        raise Wrong("Write this one with def, not with async def.")
    return got


async def awaited(running: Any) -> Any:
    if not inspect.isawaitable(running):
        raise Wrong("Write this one with async def, and await the requests in it.")
    return await running


def named(error: BaseException) -> str:
    """Its type and its first line: some libraries add a page of detail."""
    # A saved output has to hold on every Python, and each release rewords some of its messages.
    if current_run() and type(error).__module__.partition(".")[0] in sys.stdlib_module_names:
        return type(error).__name__
    return ": ".join([type(error).__name__, *str(error).splitlines()[:1]])


def is_failed_test(error: BaseException) -> bool:
    """From `assert`, or from `pytest.fail`, whose exception is not even an Exception."""
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"


def swallowed(but: list[BaseException]) -> dict[str, str]:
    """Evidence of the first exception that the learner's code caught in its latest attempt."""
    for error, line in exceptions_met.items():
        is_routine = isinstance(error, _ROUTINE) or type(error).__name__ == "ValidationError"
        if not is_routine and error not in but:
            return {"Caught": shorten(f"{named(error)}\n{line}", 400)}
    return {}


@contextmanager
def one_check() -> Iterator[None]:
    """A right answer logs the failures that we cause, and its tracebacks would bury the verdict."""
    token, logged = _attempts.set(_Attempts()), logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logged)
        _attempts.reset(token)


@contextmanager
def one_attempt() -> Iterator[None]:
    """Hold back what it prints: of dozens of attempts, only the one that fails is worth reading."""
    attempts = _attempts.get(_Attempts())
    attempts.printed = io.StringIO()
    exceptions_met.clear()
    with redirect_stdout(attempts.printed):
        yield
    attempts.finished += 1


def is_untried(error: BaseException) -> bool:
    """A starter raises NotImplementedError at once. A half-built answer raises it later."""
    return isinstance(error, NotImplementedError) and not _attempts.get(_Attempts()).finished


@contextmanager
def _reporting(hint: str, given: str) -> Iterator[None]:
    try:
        with one_attempt():
            yield
    except (Wrong, BaseExceptionGroup, *NOT_THE_ANSWERS_FAULT):
        raise
    except BaseException as error:
        if is_untried(error):
            raise
        # A missing name has nothing to do with this input, unless it is JSON's null under eval.
        if isinstance(error, NameError) and error.name != "null":
            hint = "Check the spelling, and that a cell which has been run defines or imports it."
        raise Wrong(hint, given=given, raised=named(error), at=learners_line(error)) from error


def _printed() -> str:
    return _attempts.get(_Attempts()).printed.getvalue().strip()


def _not_among(among: Sequence[Any], got: Any, given: str) -> Wrong:
    hint = "Give one of the allowed values, spelt exactly as it is there."
    return Wrong(hint, given=given, allowed=", ".join(map(repr, among)), got=repr(got))


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _beside(got: Any, expected: Any) -> str:
    """A set can look just like the list that was wanted, and a string like the dict."""
    kinds = (str, list, tuple, set, dict)
    if type(got) in kinds and type(expected) in kinds and type(got) is not type(expected):
        return f"a {type(got).__name__}, not a {type(expected).__name__}: {got!r}"
    return repr(got)


def _listed(arguments: tuple[Any, ...]) -> str:
    return ", ".join(getattr(value, "__name__", None) or repr(value) for value in arguments)
