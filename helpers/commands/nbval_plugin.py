"""A pytest plugin that makes nbval replay, closes its loopholes and shortens its reports."""

import difflib
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from helpers.commands.notebooks import is_scratch, without_colour
from helpers.connection.run import Run
from helpers.text import printable

_BROKEN = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--course-live", action="store_true", help="run lessons in live mode")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    # A "python3" kernel that is registered elsewhere may not have the course installed.
    config.option.nbval_current_env = not config.option.nbval_kernel_name


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return (collection_path.suffix == ".ipynb" and is_scratch(collection_path)) or None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: Any) -> Generator[None]:
    with pytest.MonkeyPatch.context() as patch:
        if hasattr(item, "cell"):  # the kernel starts here, and inherits this environment
            run = Run("live" if item.config.option.course_live else "replay")
            for name, value in run.environment().items():
                patch.setenv(name, value)
            if item.parent.stash.get(_BROKEN, False):
                pytest.skip("an earlier cell in this lesson raised an error")
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None]:
    yield
    cell = getattr(item, "cell", None)
    # nbval passes a cell that was saved unrun, whatever it prints.
    if cell and cell.source.strip() and cell.execution_count is None and item.options["check"]:
        pytest.fail("This cell was saved without being run, so there is nothing to compare.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if hasattr(item, "cell") and report.failed and report.when == "call":
        source = "\n".join(f"    {line}" for line in item.cell.source.splitlines())
        cause = without_colour(_cause(item, str(call.excinfo.value)))
        report.longrepr = printable(f"{_place(item)}\n\n{source}\n\n{cause}")
    return report


def _place(item: Any) -> str:
    heading = ""
    for cell in item.parent.nb.cells:
        if cell is item.cell:
            break
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#+ (.+)", cell.source, re.MULTILINE)][-1]
    under = f', under "{heading}"' if heading else ""
    return f"Lesson {item.path.stem}, code cell [{item.cell_num + 1}]{under}"


def _cause(item: Any, message: str) -> str:
    outputs = item.test_outputs or []
    for output in outputs:
        if output.output_type == "error" and not item.options["check_exception"]:
            item.parent.stash[_BROKEN] = True
            return "It raised an error.\n" + "\n".join(output.traceback)
    advice = f"If the change is right, save it: course record {item.path.stem} --offline"
    if message != "Cell outputs differ":
        return f"{message}\n{advice}"
    for form in ("text/plain", "text/html"):
        saved, now = _lines(item.cell.outputs, form), _lines(outputs, form)
        if lines := list(difflib.unified_diff(saved, now, "saved", "now", n=1, lineterm="")):
            return "\n".join(["Its output has changed.", *lines[:60], advice])
    return "\n".join([*item.comparison_traceback, advice])


def _lines(outputs: list[Any], form: str) -> list[str]:
    texts = [o.get("text") or o.get("data", {}).get(form) or o.get("evalue", "") for o in outputs]
    return [line for text in texts for line in text.replace("><", ">\n<").splitlines()]
