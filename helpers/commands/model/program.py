"""Find `llama-server`, or install conda-forge's build of it, which needs no conda."""

import asyncio
import os
import shutil
from pathlib import Path

from rich.filesize import decimal

from helpers.commands.model import kernels
from helpers.commands.model.cache import cache_folder, only_writer, require_room
from helpers.commands.on_demand import provide
from toolcalling import CourseError

INSTALLER = "py-rattler==0.30.0"
LLAMA_CPP = "llama.cpp >=9222"
_UNPACKED = 6  # times the download: a package is unpacked, and then linked into place
_BY_HAND = "Or install llama.cpp yourself, so that llama-server is on PATH."


def llama_server() -> Path:
    if on_path := shutil.which("llama-server"):
        return Path(on_path)
    prefix = cache_folder() / "llama.cpp"
    plain = prefix / ("Library/bin/llama-server.exe" if os.name == "nt" else "bin/llama-server")
    program = plain.with_name("llama-server-avx2") if kernels.suit_this_machine() else plain
    # The folder cannot be made elsewhere and renamed: its programs hold its path.
    finished = prefix / "finished"
    with only_writer():
        if not (finished.exists() and program.exists()):
            require_room(150_000_000, "The installer for llama.cpp")
            provide(INSTALLER, _scratch())
            asyncio.run(_install(prefix, [LLAMA_CPP] if program == plain else kernels.PACKAGES))
            if program != plain:
                kernels.write_launcher(program)
            finished.touch()
            shutil.rmtree(_scratch(), ignore_errors=True)
    return program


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
            f"Check the network, and run the command again. {_BY_HAND}"
        ) from None
