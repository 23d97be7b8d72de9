"""The browser's Python: Pyodide, the packages that it can load, and the course's own code.

They come with bytecode, or every kernel would spend most of its start compiling.
"""

import gzip
import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import toolcalling
from helpers.commands.shared.on_demand import cached, run_step, user_cache
from helpers.commands.site import downloads
from helpers.commands.site.sources import Sources
from helpers.commands.translation.translator import Translator
from helpers.replay.folder import LANGUAGE_FILE, PACKAGE, FolderLanguage, digest

BROWSER = Path(__file__).with_name("browser")
JUPYTERLITE_WHEELS = ("piplite-*", "ipykernel-*", "pyodide_kernel-*", "widgetsnbextension-4*")
# Every lesson needs these, so they come in one file while Python starts.
# Any other package is fetched when it is first imported: see browser/startup.py.
AT_THE_START = """
    micropip piplite ipykernel pyodide-kernel comm ipython ipython-pygments-lexers traitlets
    prompt-toolkit wcwidth pygments stack-data asttokens executing pure-eval
    openai httpx2 httpx2-jsfetch anyio sniffio idna jiter pydantic pydantic-core annotated-types
    typing-extensions typing-inspection requests urllib3 certifi charset-normalizer
    python-dotenv docstring-parser
""".split()  # noqa: SIM905
DOCUMENTS = """
    account age changes damage delivery discounts empties gifts hours missed payment pickup points
    refunds storage
""".split()  # noqa: SIM905
# Of helpers/, the browser gets the modules and these files. Whatever else lies there stays private.
ASSETS = (
    "README.md",
    *(f"desk/documents/{name}.md" for name in DOCUMENTS),
    "desk/page.html",
    "shop/page.html",
    "shop/recordings/test_service/test_a_clear_request_becomes_the_right_call.json",
    "shop/recordings/test_service/test_a_real_model_takes_an_order_to_the_end.json",
    "teaching/figures.js",
    "teaching/live_boards.js",
)
# 7 MB of place names, in languages that no lesson uses.
UNUSED = re.compile(r"pycountry/locales/(?!(en|es|ja|zh_CN)/LC_MESSAGES/iso3166)")

Files = dict[str, bytes]

VERSION = downloads.PYTHON.replace(".", "")
SITE_PACKAGES = f"lib/python{downloads.PYTHON}/site-packages/"
STANDARD_LIBRARY = f"lib/python{VERSION}.zip/"


def write_kernel(folder: Path, extension: Path, sources: Sources) -> dict[str, Any]:
    """Fill lite/kernel, and return the settings that point JupyterLite at it."""
    for source in (downloads.runtime(), BROWSER / "worker"):
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    # JupyterLite has two workers, and page/entry.js chooses between them as it would.
    for script in extension.glob("static/*.worker.*.js"):
        theirs = f"../extensions/{extension.parent.name}/{extension.name}/static/{script.name}"
        ours = folder / f"{script.name.partition('.')[0]}.mjs"
        ours.write_text(f'import "./start.mjs";\nimport "{theirs}";\n', encoding="utf-8")

    own = [next(extension.glob(f"static/pypi/{name}.whl")) for name in JUPYTERLITE_WHEELS]
    wheels = [*downloads.wheels(), *own]
    first = [wheel for wheel in wheels if _name(wheel) in AT_THE_START]
    later = [_copy_wheel(wheel, folder) for wheel in wheels if wheel not in first]
    lock_file = folder / "pyodide-lock.json"
    lock = json.loads(lock_file.read_bytes())
    lock["packages"] = {_name(wheel): _lock_entry(wheel) for wheel in later}
    lock_file.write_text(json.dumps(lock), encoding="utf-8")

    course = course_files(sources)
    for language in sorted({*sources.languages} - {"en"}):
        hints = FolderLanguage(language=language, hints=Translator(language).hints())
        course[f"browser/{language}/{LANGUAGE_FILE}"] = hints.model_dump_json().encode()
    on_demand: dict[
        str, list[str]
    ] = {}  # several wheels can share a package, as opentelemetry's do
    for wheel in later:
        for module in _modules(wheel):
            on_demand.setdefault(module, []).append(wheel.name)
    course["browser/wheels.json"] = json.dumps(on_demand).encode()
    write_packed(folder, first, course)
    return {
        "pyodideUrl": f"./{folder.name}/start.mjs",
        "disablePyPIFallback": True,
        # So that JupyterLite installs nothing. It insists on jedi too, unless that is listed.
        "loadPyodideOptions": {"packages": [*AT_THE_START, "jedi"]},
    }


def course_files(sources: Sources) -> dict[str, bytes]:
    """Code and data, by their names in a checkout. They are listed, so nothing private joins in."""
    files = _named(BROWSER.glob("*.py"), BROWSER.parent)
    files |= _named([*_code_in(PACKAGE), *(PACKAGE / name for name in ASSETS)], PACKAGE.parent)
    library = Path(toolcalling.__file__).parent
    files |= _named(_code_in(library), library.parent)
    code = {name: sources.without_keys(path.read_bytes()) for name, path in files.items()}
    return code | {name: sources.read(name) for name in sources.data}


def _code_in(package: Path) -> Iterator[Path]:
    """The modules that can be imported. A folder with no __init__.py is no part of the package."""
    yield from (path for path in package.glob("*.py") if path.stem.isidentifier())
    for inner in (marker.parent for marker in package.glob("*/__init__.py")):
        if inner.name.isidentifier() and inner.name != "commands":  # a browser has no shell
            yield from _code_in(inner)


def _named(paths: Iterable[Path], top: Path) -> dict[str, Path]:
    names = {path.relative_to(top).as_posix(): path for path in sorted(paths) if path.is_file()}
    return {name: path for name, path in names.items() if "/." not in name}


def _copy_wheel(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as whole:
        kept = [member for member in whole.infolist() if not UNUSED.match(member.filename)]
        if len(kept) == len(whole.infolist()):
            return Path(shutil.copyfile(wheel, folder / wheel.name))
        with zipfile.ZipFile(folder / wheel.name, "w") as lighter:
            for member in kept:
                lighter.writestr(member, whole.read(member))
    return folder / wheel.name


def _name(wheel: Path) -> str:
    return wheel.name.split("-")[0].lower().replace("_", "-")


def _lock_entry(wheel: Path) -> dict[str, Any]:
    return {
        "name": _name(wheel),
        "version": wheel.name.split("-")[1],
        "file_name": wheel.name,
        "sha256": digest(wheel.read_bytes()),
        "install_dir": "site",
        "package_type": "package",
        "imports": [],
        "depends": [],
    }


def _modules(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0].removesuffix(".py") for name in archive.namelist()}
    return sorted(filter(str.isidentifier, tops))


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
