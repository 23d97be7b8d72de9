"""One fixed script for an answer that takes a client. To state rules instead, see `watching`."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, NoReturn

import openai

from helpers.teaching.expectations import Wrong, as_wrong
from helpers.teaching.observations import results_in
from helpers.teaching.runaway import Runaway
from helpers.teaching.watching import NO_REQUEST, REFUSED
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
    return results_in(model.messages)


def _stop(body: dict[str, Any]) -> NoReturn:
    raise Runaway


def _explain(wrong: Wrong, model: FakeModel, was_refused: bool) -> None:
    """Put the real cause first, where the check's own hint would be about something else."""
    cause = wrong.__cause__
    if was_refused and isinstance(cause, openai.BadRequestError) and isinstance(cause.body, dict):
        wrong.evidence = {"Refused": f"400: {cause.body['message']}"}
        wrong.hint = REFUSED
    elif not model.requests and ("not in the recording" in str(cause) or "Got" in wrong.evidence):
        wrong.evidence = {}
        wrong.hint = NO_REQUEST
