"""For commands that fetch what they need at first use, so that setting up the course is quick."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import platformdirs

from toolcalling import CourseError


def user_cache() -> Path:
    return platformdirs.user_cache_path("function-calling-course", appauthor=False)


def provide(pin: str, cache: Path) -> None:
    """Make `name==version` importable, without changing the course's own environment."""
    name, _, version = pin.partition("==")

    def install(folder: Path) -> None:
        options = ["install", "-q", "--only-binary", ":all:", "--target", str(folder)]
        run_step(f"install {pin} with pip", [*pip_command(cache), *options, pin], Path.cwd())

    if not any(found.version == version for found in distributions(name=name)):
        sys.path.insert(0, str(cached(cache / pin, install)))


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill a temporary folder and then rename it, so that no cache is ever half filled."""
    if not folder.exists():
        print(f"Putting {folder.name} into {folder.parent}", flush=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, folder.name)).mkdir()
            fill(draft)
            if not folder.exists():  # another command may have got there first
                draft.rename(folder)
    return folder


def run_step(doing: str, command: list[str | Path], folder: Path, **variables: str) -> None:
    trusted = {"PIP_CERT": path} if (path := os.environ.get("SSL_CERT_FILE")) else {}
    env = trusted | os.environ | variables
    done = subprocess.run(command, cwd=folder, env=env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
    if done.returncode:
        last_words = "\n".join(done.stdout.decode(errors="replace").strip().splitlines()[-8:])
        raise CourseError(f"Could not {doing}, so nothing was changed.\n{last_words}")


def pip_command(scratch: Path) -> list[str | Path]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # uv and pipx make environments without pip, but Python can supply one.
    if subprocess.call([sys.executable, "-m", "venv", scratch / "pip"]):
        raise CourseError("This needs pip. On Debian or Ubuntu, install python3-venv first.")
    return [scratch / "pip" / ("Scripts" if os.name == "nt" else "bin") / "python", "-m", "pip"]
