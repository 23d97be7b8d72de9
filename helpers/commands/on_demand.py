"""For commands that fetch what they need at first use, so that setting up the course is quick."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from toolcalling import CourseError


def user_cache() -> Path:
    return platformdirs.user_cache_path("function-calling-course", appauthor=False)


def provide(pin: str, cache: Path) -> None:
    """Make `name==version` importable, without changing the course's own environment."""
    name, _, version = pin.partition("==")
    if any(found.version == version for found in distributions(name=name)):
        return
    folder = cache / pin
    if not folder.exists():
        print(f"Fetching {pin}.", flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        draft = tempfile.mkdtemp(dir=cache)
        pip = [*pip_command(cache), "install", "-q", "--only-binary", ":all:", "--target", draft]
        trusted = {"PIP_CERT": path} if (path := os.environ.get("SSL_CERT_FILE")) else {}
        done = subprocess.run([*pip, pin], capture_output=True, env=trusted | os.environ)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
            raise CourseError(f"pip could not install {pin}. Check the network. It said: {said}")
        Path(draft).rename(folder)
    sys.path.insert(0, str(folder))


def pip_command(scratch: Path) -> list[str | Path]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # uv and pipx make environments without pip, but Python can supply one.
    if subprocess.call([sys.executable, "-m", "venv", scratch / "pip"]):
        raise CourseError("This needs pip. On Debian or Ubuntu, install python3-venv first.")
    return [scratch / "pip" / ("Scripts" if os.name == "nt" else "bin") / "python", "-m", "pip"]
