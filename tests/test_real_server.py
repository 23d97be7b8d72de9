"""Opt-in: these use whichever server is configured. See docs/servers.md."""

import os
import re

import pytest
from support.course import COURSE, ROOT, course_command
from support.system import link

from helpers.replay.recordings import Recording

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def configured(course, monkeypatch):
    if (ROOT / ".env").exists():
        link(course / ".env", ROOT / ".env")
    monkeypatch.setenv("COURSE_MODE", "live")


def test_doctor():
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.search(r"ok +tools +works", output), output


def test_check_live():
    code, output = course_command("check", "--live", "0", "2")
    assert code == 0, output


def test_record_then_check(course):
    path = course / "data/recordings/00_start_here.json"
    path.unlink()
    code, output = course_command("record", "0")
    assert code == 0, output
    assert {exchange.source.kind for exchange in Recording.load(path)} == {"recorded"}
    assert course_command("check", "0")[0] == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_chat_in_a_terminal():
    import pexpect

    terminal = pexpect.spawn(COURSE[0], [*COURSE[1:], "chat"], encoding="utf-8", timeout=600)
    terminal.expect("You: ")
    terminal.sendline("¿Qué categorías de bebidas existen?")
    terminal.expect("You: ")
    assert "Running get_categories" in terminal.before
    terminal.sendintr()
    terminal.expect("Total tokens: ")
    assert terminal.wait() == 0
