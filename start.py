"""Set the course up in .venv, then open it.

python3 start.py           open lesson 00 in JupyterLab
python3 start.py test      run the tests
python3 start.py doctor    any other words go to the `course` command
"""

import ast
import hashlib
import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SOURCES = (ROOT, ROOT / "toolcalling" / "src")
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.txt"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")  # CI checks that the pins have wheels for these
THIS_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
UV = "uv==0.13.15"
UV_NAMES = {
    "index-url": "UV_DEFAULT_INDEX", "extra-index-url": "UV_INDEX", "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST", "constraint": "UV_CONSTRAINT", "cert": "SSL_CERT_FILE",
    "proxy": "HTTPS_PROXY",
}  # fmt: skip
# These of pip's settings have no say in which packages are fetched, or from where.
NOT_FOR_UV = {
    "break-system-packages", "cache-dir", "default-timeout", "disable-pip-version-check",
    "no-cache-dir", "no-input", "progress-bar", "quiet", "require-virtualenv", "retries",
    "root-user-action", "timeout", "user",
}  # fmt: skip
ELSEWHERE = ("target", "prefix", "root")  # pip's settings that install outside .venv
LONGEST_NAME = 165  # of any file in .venv, with its folders: one of JupyterLab's
WINDOWS_MAX_PATH = 260


def set_up() -> None:
    """Another Python's .venv is kept if it works: it may be in use, or hold your own packages."""
    version = venv_version()
    if version and STAMP.exists() and STAMP.read_text() == stamp(version):
        say_if_another(version)
        return
    check_path_length()
    has_pip = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pip'))"
    if version not in (*PYTHONS, THIS_PYTHON) or not succeeds(PYTHON, "-c", has_pip):
        print("Making .venv", flush=True)
        if not succeeds(sys.executable, "-m", "venv", "--clear", VENV):
            sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")
        version = THIS_PYTHON
    say_if_another(version)
    install(version)
    for link in links_to_course():
        # Python may read this file in a Windows code page, so keep the folder's name out of it.
        link.write_text(
            "".join(os.path.relpath(top, link.parent.resolve()) + "\n" for top in SOURCES)
        )
    STAMP.write_text(stamp(version))


def venv_version() -> str:
    """Such as "3.12". It is empty if there is no .venv, or the Python that made it has gone."""
    ask = "import sys; print(*sys.version_info[:2], sep='.')"
    try:
        answer = subprocess.run([PYTHON, "-c", ask], capture_output=True).stdout
    except OSError:
        return ""
    return os.fsdecode(answer).strip()


def stamp(version: str) -> str:
    """An installed course stops working when it is moved, or the system upgrades its Python."""
    pins = (ROOT / "requirements.txt").read_bytes()
    return hashlib.sha256(pins + bytes(ROOT) + os.fsencode(version)).hexdigest()


def say_if_another(version: str) -> None:
    if version != THIS_PYTHON:
        note = f"Using .venv's Python {version}. To use {THIS_PYTHON}, delete .venv."
        print(note, file=sys.stderr, flush=True)


def check_path_length() -> None:
    """Windows has a limit unless long paths are turned on, so try a name of that length."""
    trial = ROOT / ".".ljust(LONGEST_NAME, "x")
    if len(str(trial)) < WINDOWS_MAX_PATH:
        return
    try:
        trial.touch()
    except FileNotFoundError:
        sys.exit(
            f"This folder's path is too long for Windows, at {len(str(ROOT))} characters. "
            "Move the course somewhere shorter, such as C:\\course, or turn on long paths."
        )
    trial.unlink()


def install(version: str) -> None:
    # PyYAML has no wheel for Python 3.11 on Windows on Arm. With this, it needs no compiler.
    os.environ.setdefault("PYYAML_FORCE_LIBYAML", "0")
    settings = pip_settings()
    for name in ELSEWHERE:
        if settings.get(name):
            sys.exit(
                f"pip's configuration sets `{name}`, so it would install outside .venv. Remove "
                "that line, then try again. `python3 -m pip config debug` shows which file has it."
            )
    if (ROOT / "wheels").is_dir():
        print("Installing requirements.txt from wheels/, once.", flush=True)
        source = ["--no-index", "--find-links", "wheels"]
        cause = "that wheels/ was made for this Python"
    else:
        print("Installing requirements.txt, once.", flush=True)
        source, cause = [], "the network"
        if install_with_uv(settings):
            return
        print("Using pip alone, which takes a minute or two.", flush=True)
    if not pip_install("-r", "requirements.txt", *source):
        advice = f"If it could not find a package, check {cause}. Then try again."
        if version not in PYTHONS:
            advice += (
                f" If it could not build one, run this with Python {PYTHONS[-1]}: "
                f"the course's packages are older than Python {version}."
            )
        sys.exit(f"The install failed, and pip's message above says why. {advice}")


def pip_install(*words: str) -> bool:
    return succeeds(PYTHON, "-m", "pip", "install", "-q", *words)


def install_with_uv(settings: "dict[str, str]") -> bool:
    """uv reads none of pip's settings, so it is used only if it can be told all that matter."""
    if settings.keys() - UV_NAMES.keys() - NOT_FOR_UV or not pip_install(UV):
        return False
    env = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # as pip does; every version is pinned
    for name in settings.keys() & UV_NAMES.keys():
        value = settings[name]
        env[UV_NAMES[name]] = ",".join(value.split()) if name == "find-links" else value
    return succeeds(
        *(PYTHON, "-m", "uv", "pip", "install", "-q", "-r", "requirements.txt"),
        *("--python", PYTHON, "--system-certs"),
        "--link-mode=copy",  # OneDrive refuses hard links
        env={**env, **os.environ},
    )


def pip_settings() -> "dict[str, str]":
    listing = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True).stdout
    pairs = re.findall(r"(?m)^(global|install|:env:)\.([\w-]+)=(.*)", os.fsdecode(listing))
    pairs.sort(key=lambda pair: ["global", "install", ":env:"].index(pair[0]))
    return {name: ast.literal_eval(text).replace("\n", " ").strip() for _, name, text in pairs}


def links_to_course() -> "list[Path]":
    """The .pth file through which .venv finds `helpers` and `toolcalling`."""
    name = "site-packages/*function_calling_course*.pth"
    return [*VENV.glob(f"Lib/{name}"), *VENV.glob(f"lib/python*/{name}")]


def is_hidden(path: Path) -> bool:
    details = path.stat()
    on_macos = getattr(details, "st_flags", 0) & stat.UF_HIDDEN
    return bool(on_macos or getattr(details, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN)


def succeeds(*command: object, env: "dict[str, str] | None" = None) -> bool:
    return subprocess.call([str(word) for word in command], cwd=ROOT, env=env) == 0


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  (this file is run before anything is checked)
        sys.exit(f"The course needs Python 3.11 or newer. This is {sys.version.split()[0]}.")
    # Everything goes into .venv, both now and from `%pip install` in a notebook.
    os.environ["PIP_USER"] = "no"
    for name in ELSEWHERE:
        os.environ.pop(f"PIP_{name.upper()}", None)
    set_up()
    # iCloud marks everything in .venv as hidden, and Python skips a hidden .pth file.
    if all(map(is_hidden, links_to_course())):
        folders = [*map(str, SOURCES), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    words = sys.argv[1:]
    if words[:1] == ["test"]:
        os.chdir(ROOT)
        # Containers often set this, and then each of the tests' processes compiles the SDK again.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        # By file, so that a lesson's cells stay in one kernel.
        side_by_side = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
        command = [str(PYTHON), "-m", "pytest", "--nbval", *(words[1:] or side_by_side)]
    else:
        if not words or (words[0].startswith("--") and words[0] != "--help"):
            words.insert(0, "lab")
        command = [str(PYTHON), "-P", "-m", "helpers.commands", *words]
    if os.name == "posix":
        os.execv(PYTHON, command)
    # Ctrl-C reaches the command too. If it interrupted this call, the command would be killed.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Could not set the course up: {error}")
