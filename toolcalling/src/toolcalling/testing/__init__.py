"""Test a program that calls a model, with no model: see `FakeModel` and `Recorded`."""

from toolcalling.testing.fake_model import FakeModel, ScriptEnded
from toolcalling.testing.recorded import Recorded
from toolcalling.testing.script import call, commentary, cut_off, http_error, reasoning, refusal

# isort: split
# What a script is made of, for code that reads one, as the course's checks do.
from toolcalling.testing.script import HttpError as HttpError
from toolcalling.testing.script import Said as Said
from toolcalling.testing.script import ScriptedCall as ScriptedCall
from toolcalling.testing.script import ScriptedReply as ScriptedReply
from toolcalling.testing.script import Step as Step
from toolcalling.testing.script import as_reply as as_reply
from toolcalling.testing.script import is_scripted_reasoning as is_scripted_reasoning

__all__ = [
    "FakeModel",
    "Recorded",
    "ScriptEnded",
    "call",
    "commentary",
    "cut_off",
    "http_error",
    "reasoning",
    "refusal",
]
