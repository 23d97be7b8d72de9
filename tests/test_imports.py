"""What a process has to load before it can start."""

import sys

import pytest
from support import run


@pytest.mark.parametrize("module", ["helpers.shop.mcp_server", "helpers.commands.nbval_plugin"])
def test_what_asks_no_model_does_not_wait_for_the_sdk(module):
    program = f"import sys, {module}; sys.exit('openai' in sys.modules)"
    assert run(sys.executable, "-c", program) == (0, "")


@pytest.mark.parametrize("before", ["enable", "disable"])
def test_the_garbage_collector_is_left_as_it_was(before):
    program = f"import gc; gc.{before}(); from helpers import connect; print(gc.isenabled())"
    assert run(sys.executable, "-c", program) == (0, f"{before == 'enable'}\n")
