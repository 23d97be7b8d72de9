"""Test a program that calls a model, with no model. These are the library's own names."""

import helpers.replay.scripted  # noqa: F401  (so that displays can label these replies)
from toolcalling.testing import *  # noqa: F403
from toolcalling.testing import __all__ as __all__
