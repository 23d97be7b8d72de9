"""The browser's Python: Pyodide, the packages that it can load, and the course's own code."""

import json
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import toolcalling
from helpers.commands.site import downloads
from helpers.commands.site.packed import write_packed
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
