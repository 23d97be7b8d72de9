"""The course as a package, used from a folder outside the checkout."""

import json
import os
import re
import shutil
import sys
import tomllib
import venv

import pytest
from support.course import LESSONS, ROOT, copy_course
from support.loopback import Loopback, polite_model
from support.system import run

PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture
def source(tmp_path):
    folder = copy_course(tmp_path / "source")
    for package in ("helpers", "toolcalling"):
        shutil.copytree(ROOT / package, folder / package)
    for name in ("pyproject.toml", "README.md", "CHANGELOG.md", ".env.example", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    (folder / ".env").write_text("OPENAI_API_KEY=never-packaged")
    return folder


def as_wheel(source):
    run(*PIP, "wheel", *OFFLINE, "-w", source / "dist", source, check=True)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *author, *words, cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.heavy
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_init_then_check_uses_the_new_folders_own_files(source, tmp_path, package):
    site, mine = tmp_path / "site", tmp_path / "my course"
    run(*PIP, "install", *OFFLINE, "--target", site, package(source), check=True)
    assert not list(site.rglob(".env"))
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} - {
        "__pycache__"
    } == {
        "bin",
        "helpers",
        "toolcalling",
    }

    def course(*words, cwd):
        return run(site / "bin/course", *words, cwd=cwd, env=os.environ | {"PYTHONPATH": str(site)})

    assert "course init DIR" in course("lab", cwd=tmp_path)[1]
    assert course("init", mine, cwd=tmp_path)[0] == 0
    assert (mine / ".env.example").exists()
    assert (mine / "conftest.py").exists()
    code, output = course("check", "0", cwd=mine)
    assert code == 0, output
    assert course("site", "pages", cwd=mine)[0] == 0
    assert (mine / "pages/CHANGELOG.html").exists()
    assert (mine / "CHANGELOG.md").exists()

    catalogue = mine / "data/liquors.json"
    catalogue.write_bytes(catalogue.read_bytes().replace(b"44990", b"12345"))
    code, output = course("check", "0", cwd=mine)
    assert code == 1
    assert "12345" in output


@pytest.mark.heavy
@pytest.mark.parametrize("by_git", [False, True], ids=["folder", "git URL"])
def test_the_library_alone_is_small_and_its_readmes_app_passes_its_tests(source, tmp_path, by_git):
    library = f"{as_git_url(source)}#subdirectory=toolcalling" if by_git else source / "toolcalling"
    venv.create(tmp_path / "empty")
    python = tmp_path / "empty" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    install = [*PIP, "--python", python, "install", "--no-compile"]
    run(*install, library, check=True)
    packages = {path.name for path in (tmp_path / "empty").rglob("*.dist-info")}
    assert 15 < len(packages) <= 30, packages
    run(*install, "pytest", check=True)

    app = tmp_path / "app"
    app.mkdir()
    readme = (ROOT / "toolcalling/README.md").read_text("utf-8")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", readme, re.DOTALL):
        (app / name).write_text(code, "utf-8")
    (app / "helpers.py").write_text("QUESTION = 'Hello'")
    (app / "test_real.py").write_text(
        "import helpers\nfrom toolcalling import Assistant\n"
        "def test_it(recorded):\n"
        "    assistant = Assistant(recorded.client, recorded.model)\n"
        "    assert assistant.ask(helpers.QUESTION).text == 'Hello.'"
    )
    with Loopback(polite_model) as server:
        env = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1"}
        assert "2 passed" in run(python, "-m", "pytest", "--record-replies", cwd=app, env=env)[1]
    assert "2 passed" in run(python, "-m", "pytest", cwd=app)[1]


def test_the_course_and_its_library_agree_on_the_version_and_the_dependencies():
    course, library = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT, ROOT / "toolcalling")
    )
    assert set(library["dependencies"]) <= set(course["dependencies"])
    assert (library["version"], library["entry-points"]) == (
        course["version"],
        course["entry-points"],
    )


def test_requirements_are_pinned_and_name_no_index():
    for file in ROOT.glob("requirements*.txt"):
        lines = [
            line for line in file.read_text().splitlines() if not line.startswith(("#", "-e ."))
        ]
        assert lines
        assert all("==" in line and "://" not in line for line in lines)


def test_the_pins_leave_out_the_grammar_that_stalls_a_kernel():
    assert "rfc3987-syntax" not in (ROOT / "requirements.txt").read_text()


def test_the_dev_container_opens_the_first_lesson():
    container = json.loads((ROOT / ".devcontainer/devcontainer.json").read_bytes())
    [opened] = container["customizations"]["codespaces"]["openFiles"]
    assert ROOT / opened == LESSONS[0]
