"""Test a program that calls a model, with no model. These are the library's own names."""

from toolcalling.testing import (
    FakeModel,
    ScriptEnded,
    call,
    commentary,
    cut_off,
    http_error,
    reasoning,
    refusal,
)

__all__ = [
    "FakeModel",
    "ScriptEnded",
    "call",
    "commentary",
    "cut_off",
    "http_error",
    "reasoning",
    "refusal",
]
