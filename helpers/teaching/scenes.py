"""Verbs for checks whose answer takes a client: play it a script, and judge what it did."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, NoReturn

import openai

from helpers.teaching.expectations import Wrong, as_wrong
from helpers.teaching.runaway import Runaway
from helpers.testing import FakeModel
from toolcalling.testing.steps import Step


@contextmanager
def scene(given: str, *steps: Step) -> Iterator[FakeModel]:
    """A model that plays these steps. A failure inside is shown with the conversation so far."""
    played: list[Step] = []

    def script() -> Iterator[Step]:
        for step in chain(steps, repeat(_stop)):
            played.append(step)
            yield step

    model = FakeModel(script())
    wrong = None
    try:
        yield model
    except NotImplementedError:
        raise
    except Exception as error:
        wrong = as_wrong(error)
    except (Runaway, BaseExceptionGroup):
        if len(played) <= len(steps):
            raise
    if len(played) > len(steps):
        hint = "It sent another request when it should have stopped."
        wrong = Wrong(hint, expected=f"at most {len(steps)}", got=f"request {len(steps) + 1}")
    if wrong:
        _explain(wrong, model, was_refused=len(model.requests) > len(played))
        wrong.evidence.pop("Given", None)
        wrong.evidence = {"Given": given, **wrong.evidence}
        wrong.messages = model.messages
        raise wrong


def results_sent(model: FakeModel) -> dict[str, Any]:
    """The results in the latest request, by their call's id. A legacy one goes by its name."""
    results = {}
    for message in model.messages:
        if message.get("role") in ("tool", "function"):
            key = message.get("tool_call_id") or message.get("name")
            results[str(key)] = _parsed(message.get("content"))
        elif message.get("type") == "function_call_output":
            results[str(message.get("call_id"))] = _parsed(message.get("output"))
    return results


def _stop(body: dict[str, Any]) -> NoReturn:
    raise Runaway


def _explain(wrong: Wrong, model: FakeModel, was_refused: bool) -> None:
    """Put the real cause first, where the check's own hint would be about something else."""
    cause = wrong.__cause__
    if was_refused and isinstance(cause, openai.BadRequestError) and isinstance(cause.body, dict):
        wrong.evidence = {"Refused": f"400: {cause.body['message']}"}
        wrong.hint = "OpenAI would refuse this request too. Compare it with the rule above."
    elif not model.requests and ("not in the recording" in str(cause) or "Got" in wrong.evidence):
        wrong.evidence = {}
        wrong.hint = "It sent no request. Use the client that it is given, not lesson.client."


def _parsed(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text
