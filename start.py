"""Set the course up in .venv, then open it.

python3 start.py           open lesson 00 in JupyterLab
python3 start.py test      run the tests
python3 start.py doctor    any other words go to the `course` command
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.txt"


def set_up() -> None:
    # The folder is part of it because an installed course stops working when it is moved.
    wanted = hashlib.sha256((ROOT / "requirements.txt").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return
    if not (PYTHON.exists() and succeeds(PYTHON, "-c", "import pip")):
        print("Making .venv", flush=True)
        if not succeeds(sys.executable, "-m", "venv", "--clear", VENV):
            sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")
    wheels = ROOT / "wheels"
    offline = ["--no-index", "--find-links", "wheels"] if wheels.is_dir() else []
    source = " from wheels/" if offline else ""
    print(f"Installing requirements.txt{source}. This takes a minute or two, once.", flush=True)
    if not succeeds(PYTHON, "-m", "pip", "install", "-q", *offline, "-r", "requirements.txt"):
        cause = "that wheels/ was made for this Python" if offline else "the network"
        sys.exit(f"The install failed; pip's message is above. Check {cause}, then try again.")
    STAMP.write_text(wanted)


def succeeds(*command: object) -> bool:
    return subprocess.call([str(word) for word in command], cwd=ROOT) == 0


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  (this file is run before anything is checked)
        sys.exit(f"The course needs Python 3.11 or newer. This is {sys.version.split()[0]}.")
    set_up()
    words = sys.argv[1:]
    if words[:1] == ["test"]:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--nbval", *words[1:]]
    else:
        if not words or (words[0].startswith("--") and words[0] != "--help"):
            words.insert(0, "lab")
        command = [str(PYTHON), "-P", "-m", "helpers.commands", *words]
    if os.name == "posix":
        os.execv(PYTHON, command)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
