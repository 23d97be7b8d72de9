"""`course new`, and the project that it writes."""

import os
import subprocess
import sys
import venv

import pytest

from helpers.commands.main import main


@pytest.fixture
def project(tmp_path):
    assert main(["new", str(tmp_path / "my desk")]) == 0
    return tmp_path / "my desk"


def run(project, *words, python=sys.executable):
    ours = ("OPENAI_", "COURSE_", "PYTHONPATH", "PYTEST_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        [python, "-m", *words], cwd=project, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_the_project_passes_its_own_tests(project):
    status, said = run(project, "pytest", "-q")
    assert status == 0 and "Cases that passed every run" in said, said


def test_with_no_key_it_replays_and_says_so(project):
    status, said = run(project, "desk", "ask", "How much does delivery cost?")
    assert status == 0 and "[delivery.md#1]" in said and "recording" in said, said
    assert '"name": "execute_tool search_help"' in (
        traces := (project / "traces.jsonl").read_text()
    )
    assert "pesos" not in traces


def test_it_holds_its_hidden_files_and_no_import_of_the_course(project):
    for name in (".gitignore", ".env.example", ".github/workflows/tests.yml"):
        assert (project / name).is_file()
    for path in project.rglob("*.py"):
        assert "from helpers" not in path.read_text("utf-8"), path


def test_an_interrupted_run_is_finished_and_nobodys_work_is_touched(project, capsys):
    (project / "README.md").unlink()
    assert main(["new", str(project)]) == 0 and (project / "README.md").exists()
    (project / "documents/delivery.md").unlink()
    (project / "desk/cases.py").write_text("mine")
    assert main(["new", str(project)]) == 1 and "already in use" in capsys.readouterr().err
    assert (project / "desk/cases.py").read_text() == "mine"
    assert not (project / "documents/delivery.md").exists()


@pytest.mark.heavy
def test_it_installs_and_passes_where_the_course_has_never_been(project):
    venv.create(project / ".venv", with_pip=True)
    python = project / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    for words in (["pip", "install", "--no-compile", "-r", "requirements.txt"], ["pytest"]):
        status, said = run(project, *words, python=python)
        assert status == 0, said
    assert "No module named 'helpers'" in run(project, "helpers.commands", python=python)[1]
