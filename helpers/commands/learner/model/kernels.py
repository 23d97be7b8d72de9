"""Give conda-forge's llama.cpp the AVX2 arithmetic that its x86 Linux build was made without.

Ollama is built on the same library, ggml, and conda-forge's package of it has that library compiled
for AVX2. The two are of different versions, so one cannot stand in for the other. But nearly all
the time goes into a few functions that multiply arrays, and those are called alike in both.
So the server loads both libraries: a copy of its own, with those functions marked as defined
elsewhere, and then Ollama's, where the system's loader finds them.
"""

import platform
import re
import shutil
import struct
import sys
from pathlib import Path

# These two have been run together. Change either only with tests/test_real_model.py.
LLAMA_CPP_VERSION, OLLAMA_VERSION = "9222", "0.24.0"
_NEEDED = {"avx2", "bmi2", "f16c", "fma"}
_BORROWED = re.compile(
    rb"ggml_vec_dot_(f16|bf16|f32|q[458]_0_q8_0|q[2-6]_K_q8_K|iq4_nl_q8_0|iq4_xs_q8_K)"
    rb"|ggml_gem[mv]_(q4_0_8x8_q8_0|q4_K_8x8_q8_K|iq4_nl_8x8_q8_0)"
    rb"|ggml_quantize_mat_q8_[0K]_4x8|quantize_row_q8_[0K]|llamafile_sgemm"
    rb"|ggml_vec_(silu|swiglu|soft_max)_f32|ggml_cpu_fp(16_to_fp32|32_to_fp16)|ggml_cpu_has_avx2"
)
_LAUNCHER = """#!/bin/sh
# Flash attention, and batches of 32 tokens or more, would go round the borrowed functions.
export LLAMA_ARG_FLASH_ATTN="${LLAMA_ARG_FLASH_ATTN:-off}"
export LLAMA_ARG_UBATCH="${LLAMA_ARG_UBATCH:-28}"
LD_PRELOAD="libggml-cpu-rest.so libggml-cpu-haswell.so" exec "${0%/*}/llama-server" "$@"
"""
_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")  # as ELF64 has them
_DYNAMIC_SYMBOLS = 11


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
