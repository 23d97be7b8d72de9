"""The files that the browser's Python starts from, with their bytecode.

Without bytecode, every kernel would spend most of its start compiling the same modules.
"""

import gzip
import hashlib
import json
import shutil
import zipfile
from pathlib import Path, PurePosixPath

from helpers.commands.shared.on_demand import cached, run_step, user_cache
from helpers.commands.site import downloads

Files = dict[str, bytes]

VERSION = downloads.PYTHON.replace(".", "")
SITE_PACKAGES = f"lib/python{downloads.PYTHON}/site-packages/"
STANDARD_LIBRARY = f"lib/python{VERSION}.zip/"


def write_packed(folder: Path, wheels: list[Path], course: Files) -> None:
    """`folder` has Pyodide in it already. worker/python.mjs reads what this adds."""
    packages = {name: data for wheel in wheels for name, data in _read_zip(wheel).items()}
    _write_packages(folder, packages, level=0)
    _write_zip(folder / "course.zip", course)
    bytecode = _bytecode(folder, wheels, course)

    _write_packages(folder, _with_bytecode(packages, bytecode, SITE_PACKAGES), level=6)
    _write_zip(folder / "course.zip", _with_bytecode(course, bytecode, "course/"))
    library = _read_zip(folder / "python_stdlib.zip")
    for name, data in _compiled(library, bytecode, STANDARD_LIBRARY).items():
        library[f"{name}c"] = data  # in a zip, it lies beside its source
    _write_zip(folder / "python_stdlib.zip", library)


def _bytecode(folder: Path, wheels: list[Path], course: Files) -> Files:
    """By each source's path in the browser. It is made again when any of the code changes."""
    if not (node := shutil.which("node")):
        print("Install Node.js and build again, and lessons will start in half the time.")
        return {}
    digest = hashlib.sha256()
    for path in [folder / "python_stdlib.zip", *wheels]:
        digest.update(path.read_bytes())
    for name, content in course.items():
        digest.update(name.encode() + content if name.endswith(".py") else b"")

    def make(cache: Path) -> None:
        script = downloads.PINS / "compile.mjs"
        command: list[str | Path] = [node, script, folder.resolve(), cache / "bytecode.zip"]
        run_step("compile the browser's Python with Node.js", command, cache)

    kept = cached(user_cache() / f"lite/bytecode-{digest.hexdigest()[:12]}", make)
    return _read_zip(kept / "bytecode.zip")


def _compiled(files: Files, bytecode: Files, top: str) -> Files:
    """The bytecode of those files that have some. In the browser, they are under `top`."""
    return {name: bytecode[top + name] for name in files if top + name in bytecode}


def _with_bytecode(files: Files, bytecode: Files, top: str) -> Files:
    found = {PurePosixPath(name): data for name, data in _compiled(files, bytecode, top).items()}
    return files | {
        str(path.parent / f"__pycache__/{path.stem}.cpython-{VERSION}.pyc"): data
        for path, data in found.items()
    }


def _write_packages(folder: Path, files: Files, level: int) -> None:
    """A line of JSON with each file's size, and then the files, all through gzip."""
    names = sorted(files)
    sizes = json.dumps({f"/{SITE_PACKAGES}{name}": len(files[name]) for name in names})
    content = b"".join([sizes.encode(), b"\n", *(files[name] for name in names)])
    # Not named .gz, which some servers send as an encoding for the browser to undo.
    (folder / "packages.bin").write_bytes(gzip.compress(content, level, mtime=0))


def _read_zip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def _write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
