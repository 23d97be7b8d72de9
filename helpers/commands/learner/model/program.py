"""Find `llama-server`, or install conda-forge's build of it, which needs no conda."""

import asyncio
import os
import platform
import shutil
import sys
from pathlib import Path

from rich.filesize import decimal

from helpers.commands.learner.model import kernels
from helpers.commands.learner.model.cache import cache_folder, only_writer, require_room
from helpers.commands.shared.on_demand import provide
from toolcalling import CourseError

INSTALLER = "py-rattler==0.30.0"
_UNPACKED = 6  # times the download: a package is unpacked, and then linked into place
_OWN_BUILD = {"win32": "run `winget install llama.cpp`", "darwin": "run `brew install llama.cpp`"}
_RELEASES = "unpack a build for this machine from https://github.com/ggml-org/llama.cpp/releases"


def llama_server() -> Path:
    if on_path := shutil.which("llama-server"):
        return Path(on_path)
    prefix = cache_folder() / "llama.cpp"
    plain = prefix / ("Library/bin/llama-server.exe" if os.name == "nt" else "bin/llama-server")
    borrows = kernels.suit_this_machine()
    program = plain.with_name("llama-server-avx2") if borrows else plain
    pins = _pins(borrows)
    # The folder cannot be made elsewhere and renamed: its programs hold its path.
    finished = prefix / "finished"
    with only_writer():
        has_pins = all(any(prefix.glob(f"conda-meta/{'-'.join(pin)}.json")) for pin in pins)
        if not (finished.exists() and program.exists() and has_pins):
            require_room(150_000_000, "The installer for llama.cpp")
            provide(INSTALLER, _scratch())
            asyncio.run(_install(prefix, ["{} =={} {}".format(*pin) for pin in pins]))
            if borrows:
                kernels.write_launcher(program)
            finished.touch()
            shutil.rmtree(_scratch(), ignore_errors=True)
    if slowness := _slowness(borrows):
        print(f"{slowness} For a faster one, {_how_to_install()}", flush=True)
    return program


def _pins(borrows: bool) -> list[tuple[str, str, str]]:
    """Each package's name, version and build. Beside an NVIDIA card, any build would be CUDA's."""
    build = "*" if sys.platform == "darwin" else "cpu*"  # a Mac has one build, and no CUDA
    ollama = [("ollama", kernels.OLLAMA_VERSION, build)] if borrows else []
    return [("llama.cpp", kernels.LLAMA_CPP_VERSION, build), *ollama]


def _slowness(borrows: bool) -> str | None:
    if platform.machine() in ("x86_64", "AMD64") and not borrows:
        return "This llama.cpp does not use AVX2, so a short answer can take minutes."
    if shutil.which("nvidia-smi"):
        return "This llama.cpp does not use CUDA, which your NVIDIA card has."
    return None


def _how_to_install() -> str:
    return (
        f"{_OWN_BUILD.get(sys.platform, _RELEASES)}, and start again in a new terminal that has "
        "llama-server on its PATH."
    )


def _scratch() -> Path:
    """What only the install needs. It outlasts an interrupted one, to save fetching it again."""
    return cache_folder() / "installing"


async def _install(prefix: Path, wanted: list[str]) -> None:
    import rattler

    try:
        packages = await rattler.solve(
            ["conda-forge"],
            wanted,
            gateway=rattler.Gateway(cache_dir=_scratch() / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        size = sum(package.size or 0 for package in packages)
        require_room(size * _UNPACKED, "llama.cpp")
        print(f"Downloading llama.cpp from conda-forge into {prefix}: {decimal(size)}.", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        await rattler.install(packages, prefix, cache_dir=_scratch() / "packages")
    except CourseError:
        raise
    except Exception as error:  # rattler's errors have no base class of their own
        raise CourseError(
            f"Could not install llama.cpp from conda-forge: {error}\n"
            f"Check the network, and run the command again. Or {_how_to_install()}"
        ) from None
