"""A pytest plugin that makes nbval replay, checks more than outputs, and shortens its reports."""

import difflib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Generator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest
from jupyter_client.manager import KernelManager

from helpers.commands.author import check
from helpers.commands.shared.keys import Keys
from helpers.commands.shared.notebooks import is_scratch, needs_sandbox, without_colour
from helpers.replay.folder import course_root
from helpers.replay.settings import Run
from toolcalling.text import printable

_LONGEST_SOCKET_PATH = 100  # bytes
_BROKEN = pytest.StashKey[bool]()
_JOURNAL = pytest.StashKey[Path]()
_CELLS_RUN = pytest.StashKey[int]()


class WholeLesson(pytest.Item):
    """Checks on the lesson as a whole, which run after its last cell."""

    def runtest(self) -> None:
        lesson: Any = self.parent
        problems = check.figure_problems(self.path, lesson.nb)
        code = sum(cell.cell_type == "code" for cell in lesson.nb.cells)
        if lesson.stash.get(_CELLS_RUN, 0) == code and not lesson.stash.get(_BROKEN, False):
            problems += check.unused_exchanges(self.path, _journal(lesson))
        if problems:
            pytest.fail(printable("\n".join([f"Lesson {self.path.stem}", *problems])), False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}::{self.name}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--course-live", action="store_true", help="run lessons in live mode")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    # A "python3" kernel that is registered elsewhere may not have the course installed.
    config.option.nbval_current_env = not config.option.nbval_kernel_name


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return (collection_path.suffix == ".ipynb" and is_scratch(collection_path)) or None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, Any]:
    report = yield
    if hasattr(collector, "nb") and collector.compare_outputs and report.result:
        keys = Keys(course_root())
        for item in report.result:  # `record` saved the outputs with their keys hidden
            item.sanitize = lambda value, usual=item.sanitize: usual(keys.hide(value))
        report.result.append(WholeLesson.from_parent(collector, name="whole lesson"))
    if hasattr(collector, "nb") and needs_sandbox(collector.nb) and not find_spec("pydantic_monty"):
        for item in report.result:
            item.add_marker(pytest.mark.skip(reason="pydantic-monty is not installed"))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: Any) -> Generator[None]:
    with pytest.MonkeyPatch.context() as patch:
        if hasattr(item, "cell"):  # the kernel starts here, and inherits this environment
            live = item.config.option.course_live
            run = Run("live") if live else Run("replay", journal=str(_journal(item.parent)))
            for name, value in run.environment().items():
                patch.setenv(name, value)
            if hasattr(item.config, "workerinput"):
                _keep_off_ports(patch, _journal(item.parent) / "k")
            if item.parent.stash.get(_BROKEN, False):
                pytest.skip("an earlier cell in this lesson raised an error")
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None]:
    if not hasattr(item, "cell"):
        return (yield)
    cell, lesson = item.cell, item.parent
    lesson.stash[_CELLS_RUN] = lesson.stash.get(_CELLS_RUN, 0) + 1
    try:
        yield
    finally:
        miss = check.caught_miss(cell, _journal(lesson))
    if miss:
        pytest.fail(miss)
    if item.options["check"] and (problem := check.not_compared(cell, item.test_outputs or [])):
        pytest.fail(f"{problem}\n{_advice(item)}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if hasattr(item, "cell") and report.failed and report.when == "call":
        source = "\n".join(f"    {line}" for line in item.cell.source.splitlines())
        cause = without_colour(_cause(item, str(call.excinfo.value)))
        text = Keys(course_root()).hide(f"{_place(item)}\n\n{source}\n\n{cause}")
        report.longrepr = printable(text)
    return report


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """A line for each lesson, in order, however they were shared out."""
    failures: Counter[str] = Counter()
    for outcome in ("passed", "failed", "error"):
        for report in terminalreporter.stats.get(outcome, []):
            if (file := Path(report.nodeid.partition("::")[0])).suffix == ".ipynb":
                failures[file.stem] += report.failed
    if failures:
        terminalreporter.section("lessons")
    for name, count in sorted(failures.items()):
        verdict = f"{count} failed" if count else "ok"
        terminalreporter.line(printable(f"{verdict:10} {name}"), red=count > 0)


def _keep_off_ports(patch: pytest.MonkeyPatch, sockets: Path) -> None:
    """Kernels that start together race for ports, and the loser dies. So they talk by files."""
    if os.name == "posix" and len(bytes(sockets)) < _LONGEST_SOCKET_PATH:
        manager = partial(KernelManager, transport="ipc", ip=str(sockets))
        patch.setattr("nbval.kernel.KernelManager", manager)


def _journal(lesson: Any) -> Path:
    if _JOURNAL not in lesson.stash:
        folder = tempfile.TemporaryDirectory(prefix="course-check-")
        lesson.config.add_cleanup(folder.cleanup)
        lesson.stash[_JOURNAL] = Path(folder.name)
    return Path(lesson.stash[_JOURNAL])


def _advice(item: Any) -> str:
    return f"If the change is right, save it: course record {item.path.stem} --offline"


def _place(item: Any) -> str:
    heading = ""
    for cell in item.parent.nb.cells:
        if cell is item.cell:
            break
        if cell.cell_type == "markdown":
            headings = re.findall(r"^#+ (.+)", cell.source, re.MULTILINE)
            heading = headings[-1] if headings else heading
    under = f', under "{heading}"' if heading else ""
    return f"Lesson {item.path.stem}, code cell [{item.cell_num + 1}]{under}"


def _cause(item: Any, message: str) -> str:
    outputs = item.test_outputs or []
    for output in outputs:
        if output.output_type == "error" and not item.options["check_exception"]:
            item.parent.stash[_BROKEN] = True
            return "It raised an error.\n" + "\n".join(output.traceback)
    if message != "Cell outputs differ":
        return message
    advice = _advice(item)
    for form in ("text/plain", "text/html"):
        saved, now = _lines(item.cell.outputs, form), _lines(item.sanitize(outputs), form)
        if lines := list(difflib.unified_diff(saved, now, "saved", "now", n=1, lineterm="")):
            return "\n".join(["Its output has changed.", *lines[:60], advice])
    return "\n".join([*item.comparison_traceback, advice])


def _lines(outputs: list[Any], form: str) -> list[str]:
    texts = [o.get("text") or o.get("data", {}).get(form) or o.get("evalue", "") for o in outputs]
    return [line for text in texts for line in text.replace("><", ">\n<").splitlines()]
