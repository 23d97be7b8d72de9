"""Time the first set-up: start.py beside plain pip, on the same pins, with cold caches.

python3 benchmarks/first_run.py [ROUNDS]

Each run gets a new clone and an empty cache. pip compiles every module as it installs and uv does
not, so the last column also counts the first import of JupyterLab and of what a lesson uses.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ".venv/Scripts/python.exe" if os.name == "nt" else ".venv/bin/python"
ROUTES = {
    "pip": [
        [sys.executable, "-m", "venv", ".venv"],
        [PYTHON, "-m", "pip", "install", "-q", "-r", "requirements.txt"],
    ],
    "start.py": [[sys.executable, "-c", "import start; start.set_up()"]],
}
IMPORTS = "import jupyterlab.labapp, ipykernel.kernelapp, helpers.lesson, helpers.teaching"


def measure(commands: list[list[str]]) -> tuple[float, float, float]:
    """Seconds to set up, their CPU seconds, and seconds until the first imports are done."""
    with tempfile.TemporaryDirectory() as folder:
        clone, cache = Path(folder, "course"), Path(folder, "cache")
        subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
        env = os.environ | {"PIP_CACHE_DIR": f"{cache}/pip", "UV_CACHE_DIR": f"{cache}/uv"}
        env.pop("PYTHONPATH", None)

        def run(program: str, *words: str) -> None:
            subprocess.run([clone / program, *words], cwd=clone, env=env, check=True)

        began, cpu_before = time.perf_counter(), cpu_seconds()
        for command in commands:
            run(*command)
        wall, cpu = time.perf_counter() - began, cpu_seconds() - cpu_before
        run(PYTHON, "-P", "-c", IMPORTS)
        return wall, cpu, time.perf_counter() - began


def cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main(rounds: int) -> None:
    runs = [{name: measure(route) for name, route in ROUTES.items()} for _ in range(rounds)]
    medians = {
        name: [statistics.median(run[name][column] for run in runs) for column in range(3)]
        for name in ROUTES
    }
    medians["ratio"] = [a / b for a, b in zip(medians["start.py"], medians["pip"], strict=True)]
    print(
        f"\nMedians of {rounds}, in seconds\n{'':10}{'set-up':>10}{'its CPU':>10}{'imported':>10}"
    )
    for name, figures in medians.items():
        print(f"{name:10}" + "".join(f"{figure:10.2f}" for figure in figures))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
