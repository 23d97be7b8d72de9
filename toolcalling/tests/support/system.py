"""Other processes, and symbolic links."""

import subprocess
from contextlib import suppress

import pytest


def link(path, target):
    """Windows lets few accounts make a symbolic link, and Wine only pretends to."""
    with suppress(OSError):
        path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("symbolic links cannot be made here")


def run(*command, input=None, **options):
    done = subprocess.run(
        command,
        input=input,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    return done.returncode, done.stdout
