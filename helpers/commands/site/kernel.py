"""The browser's Python: Pyodide, the packages that it can load, and the course's own code."""

import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import toolcalling
from helpers.commands.site import downloads
from helpers.commands.site.sources import Sources
from helpers.files import PACKAGE
from helpers.languages import LANGUAGE_FILE, FolderLanguage
from helpers.translation.translator import Translator

BROWSER = Path(__file__).with_name("browser")
JUPYTERLITE_WHEELS = ("piplite-*", "ipykernel-*", "pyodide_kernel-*", "widgetsnbextension-4*")
# Every lesson needs these, so they are fetched side by side while Python starts.
# Any other package is fetched when it is first imported: see browser/startup.py.
AT_THE_START = """
    micropip piplite ipykernel pyodide-kernel comm ipython ipython-pygments-lexers traitlets
    prompt-toolkit wcwidth pygments stack-data asttokens executing pure-eval
    openai httpx2 httpx2-jsfetch anyio sniffio idna jiter pydantic pydantic-core annotated-types
    typing-extensions typing-inspection requests urllib3 certifi charset-normalizer
    python-dotenv docstring-parser
""".split()  # noqa: SIM905
# 7 MB of place names, in languages that no lesson uses.
UNUSED = re.compile(r"pycountry/locales/(?!(en|es|ja|zh_CN)/LC_MESSAGES/iso3166)")


def write_kernel(folder: Path, extension: Path, sources: Sources) -> dict[str, Any]:
    """Fill lite/kernel, and return the settings that point JupyterLite at it."""
    shutil.copytree(downloads.runtime(), folder, copy_function=shutil.copyfile)
    shutil.copyfile(BROWSER / "start.mjs", folder / "start.mjs")
    own = [next(extension.glob(f"static/pypi/{name}.whl")) for name in JUPYTERLITE_WHEELS]
    wheels = [_copy_wheel(wheel, folder) for wheel in [*downloads.wheels(), *own]]

    lock_file = folder / "pyodide-lock.json"
    lock = json.loads(lock_file.read_bytes())
    lock["packages"] = {entry["name"]: entry for entry in map(_lock_entry, wheels)}
    lock_file.write_text(json.dumps(lock), encoding="utf-8")

    with zipfile.ZipFile(folder / "course.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in course_files(sources).items():
            archive.writestr(name, content)
        for language in sorted({*sources.languages} - {"en"}):
            hints = FolderLanguage(language=language, hints=Translator(language).hints())
            archive.writestr(f"browser/{language}/{LANGUAGE_FILE}", hints.model_dump_json())
        on_demand = {module: wheel.name for wheel in wheels for module in _modules(wheel)}
        archive.writestr("browser/wheels.json", json.dumps(on_demand))
    return {
        "pyodideUrl": f"./{folder.name}/start.mjs",
        "disablePyPIFallback": True,
        # JupyterLite insists on jedi unless it is listed here. start.mjs takes it out again.
        "loadPyodideOptions": {"packages": [*AT_THE_START, "jedi"]},
    }


def course_files(sources: Sources) -> dict[str, bytes]:
    """Code and data, by their names in a checkout. They are listed, so nothing private joins in."""
    files = _named(BROWSER.glob("*.py"), BROWSER.parent)
    for name, path in _named(PACKAGE.rglob("*.*"), PACKAGE.parent).items():
        if not {"commands", "translation", "bundled", "__pycache__"} & set(name.split("/")):
            files[name] = path
    library = Path(toolcalling.__file__).parent
    files |= _named(library.rglob("*.py"), library.parent)
    code = {name: path.read_bytes() for name, path in files.items()}
    return code | {name: sources.read(name) for name in sources.data}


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


def _lock_entry(wheel: Path) -> dict[str, Any]:
    name, version = wheel.name.split("-")[:2]
    return {
        "name": name.lower().replace("_", "-"),
        "version": version,
        "file_name": wheel.name,
        "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        "install_dir": "site",
        "package_type": "package",
        "imports": [],
        "depends": [],
    }


def _modules(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0].removesuffix(".py") for name in archive.namelist()}
    return sorted(filter(str.isidentifier, tops))
