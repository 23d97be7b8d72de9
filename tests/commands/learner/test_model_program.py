"""Which llama.cpp `course model` installs on each kind of machine, and what it says of it."""

from types import SimpleNamespace

import pytest

from helpers.commands.learner.model import program


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Become a machine, on which the installer notes what it is asked for."""
    asked = []

    async def install(prefix, wanted):
        asked.append(wanted)
        for name in ("Library/bin/llama-server.exe", "bin/llama-server"):
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).touch()
        (prefix / "conda-meta").mkdir(exist_ok=True)
        for name in ("llama.cpp-9222-cpu_mkl_h261e0c4_0", "ollama-0.24.0-cpu_hacd46da_0"):
            (prefix / f"conda-meta/{name}.json").touch()

    def become(system, processor, avx2=False, programs=()):
        monkeypatch.setattr(program, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(program, "platform", SimpleNamespace(machine=lambda: processor))
        monkeypatch.setattr(program.shutil, "which", lambda name: name in programs and name)
        monkeypatch.setattr(program, "suit_this_machine", lambda: avx2)
        return asked

    monkeypatch.setenv("COURSE_MODEL_CACHE", str(tmp_path))
    monkeypatch.setattr(program, "provide", lambda *_: None)
    monkeypatch.setattr(program, "_install", install)
    monkeypatch.setattr(program, "write_launcher", lambda launcher: launcher.touch())
    return become


CPU, OLLAMA = "llama.cpp ==9222 cpu*", "ollama ==0.24.0 cpu*"


@pytest.mark.parametrize(
    ("kind", "wanted", "advice"),
    [
        (("linux", "x86_64", True), [CPU, OLLAMA], ""),
        (("linux", "x86_64", True, ["nvidia-smi"]), [CPU, OLLAMA], "does not use CUDA"),
        (("linux", "x86_64"), [CPU], "llama.cpp/releases"),
        (("linux", "aarch64"), [CPU], ""),
        (("win32", "AMD64"), [CPU], "winget install llama.cpp"),
        (("darwin", "x86_64"), ["llama.cpp ==9222 *"], "brew install llama.cpp"),
        (("darwin", "arm64"), ["llama.cpp ==9222 *"], ""),
    ],
)
def test_one_build_is_installed_once_and_a_slow_one_says_so(machine, capsys, kind, wanted, advice):
    asked = machine(*kind)
    for _ in range(2):
        assert program.llama_server().exists()
        said = capsys.readouterr().out
        assert advice in said if advice else not said
    assert asked == [wanted]


@pytest.mark.parametrize("other", ["9222-cuda130_he6c2680_0", "12767-cpu_mkl_h261e0c4_0"])
def test_another_build_in_the_cache_is_replaced(machine, tmp_path, other):
    asked = machine("win32", "AMD64")
    program.llama_server()
    [record] = tmp_path.glob("llama.cpp/conda-meta/llama.cpp-*")
    record.rename(record.with_name(f"llama.cpp-{other}.json"))
    program.llama_server()
    assert asked == [[CPU], [CPU]]


def test_a_llama_server_on_path_is_used_as_it_is(machine, capsys):
    asked = machine("win32", "AMD64", programs=["llama-server", "nvidia-smi"])
    assert program.llama_server().name == "llama-server"
    assert not asked
    assert not capsys.readouterr().out
