"""Test a program that calls a model, with no model: see `FakeModel`."""

from helpers.testing.fake_model import FakeModel, ScriptEnded
from helpers.testing.steps import call, cut_off, http_error, refusal

__all__ = ["FakeModel", "ScriptEnded", "call", "cut_off", "http_error", "refusal"]
