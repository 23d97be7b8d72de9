"""Test a program that calls a model, with no model: see `FakeModel` and `Recorded`."""

from toolcalling.testing.fake_model import FakeModel, ScriptEnded
from toolcalling.testing.recorded import Recorded
from toolcalling.testing.script import call, commentary, cut_off, http_error, reasoning, refusal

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
