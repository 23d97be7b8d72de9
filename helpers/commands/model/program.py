"""Find `llama-server`, or install conda-forge's build of it, which needs no conda."""

import asyncio
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.filesize import decimal

from helpers.commands.model.cache import cache_folder, only_writer, require_room
from helpers.commands.on_demand import pip_command
from toolcalling import CourseError

INSTALLER = "py-rattler==0.30.0"
LLAMA_CPP = "llama.cpp >=9222"
_UNPACKED = 6  # times the download: a package is unpacked, and then linked into place
_BY_HAND = "Or install llama.cpp yourself, so that llama-server is on PATH."


def llama_server() -> Path:
    if on_path := shutil.which("llama-server"):
        return Path(on_path)
    prefix = cache_folder() / "llama.cpp"
    program = prefix / ("Library/bin/llama-server.exe" if os.name == "nt" else "bin/llama-server")
    # The folder cannot be made elsewhere and renamed: its programs hold its path.
    finished = prefix / "finished"
    with only_writer():
        if not (finished.exists() and program.exists()):
            shutil.rmtree(prefix, ignore_errors=True)
            _fetch_installer()
            asyncio.run(_install(prefix))
            finished.touch()
            shutil.rmtree(_scratch(), ignore_errors=True)
    if (sys.platform, platform.machine()) == ("linux", "x86_64"):
        print("This build of llama.cpp is slow here. docs/recording-model.md has a faster way.")
    return program


def _scratch() -> Path:
    """What only the install needs. It outlasts an interrupted one, to save fetching it again."""
    return cache_folder() / "installing"


def _fetch_installer() -> None:
    folder = _scratch() / INSTALLER
    if not folder.exists():
        require_room(150_000_000, "The installer for llama.cpp")
        print(
            f"llama-server is not on PATH. Fetching {INSTALLER} (30 MB) to install it.", flush=True
        )
        _scratch().mkdir(exist_ok=True)
        draft = tempfile.mkdtemp(dir=_scratch())
        pip = [*pip_command(_scratch()), "install", "-q", "--only-binary", ":all:"]
        done = subprocess.run([*pip, "--target", draft, INSTALLER], capture_output=True)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
            raise CourseError(
                f"pip could not install {INSTALLER}: {said}\nCheck the network. {_BY_HAND}"
            )
        Path(draft).rename(folder)
    sys.path.insert(0, str(folder))


async def _install(prefix: Path) -> None:
    import rattler

    try:
        packages = await rattler.solve(
            ["conda-forge"],
            [LLAMA_CPP],
            gateway=rattler.Gateway(cache_dir=_scratch() / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        size = sum(package.size or 0 for package in packages)
        require_room(size * _UNPACKED, "llama.cpp")
        print(f"Downloading llama.cpp from conda-forge into {prefix}: {decimal(size)}.", flush=True)
        await rattler.install(packages, prefix, cache_dir=_scratch() / "packages")
    except CourseError:
        raise
    except Exception as error:  # rattler's errors have no base class of their own
        raise CourseError(
            f"Could not install llama.cpp from conda-forge: {error}\n"
            f"Check the network, and run the command again. {_BY_HAND}"
        ) from None
