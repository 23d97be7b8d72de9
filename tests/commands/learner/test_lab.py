"""What `course lab` and JupyterHub hand to JupyterLab. test_lab_browser.py opens it."""

import os
import runpy
import sys

import pytest
from support.chat_wire import KEY
from support.course import ROOT
from traitlets.config import Config

from helpers.commands import classroom
from helpers.commands.learner import lab
from helpers.replay.settings import load_settings
from toolcalling import CourseError


@pytest.fixture
def launched(monkeypatch):
    words = []
    monkeypatch.setattr(lab, "become", words.extend)
    return words


def test_the_users_own_options_come_last(course, launched):
    lab.run(["--port=9999"])
    assert launched[:2] == ["-m", "jupyterlab"]
    assert launched[-1] == "--port=9999"
    assert "--LabApp.default_url=/lab/tree/notebooks/00_start_here.ipynb" in launched


def test_a_learner_gets_their_own_copy_and_keeps_their_work(tmp_path, monkeypatch, launched):
    for name in ("HOME", "USERPROFILE", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    classroom.main([])
    assert f"--ServerApp.root_dir={tmp_path / 'course'}" in launched
    assert "--ServerApp.default_url=/lab/tree/notebooks/00_start_here.ipynb" in launched
    assert "--KernelManager.transport=ipc" in launched, "on ports, a class's kernels collide"
    lesson = tmp_path / "course/notebooks/03_tools.ipynb"
    lesson.write_text(work := lesson.read_text("utf-8").replace("London", "Paris"), "utf-8")
    classroom.main([])
    assert lesson.read_text("utf-8") == work


def test_the_teachers_server_overrules_a_learners_dotenv(tmp_path, course, monkeypatch):
    (tmp_path / ".env").write_text("COURSE_MODE=explore\nOPENAI_BASE_URL=http://127.0.0.1:1/v1\n")
    (course / ".env").write_text(f"COURSE_MODE=live\nOPENAI_API_KEY={KEY}\n")
    for name, value in classroom.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    settings = load_settings()
    assert (settings.mode, settings.server, settings.api_key) == ("explore", "127.0.0.1:1", None)
    assert not settings.warnings


def test_no_key_is_handed_out_for_replay(tmp_path):
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\nOPENWEATHER_API_KEY=0123456789\n")
    assert classroom.environment(tmp_path) == {}


def test_the_hub_does_not_start_in_explore_mode_with_no_server(tmp_path):
    (tmp_path / ".env").write_text("COURSE_MODE=explore\n")
    with pytest.raises(CourseError, match="OPENAI_BASE_URL"):
        classroom.environment(tmp_path)


def test_learners_get_the_hubs_certificates_and_proxy_but_no_password(monkeypatch, capsys):
    shell = {
        "SSL_CERT_FILE": "/etc/school.pem",
        "https_proxy": "http://proxy.invalid:3128",
        "HTTP_PROXY": "teacher:hunter2@proxy.invalid:3128",
        "NO_PROXY": "school.invalid",
        "OPENAI_API_KEY": KEY,
    }
    monkeypatch.setattr(os, "environ", shell)
    config = Config()
    runpy.run_path(os.fspath(ROOT / "docs/jupyterhub_config.py"), {"get_config": lambda: config})
    assert config.Spawner.environment == {
        "SSL_CERT_FILE": "/etc/school.pem",
        "https_proxy": "http://proxy.invalid:3128",
        "NO_PROXY": "school.invalid,localhost,127.0.0.1",
        "no_proxy": "school.invalid,localhost,127.0.0.1",
    }
    said = capsys.readouterr().err
    assert "HTTP_PROXY" in said
    assert "hunter2" not in said


def test_the_shipped_configuration_is_closed_and_starts_the_course():
    config = Config()
    runpy.run_path(os.fspath(ROOT / "docs/jupyterhub_config.py"), {"get_config": lambda: config})
    assert config.Spawner.cmd == [sys.executable, "-P", "-m", classroom.__name__]
    assert config.JupyterHub.bind_url.startswith("http://127.0.0.1:")
    assert config.Authenticator.allow_all is False
