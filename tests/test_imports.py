"""What a process has to load before it can start."""

import sys

import pytest
from support.system import run


@pytest.mark.parametrize(
    "module", ["toolcalling.plumbing", "helpers.shop.mcp_server", "helpers.commands.nbval_plugin"]
)
def test_what_asks_no_model_does_not_wait_for_the_sdk(module):
    program = f"import sys, {module}; sys.exit('openai' in sys.modules)"
    assert run(sys.executable, "-c", program) == (0, "")


def test_a_lesson_loads_requests_only_to_use_it():
    program = (
        "import sys; from helpers import connect; lesson = connect('06_build_an_assistant')\n"
        "assert 'requests' not in sys.modules and lesson.http is lesson.http"
    )
    assert run(sys.executable, "-c", program)[0] == 0


@pytest.mark.parametrize(
    "command, unneeded", [("chat", "nbformat"), ("serve", "helpers.commands.learner.model")]
)
def test_a_command_does_not_load_what_only_another_needs(command, unneeded):
    program = (
        f"import sys, helpers.commands.learner.{command}; sys.exit({unneeded!r} in sys.modules)"
    )
    assert run(sys.executable, "-c", program) == (0, "")
