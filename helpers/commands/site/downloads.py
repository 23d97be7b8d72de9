"""Fetch what the browser version is built from, once, into the user's cache."""

import runpy
import shutil
import tarfile
from pathlib import Path

import requests

from helpers.commands.shared.on_demand import cached, pip_command, run_step, user_cache
from helpers.replay.folder import digest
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

    return cached(user_cache() / f"lite/pyodide-{version}", fetch)


def _from_pip(name: str, *words: str) -> Path:
    pins = PINS / f"{name}.txt"

    def fetch(folder: Path) -> None:
        options = ["--no-deps", "--only-binary", ":all:", "--requirement", str(pins)]
        command = [*pip_command(folder.parent), *words, folder, *options]
        run_step(f"fetch the packages in {pins.name} with pip", command, Path.cwd())

    return cached(user_cache() / f"lite/{name}-{digest(pins.read_bytes())[:12]}", fetch)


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
