"""start.py, on a tiny project whose Python only notes what it was asked to do."""

import importlib.util
import os
import shutil
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.course import ROOT
from support.system import run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in Python is a shell script")

STAND_IN = """#!/bin/sh
case "$*" in *version_info*) echo "$ITS_VERSION"; exit;; esac
env > "$LOG.$2"
echo "$* [$UV_DEFAULT_INDEX] [$PYTHONPATH]" >> "$LOG"
case "$*" in *"config list"*) printf "$PIP_SETTINGS";; $FAILS) exit 3;; esac
"""
PIP = "-m pip install -q -r requirements.txt"
THIS_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
ANOTHER_PYTHON = "3.12" if THIS_PYTHON == "3.11" else "3.11"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "mi año 课程"
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/python").write_text(STAND_IN)
    (folder / ".venv/bin/python").chmod(0o755)
    link(folder).parent.mkdir(parents=True)
    link(folder).write_text(str(folder), "utf-8")
    (folder / "requirements.txt").write_text("six==1.17.0\n")
    shutil.copy(ROOT / "start.py", folder)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setenv("ITS_VERSION", THIS_PYTHON)
    monkeypatch.setenv("PYTHONPATH", "")
    monkeypatch.setenv("PIP_USER", "no")
    monkeypatch.setenv("PYYAML_FORCE_LIBYAML", "")  # so that what start.py sets is undone
    monkeypatch.delenv("PYYAML_FORCE_LIBYAML")
    monkeypatch.delenv("UV_DEFAULT_INDEX", raising=False)
    return folder


def link(folder):
    return folder / ".venv/lib/python3.11/site-packages/_function_calling_course.pth"


def start(folder, *words, **env):
    log = Path(os.environ["LOG"])
    log.write_text("")
    code, output = run(sys.executable, folder / "start.py", *words, env=os.environ | env)
    return SimpleNamespace(code=code, output=output, asked=log.read_text("utf-8"))


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ([], "-P -m helpers.commands lab"),
        (["--no-browser"], "-P -m helpers.commands lab --no-browser"),
        (["--help"], "-P -m helpers.commands --help"),
        (["fresh", "3"], "-P -m helpers.commands fresh 3"),
        (["test"], "-m pytest --nbval --numprocesses=auto --maxprocesses=4 --dist=loadfile"),
        (["test", "-x"], "-m pytest --nbval -x"),
    ],
)
def test_the_words_choose_the_command(project, words, command):
    assert start(project, *words).asked.splitlines()[-1] == f"{command} [] []"


def test_the_commands_exit_code_is_passed_on(project):
    assert start(project, "doctor", FAILS="*doctor").code == 3


def test_uv_installs_once_and_again_when_the_pins_change_or_the_folder_moves(project):
    first = start(project)
    assert "-m uv pip install" in first.asked
    assert PIP not in first.asked
    assert "install" not in start(project).asked
    (project / "requirements.txt").write_text("six==1.16.0\n")
    assert "-m uv pip install" in start(project).asked
    assert "-m uv pip install" in start(project.rename(project.with_name("moved"))).asked


@pytest.mark.parametrize(
    "trouble",
    [
        {"FAILS": "*uv==*"},
        {"FAILS": "-m?uv*"},
        {"PIP_SETTINGS": "global.no-index='true'"},
        {"PIP_SETTINGS": "install.keyring-provider='import'"},
    ],
)
def test_pip_takes_over_where_uv_cannot_work(project, trouble):
    done = start(project, **trouble)
    assert done.code == 0
    assert PIP in done.asked


def test_uv_uses_the_index_that_pip_would(project):
    settings = ":env:.index-url='https://near.invalid'\\nglobal.index-url='https://far.invalid'"
    asked = start(project, PIP_SETTINGS=settings).asked
    assert "[https://near.invalid]" in asked
    assert "far.invalid" not in asked


def environment_of(module):
    lines = Path(f"{os.environ['LOG']}.{module}").read_text("utf-8").splitlines()
    return dict(line.partition("=")[::2] for line in lines)


def test_uv_looks_in_every_other_place_that_pip_would(project):
    settings = (
        "global.extra-index-url='\\\\nhttps://a.invalid\\\\nhttps://b.invalid'\\n"
        ":env:.find-links='/one /two'\\nglobal.timeout='5'\\nfreeze.all='true'"
    )
    assert PIP not in start(project, PIP_SETTINGS=settings).asked
    told = environment_of("uv")
    assert told["UV_INDEX"] == "https://a.invalid https://b.invalid"
    assert told["UV_FIND_LINKS"] == "/one,/two"


def test_pyyaml_is_told_to_do_without_a_compiler(project):
    start(project, FAILS="-m?uv*")
    for installer in ("uv", "pip"):
        assert environment_of(installer)["PYYAML_FORCE_LIBYAML"] == "0"


def test_pip_installs_into_the_venv_wherever_it_usually_does(project):
    (project / "wheels").mkdir()
    refused = start(project, PIP_SETTINGS="global.target='/elsewhere'")
    assert refused.code == 1
    assert "`target`" in refused.output
    assert "install" not in refused.asked
    start(project, PIP_USER="yes", PIP_TARGET="/elsewhere")
    assert "PIP_TARGET" not in environment_of("pip")
    assert environment_of("pip")["PIP_USER"] == "no"
    start(project, PIP_USER="yes")
    assert environment_of("-m")["PIP_USER"] == "no", "for %pip install in a notebook"


def test_a_folder_of_wheels_is_all_that_is_used(project):
    (project / "wheels").mkdir()
    installs = [line for line in start(project).asked.splitlines() if "install" in line]
    assert len(installs) == 1
    assert "--no-index --find-links wheels" in installs[0]


def test_a_failed_install_runs_nothing_and_is_tried_again(project):
    failed = start(project, FAILS="*install*")
    assert failed.code == 1
    assert "check the network" in failed.output
    assert "helpers.commands" not in failed.asked
    assert "install" in start(project).asked


def test_the_link_to_the_course_reads_the_same_in_any_code_page(project):
    start(project)
    assert link(project).read_bytes().isascii()
    sources = [project, project / "toolcalling/src"]
    sources[1].mkdir(parents=True)
    find = "import site, sys; site.addsitedir(sys.argv[1]); print(sys.path[-2:] == sys.argv[2:])"
    assert run(sys.executable, "-c", find, link(project).parent, *sources)[1] == "True\n"


def imported(folder):
    spec = importlib.util.spec_from_file_location("start", folder / "start.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_a_working_venv_of_another_python_is_used_and_named(project):
    for installs in (True, False):
        done = start(project, ITS_VERSION=ANOTHER_PYTHON)
        assert done.code == 0
        assert ("install" in done.asked) == installs
        assert f"Python {ANOTHER_PYTHON}. To use {THIS_PYTHON}, delete .venv" in done.output
    assert "delete .venv" not in start(project).output


@pytest.mark.parametrize(
    "since",
    [
        {"ITS_VERSION": ""},
        {"ITS_VERSION": ANOTHER_PYTHON, "FAILS": "*find_spec*"},
        {"ITS_VERSION": "3.9"},
        {"ITS_VERSION": "3.99"},
    ],
    ids=["uninstalled", "upgraded in place", "too old", "too new"],
)
def test_a_venv_whose_python_cannot_run_the_course_is_made_again(project, monkeypatch, since):
    start(project)
    for name, value in {**since, "PIP_SETTINGS": ""}.items():
        monkeypatch.setenv(name, value)
    module = imported(project)
    module.sys = SimpleNamespace(executable=module.PYTHON)  # which notes what it is asked
    module.set_up()
    after = Path(os.environ["LOG"]).read_text("utf-8").partition("-m venv --clear")[2]
    assert "-m uv pip install" in after
    assert "install" not in start(project, ITS_VERSION=THIS_PYTHON).asked


def test_a_failed_install_on_a_python_newer_than_the_pins_names_one_that_works(
    project, monkeypatch
):
    monkeypatch.setenv("FAILS", "*install*")
    module = imported(project)
    with pytest.raises(SystemExit, match=f"run this with Python {module.PYTHONS[-1]}"):
        module.install("3.99")


def test_the_course_is_found_where_icloud_has_hidden_the_link(project, monkeypatch):
    start(project)
    real, seen = Path.stat, []

    def as_on_icloud(path, **options):
        details = real(path, **options)
        return SimpleNamespace(st_mode=details.st_mode, st_flags=stat.UF_HIDDEN)

    monkeypatch.setattr(Path, "stat", as_on_icloud)
    monkeypatch.setattr(os, "execv", lambda *command: seen.append(os.environ["PYTHONPATH"]))
    monkeypatch.setattr(sys, "argv", ["start.py"])
    imported(project).main()
    assert seen == [f"{project}{os.pathsep}{project / 'toolcalling/src'}"]


@pytest.mark.parametrize(
    "launch",
    [
        "import start as it; it.set_up = list; it.PYTHON = sys.executable = program; go = it.main",
        "import helpers.commands.learner.lab as it; sys.executable = program\n"
        "go = lambda: it.become([])",
    ],
    ids=["start.py", "lab"],
)
def test_on_windows_ctrl_c_leaves_the_command_to_end_by_itself(project, launch):
    (program := project / "command").write_text("#!/bin/sh\nkill -INT $PPID; sleep 1; exit 7")
    program.chmod(0o755)
    script = (
        f"import os, sys, types; program = sys.argv.pop(); {launch};"
        "it.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); sys.exit(go())"
    )
    code, output = run(sys.executable, "-c", script, program, cwd=project)
    assert code == 7, output


def test_a_path_that_is_too_deep_for_windows_is_named_before_any_install(project, monkeypatch):
    def as_on_windows(path):
        raise FileNotFoundError

    deep = project.rename(project.with_name("deep" * 30))
    assert start(deep).code == 0  # as where long paths are allowed
    assert not list(deep.glob(".x*"))
    (deep / ".venv/installed.txt").unlink()
    monkeypatch.setattr(Path, "touch", as_on_windows)
    with pytest.raises(SystemExit, match="too long for Windows"):
        imported(deep).set_up()
