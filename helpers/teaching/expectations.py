"""The few verbs that exercise checks are written in."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from toolcalling.text import shorten

_returned: ContextVar[list[Any]] = ContextVar("returned")


class Wrong(Exception):
    """An answer is not right yet. `messages` is the conversation that it had, if it had one."""

    def __init__(self, hint: str, **evidence: Any) -> None:
        self.hint = hint
        self.evidence = {
            label.capitalize(): shorten(str(value), 400)
            for label, value in evidence.items()
            if value != ""
        }
        self.messages: list[dict[str, Any]] = []


def as_wrong(error: Exception) -> Wrong:
    """An answer of an unforeseen form can make the check itself raise."""
    if isinstance(error, Wrong):
        return error
    hint = "The check could not use your answer. Compare its form with the task."
    return Wrong(hint, raised=f"{type(error).__name__}: {error}")


def attempt(
    function: Callable[..., Any], *arguments: Any, hint: str, given: str = "", returns: bool = True
) -> Any:
    """Call the learner's function. If it raises, report the input that made it."""
    with _reporting(hint, given or _listed(arguments)):
        got = function(*arguments)
    if inspect.iscoroutine(got):
        got.close()
        raise Wrong("Write this one with def, not with async def.")
    return _noted(got) if returns else got


async def attempt_async(
    function: Callable[..., Any], *arguments: Any, hint: str, given: str = "", returns: bool = True
) -> Any:
    """The same, for an answer that has to be awaited."""
    with _reporting(hint, given or _listed(arguments)):
        running = function(*arguments)
        if not inspect.isawaitable(running):
            raise Wrong("Write this one with async def, and await the requests in it.")
        got = await running
    return _noted(got) if returns else got


def expect(function: Callable[..., Any], *arguments: Any, gives: Any, hint: str) -> None:
    got = attempt(function, *deepcopy(arguments), hint=hint)
    same(got, gives, given=_listed(arguments), hint=hint)


def same(got: Any, expected: Any, *, given: str = "", hint: str) -> None:
    if got != expected:
        raise Wrong(hint, given=given, expected=repr(expected), got=repr(got))


def require(condition: object, *, given: str = "", got: Any, hint: str) -> None:
    if not condition:
        raise Wrong(hint, given=given, got=repr(got))


def predicted(answer: dict[str, Any], **right: tuple[Any, str]) -> None:
    """For a dict of predictions. A wrong one gets its hint, but not the answer."""
    if all(value is ... for value in answer.values()):
        raise NotImplementedError
    for label, (expected, hint) in right.items():
        require(answer.get(label) == expected, given=label, got=answer.get(label), hint=hint)


def schema_says(schema: Any, value: Any, *, valid: bool, hint: str) -> None:
    import jsonschema  # slow to load, and not needed until a schema has been written

    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise Wrong("That is not a JSON Schema yet.", problem=error.message) from None
    verdicts = {True: "accepted", False: "rejected"}
    verdict = jsonschema.Draft202012Validator(schema).is_valid(value)
    same(verdicts[verdict], verdicts[valid], given=repr(value), hint=hint)


@contextmanager
def noting_returns() -> Iterator[list[Any]]:
    """Collect all that the learner's function returns during one check."""
    token = _returned.set([])
    try:
        yield _returned.get()
    finally:
        _returned.reset(token)


def _noted(got: Any) -> Any:
    _returned.get([]).append(got)
    return got


@contextmanager
def _reporting(hint: str, given: str) -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, Wrong):
        raise
    except Exception as error:
        # A missing name has nothing to do with this input, unless it is JSON's null under eval.
        if isinstance(error, NameError) and error.name != "null":
            hint = "Check the spelling, and that a cell which has been run defines or imports it."
        raise Wrong(hint, given=given, raised=f"{type(error).__name__}: {error}") from error


def _listed(arguments: tuple[Any, ...]) -> str:
    return ", ".join(getattr(value, "__name__", None) or repr(value) for value in arguments)
