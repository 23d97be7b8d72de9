"""Find `llama-server`, or install conda-forge's build of it, which needs no conda.

Its x86 Linux build was made without AVX2 arithmetic, so we borrow that from Ollama.
Ollama is built on the same library, ggml, and conda-forge's package of it has that library compiled
for AVX2. The two are of different versions, so one cannot stand in for the other. But nearly all
the time goes into a few functions that multiply arrays, and those are called alike in both.
So the server loads both libraries: a copy of its own, with those functions marked as defined
elsewhere, and then Ollama's, where the system's loader finds them.
"""

import asyncio
import os
import platform
import re
import shutil
import struct
import sys
from pathlib import Path

from rich.filesize import decimal

from helpers.commands.learner.model.download import cache_folder, only_writer, require_room
from helpers.commands.shared.on_demand import provide
from toolcalling import CourseError

INSTALLER = "py-rattler==0.30.0"
_UNPACKED = 6  # times the download: a package is unpacked, and then linked into place
_OWN_BUILD = {"win32": "run `winget install llama.cpp`", "darwin": "run `brew install llama.cpp`"}
_RELEASES = "unpack a build for this machine from https://github.com/ggml-org/llama.cpp/releases"

# These two have been run together. After changing either, run test_real_model.py.
LLAMA_CPP_VERSION, OLLAMA_VERSION = "9222", "0.24.0"
_NEEDED = {"avx2", "bmi2", "f16c", "fma"}
_BORROWED = re.compile(
    rb"ggml_vec_dot_(f16|bf16|f32|q[458]_0_q8_0|q[2-6]_K_q8_K|iq4_nl_q8_0|iq4_xs_q8_K)"
    rb"|ggml_gem[mv]_(q4_0_8x8_q8_0|q4_K_8x8_q8_K|iq4_nl_8x8_q8_0)"
    rb"|ggml_quantize_mat_q8_[0K]_4x8|quantize_row_q8_[0K]|llamafile_sgemm"
    rb"|ggml_vec_(silu|swiglu|soft_max)_f32|ggml_cpu_fp(16_to_fp32|32_to_fp16)|ggml_cpu_has_avx2"
)
_LAUNCHER = """#!/bin/sh
# Flash attention, and batches of 32 tokens or more, would bypass the AVX2 functions.
export LLAMA_ARG_FLASH_ATTN="${LLAMA_ARG_FLASH_ATTN:-off}"
export LLAMA_ARG_UBATCH="${LLAMA_ARG_UBATCH:-28}"
LD_PRELOAD="libggml-cpu-rest.so libggml-cpu-haswell.so" exec "${0%/*}/llama-server" "$@"
"""
_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")  # as ELF64 has them
_DYNAMIC_SYMBOLS = 11


def llama_server() -> Path:
    if on_path := shutil.which("llama-server"):
        return Path(on_path)
    prefix = cache_folder() / "llama.cpp"
    plain = prefix / ("Library/bin/llama-server.exe" if os.name == "nt" else "bin/llama-server")
    borrows = suit_this_machine()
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
                write_launcher(program)
            finished.touch()
            shutil.rmtree(_scratch(), ignore_errors=True)
    if slowness := _slowness(borrows):
        print(f"{slowness} For a faster one, {_how_to_install()}", flush=True)
    return program


def _pins(borrows: bool) -> list[tuple[str, str, str]]:
    """Each package's name, version and build. Beside an NVIDIA card, any build would be CUDA's."""
    build = "*" if sys.platform == "darwin" else "cpu*"  # a Mac has one build, and no CUDA
    ollama = [("ollama", OLLAMA_VERSION, build)] if borrows else []
    return [("llama.cpp", LLAMA_CPP_VERSION, build), *ollama]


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
    """A folder for the install's downloads. It is kept if the install is interrupted."""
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


def suit_this_machine() -> bool:
    on_x86_linux = (sys.platform, platform.machine()) == ("linux", "x86_64")
    return on_x86_linux and set(Path("/proc/cpuinfo").read_text().split()) >= _NEEDED


def write_launcher(launcher: Path) -> None:
    """It goes in the `bin` of a folder that has both packages, whose files stay as they are."""
    libraries = launcher.parent.with_name("lib")
    own = (libraries / "libggml-cpu.so").read_bytes()
    (libraries / "libggml-cpu-rest.so").write_bytes(_without_borrowed(own))
    shutil.copy(libraries / "ollama/libggml-cpu-haswell.so", libraries)
    launcher.write_text(_LAUNCHER)
    launcher.chmod(0o755)


def _without_borrowed(library: bytes) -> bytearray:
    """A copy of this ELF library, whose symbol table says that _BORROWED are defined elsewhere."""
    (first,), (count,) = (
        struct.unpack_from("<Q", library, 40),
        struct.unpack_from("<H", library, 60),
    )
    sections = list(_SECTION.iter_unpack(library[first : first + count * _SECTION.size]))
    start, size, link = next(each[4:7] for each in sections if each[1] == _DYNAMIC_SYMBOLS)
    names, changed = sections[link][4], bytearray(library)
    for place in range(start, start + size, _SYMBOL.size):
        name, kind, visibility, *_ = _SYMBOL.unpack_from(library, place)
        if _BORROWED.fullmatch(library, names + name, library.index(0, names + name)):
            _SYMBOL.pack_into(changed, place, name, kind, visibility, 0, 0, 0)
    return changed
