"""Fetch what the browser version is built from, once, into the user's cache."""

import os
import runpy
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import requests

from helpers.commands.on_demand import pip_command, user_cache
from helpers.files import digest
from toolcalling import CourseError

PINS = Path(__file__).with_name("browser")
PYTHON = "3.14"
PLATFORM = ["--platform", "pyemscripten_2026_0_wasm32", "--python-version", PYTHON]
RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip",
           "pyodide-lock.json")  # fmt: skip


def builder() -> Path:
    """A folder of packages with JupyterLite in it, to put on Python's path."""
    return _from_pip("builder", "install", "--no-compile", "--target")


def wheels() -> list[Path]:
    """The packages that run in the browser."""
    return sorted(_from_pip("wheels", "download", *PLATFORM, "--dest").glob("*.whl"))


def runtime() -> Path:
    """Pyodide, which is Python compiled for the browser, in the version that JupyterLite names."""
    kernel = runpy.run_path(str(builder() / "jupyterlite_pyodide_kernel/constants.py"))
    version = kernel["PYODIDE_VERSION"]

    def fetch(folder: Path) -> None:
        if npm := shutil.which("npm"):
            _from_npm(npm, f"pyodide@{version}", folder)
        else:
            _from_web(kernel["PYODIDE_CDN_URL"], folder)

    return cached(f"pyodide-{version}", fetch)


def run_step(doing: str, command: list[str | Path], folder: Path, **variables: str) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        last_words = "\n".join(done.stdout.strip().splitlines()[-8:])
        raise CourseError(f"Could not {doing}, so the site is as it was.\n{last_words}")


def cached(name: str, fetch: Callable[[Path], None]) -> Path:
    """A folder gets its name only when it is whole."""
    cache = user_cache() / "lite"
    if not (cache / name).exists():
        print(f"Putting {name} into {cache}", flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (draft := Path(scratch, name)).mkdir()
            fetch(draft)
            if not (cache / name).exists():  # another build may have got there first
                draft.rename(cache / name)
    return cache / name


def _from_pip(name: str, *words: str) -> Path:
    pins = PINS / f"{name}.txt"

    def fetch(folder: Path) -> None:
        options = ["--no-deps", "--only-binary", ":all:", "--requirement", str(pins)]
        command = [*pip_command(folder.parent), *words, folder, *options]
        run_step(f"fetch the packages in {pins.name} with pip", command, Path.cwd())

    return cached(f"{name}-{digest(pins.read_bytes())[:12]}", fetch)


def _from_npm(npm: str, package: str, folder: Path) -> None:
    run_step(f"fetch {package} with npm", [npm, "pack", "--ignore-scripts", package], folder.parent)
    with tarfile.open(next(folder.parent.glob("*.tgz"))) as archive:
        for name in RUNTIME:
            member = archive.extractfile(f"package/{name}")
            assert member
            (folder / name).write_bytes(member.read())


def _from_web(url: str, folder: Path) -> None:
    try:
        for name in RUNTIME:
            response = requests.get(f"{url}/{name}", timeout=60)
            response.raise_for_status()
            (folder / name).write_bytes(response.content)
    except requests.RequestException as error:
        raise CourseError(
            f"Could not fetch Pyodide from {url} ({type(error).__name__}), so the site is as it "
            "was. Check the connection, or install npm, which can fetch it from your own registry."
        ) from None
