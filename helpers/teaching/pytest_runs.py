"""Run pytest from a cell. It runs in this process, because a browser has no other."""

import io
import os
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from helpers.teaching.views import View, box, code

_OPTIONS = (
    "-qq --tb=short --color=no --capture=sys --disable-warnings"
    " -p no:cacheprovider -p no:faulthandler -p toolcalling.pytest_plugin"
    " -p no:unraisableexception"  # it sweeps the whole kernel's memory, for warnings that we hide
)
_ENVIRONMENT = {"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class _Failures:
    """A plugin. pytest's own report has headings whose width differs from system to system."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            printed = [text.strip() for _, text in report.sections]
            self.texts.append(
                "\n".join([report.nodeid.rpartition("::")[2], report.longreprtext, *printed])
            )


def run_pytest(package: Path, *arguments: str) -> View:
    """Run the plain tests in a package. A notebook's event loop leaves no room for async ones."""
    output, failures, search_path = io.StringIO(), _Failures(), list(sys.path)
    try:
        with chdir(package), redirect_stdout(output), mock.patch.dict(os.environ, _ENVIRONMENT):
            passed = pytest.main([*_OPTIONS.split(), *arguments], [failures]) == pytest.ExitCode.OK
    finally:
        # Forget the package, so that the next run reads it again and sees any edit.
        sys.path[:] = search_path
        for name in [name for name in sys.modules if name.partition(".")[0] == package.name]:
            del sys.modules[name]
    title, colour = ("pytest: passed", "green") if passed else ("pytest: failed", "red")
    # With no failed test, as after a syntax error, only pytest's own report says what is wrong.
    report = "" if passed else "\n\n".join(failures.texts) or output.getvalue().strip()
    return View(box(colour, title, code(report)), f"{title}\n{report}".strip())
