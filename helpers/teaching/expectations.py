"""The few verbs that exercise checks are written in."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from helpers.text import shorten


class Wrong(Exception):
    def __init__(self, hint: str, **evidence: Any) -> None:
        self.hint = hint
        self.evidence = {label.capitalize(): shorten(str(v), 400) for label, v in evidence.items()}


def attempt(function: Callable[..., Any], *arguments: Any, hint: str, given: str = "") -> Any:
    """Call the learner's function. If it raises, report the input that made it."""
    try:
        return function(*arguments)
    except (NotImplementedError, Wrong):
        raise
    except Exception as error:
        raised = f"{type(error).__name__}: {error}"
        # A missing name has nothing to do with this input, unless it is JSON's null under eval.
        if isinstance(error, NameError) and error.name != "null":
            hint = "Check the spelling, and that a cell which has been run defines or imports it."
        raise Wrong(hint, given=given or _listed(arguments), raised=raised) from None


def expect(function: Callable[..., Any], *arguments: Any, gives: Any, hint: str) -> None:
    got = attempt(function, *deepcopy(arguments), hint=hint)
    same(got, gives, given=_listed(arguments), hint=hint)


def same(got: Any, expected: Any, *, given: str, hint: str) -> None:
    if got != expected:
        raise Wrong(hint, given=given, expected=repr(expected), got=repr(got))


def require(condition: object, *, given: str, got: Any, hint: str) -> None:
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


def _listed(arguments: tuple[Any, ...]) -> str:
    return ", ".join(getattr(value, "__name__", None) or repr(value) for value in arguments)
