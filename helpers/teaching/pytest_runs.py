"""Run pytest from a cell. It runs in this process, because a browser has no other."""

import io
import os
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from helpers.teaching.views import View, box, code

# No times, versions or colours, so that every run reads the same.
_OPTIONS = (
    "-qq -rN --tb=short --color=no --capture=sys --disable-warnings -o console_output_style=classic"
    " -p no:cacheprovider -p no:faulthandler -p toolcalling.pytest_plugin"
    " -p no:unraisableexception"  # it sweeps the whole kernel's memory, for warnings that we hide
)
_ENVIRONMENT = {"COLUMNS": "80", "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def run_pytest(package: Path, *arguments: str) -> View:
    """Run the plain tests in a package. A notebook's event loop leaves no room for async ones."""
    output, search_path = io.StringIO(), list(sys.path)
    try:
        with chdir(package), redirect_stdout(output), mock.patch.dict(os.environ, _ENVIRONMENT):
            passed = pytest.main([*_OPTIONS.split(), *arguments]) == pytest.ExitCode.OK
    finally:
        # Forget the package, so that the next run reads it again and sees any edit.
        sys.path[:] = search_path
        for name in [name for name in sys.modules if name.partition(".")[0] == package.name]:
            del sys.modules[name]
    title, colour = ("pytest: passed", "green") if passed else ("pytest: failed", "red")
    report = "" if passed else output.getvalue().strip()
    return View(box(colour, title, code(report)), f"{title}\n{report}".strip())
