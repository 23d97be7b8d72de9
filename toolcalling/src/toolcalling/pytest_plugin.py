"""The pytest plugin behind the `recorded` fixture. docs/testing.md is its manual.

pytest loads this in every project of an environment, so it imports the OpenAI SDK only when a test
asks for the fixture.
"""

import hashlib
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from toolcalling.testing.recorded import Recorded

_RECORDED = pytest.StashKey["Recorded"]()
_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--record-replies",
        action="store_true",
        help="send the `recorded` fixture's requests to the configured model, and keep the replies",
    )


@pytest.fixture
def recorded(request: pytest.FixtureRequest) -> Iterator["Recorded"]:
    """OpenAI clients that replay this test's recording: .client, .async_client and .model."""
    from toolcalling.errors import CourseError
    from toolcalling.testing.recorded import Recorded

    project = request.config.rootpath if request.config.getoption("record_replies") else None
    try:
        fixture = Recorded(_recording_of(request.node), record_with=project)
    except CourseError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    request.node.stash[_RECORDED] = fixture
    yield fixture
    fixture.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        _report_problems(item)  # whatever the program made of a miss, the miss is the cause
        raise
    _report_problems(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    is_expected_failure = hasattr(report, "wasxfail")
    if is_expected_failure and _RECORDED in item.stash and item.stash[_RECORDED].problems:
        # A missing recording is not the failure that the test expects.
        report.outcome, report.longrepr = "failed", item.stash[_RECORDED].problems[0]
        del report.wasxfail
    elif report.when == "call":  # there is one for each subtest, too
        as_expected = report.passed or is_expected_failure
        item.stash[_PASSED] = as_expected and item.stash.get(_PASSED, True)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    yield  # other fixtures may still make requests as they end, or fail
    if _RECORDED in item.stash and item.stash.get(_PASSED, False):
        item.stash[_RECORDED].finish()
        _report_problems(item)


def _report_problems(item: pytest.Item) -> None:
    if _RECORDED in item.stash and (problems := item.stash[_RECORDED].problems):
        raise pytest.fail.Exception(problems[0], pytrace=False) from None


def _recording_of(item: pytest.Item) -> Path:
    """recordings/MODULE/TEST.json, beside the test's file."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    name = ".".join([*classes, item.name])
    # A name that a file system would refuse, or confuse with another, is told apart by a hash.
    if not re.fullmatch(r"[a-z0-9_]{1,70}", name):
        digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:10]
        name = f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:60].strip('-')}-{digest}"
    return item.path.parent / "recordings" / item.path.stem / f"{name}.json"
