"""Check that requirements.txt installs with no compiler, on each platform and each Python."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from start import PYTHONS, ROOT, UV

PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-pc-windows-msvc",
)
# No release of PyYAML has a wheel for this one. start.py has it built as plain Python.
FROM_SOURCE = {("aarch64-pc-windows-msvc", "3.11"): "pyyaml"}


def problem(pins: str, platform: str, python: str) -> str | None:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "-q", "--no-config"]
    command += ["--system-certs", "--python-platform", platform, "--python-version", python]
    command += ["--only-binary", ":all:"]
    if package := FROM_SOURCE.get((platform, python)):
        command += ["--no-binary", package]
    done = subprocess.run(command, input=pins, capture_output=True, text=True)
    if done.returncode:
        return done.stderr
    unpinned = versions(done.stdout) - versions(pins)
    return f"These are needed, and not pinned: {', '.join(sorted(unpinned))}" if unpinned else None


def versions(requirements: str) -> set[str]:
    return set(re.findall(r"(?m)^[\w.-]+==\S+", requirements))


if __name__ == "__main__":
    pins = (ROOT / "requirements.txt").read_text().replace("-e .\n", f"{UV}\n")
    targets = list(product(PLATFORMS, PYTHONS))
    with ThreadPoolExecutor(6) as pool:  # each spends its time waiting for the index
        problems = list(pool.map(lambda target: problem(pins, *target), targets))
    for (platform, python), found in zip(targets, problems, strict=True):
        if found:
            print(f"{platform}, Python {python}:\n{found}")
    if any(problems):
        sys.exit("Hold those back for that platform, under [tool.uv] in pyproject.toml.")
    print(f"The pins need no compiler on {len(PLATFORMS)} platforms and {len(PYTHONS)} Pythons.")
