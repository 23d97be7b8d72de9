"""`course init`: copy the course out of the package."""

import os
import shutil
from pathlib import Path

from helpers.commands.fresh import ORIGINALS
from helpers.commands.notebooks import is_scratch
from helpers.files import SHIPPED

CONTENTS = ("notebooks/*.ipynb", "notebooks/figures/*", "data/*.json", "data/recordings/*.json",
            "docs/*.*", "conftest.py", ".env.example")  # fmt: skip


def run(folder: Path) -> int:
    copied = kept = 0
    for source in sorted(path for pattern in CONTENTS for path in SHIPPED.glob(pattern)):
        is_notebook = source.suffix == ".ipynb"
        if is_notebook and is_scratch(source):
            continue
        if _copy_if_new(source, folder / source.relative_to(SHIPPED)):
            copied += 1
        else:
            kept += 1
        if is_notebook:
            _copy_if_new(source, folder / ORIGINALS / source.name)
    print(f"Copied {copied} files into {folder}, and left {kept} that were already there.")
    print("Go into that folder and run `course lab`.")
    return 0


def _copy_if_new(source: Path, target: Path) -> bool:
    if os.path.lexists(target):
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    return True
