"""Build JupyterLite, with the lessons in it."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from helpers.commands.shared.editions import SHEET, Edition
from helpers.commands.shared.on_demand import run_step
from helpers.commands.site import downloads
from helpers.commands.site.kernel import BROWSER, course_files, write_kernel
from helpers.commands.site.sources import Sources
from helpers.commands.translation.translator import Translator

KERNEL = "@jupyterlite/pyodide-kernel-extension"
TO_READ = ("helpers", "data")
# 2.7 MB, for browsers too old to run Python.
OLD_FONTS = ("build/fa-*.svg", "build/fa-*.eot", "build/fa-*.ttf")


def lite_address(sources: Sources, language: str, name: str) -> str:
    """The link that runs a lesson, from the top of the site."""
    path = quote(f"{_lessons_folder(sources, language)}/{name}")
    return f"lite/{_entrance(language)}/index.html?path={path}"


def write_lite(folder: Path, sources: Sources) -> None:
    builder = downloads.builder()
    extensions = builder / "share/jupyter/labextensions"
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch).resolve()
        _write_contents(project / "files", sources)
        shutil.copyfile(BROWSER / "overrides.json", project / "overrides.json")
        options = {
            "apps": ["lab"],
            "output_dir": str(folder.resolve()),
            "contents": ["files"],
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "ignore_sys_prefix": True,  # what else is installed here is no part of the site
            "federated_extensions": [str(path) for path in sorted(extensions.glob("@*/*"))],
        }
        _write_json(project / "jupyter_lite_config.json", {"LiteBuildConfig": options})
        command: list[str | Path] = [sys.executable, "-m", "jupyterlite_core", "build"]
        run_step("build JupyterLite", command, project, PYTHONPATH=str(builder))
    translated = [language for language in sources.languages if language != "en"]
    kernel = write_kernel(folder / "kernel", extensions / KERNEL, sources)
    _configure(folder, kernel)
    _add_extension(folder)
    _outdate_cached_scripts(folder)
    for language in translated:
        _add_entrance(folder, language, kernel)
    _mark_read_only(folder)
    for pattern in OLD_FONTS:
        for font in folder.glob(pattern):
            font.unlink()


def _entrance(language: str) -> str:
    """JupyterLite obeys ?path= only in an address that has /lab in it."""
    return "lab" if language == "en" else f"lab-{language}"


def _lessons_folder(sources: Sources, language: str) -> str:
    return "notebooks" if language == sources.language else f"notebooks-{language}"


def _write_contents(folder: Path, sources: Sources) -> None:
    """What the file browser shows. Recordings are not here, because it rewrites JSON files."""
    files = {name: _as_served(name, sources.read(name)) for name in sources.files}
    for name, text in sources.manual(Translator(sources.language)).items():
        files[name] = text.encode()
    for name, content in course_files(sources).items():
        if name.startswith(TO_READ) and not {"recordings", "checks"} & set(name.split("/")):
            files[name] = content
    beside = [name for name in sources.files if name.startswith("notebooks/")]
    for language in sources.languages:
        home = _lessons_folder(sources, language)
        edition = Edition(folder / home, language)
        if language != "en":
            edition.mark()
        for name, notebook in sources.lessons(edition.translator).items():
            cells = [cell for cell in notebook.cells if not _needs_installing(cell)]
            text = json.dumps({**notebook, "cells": cells}, ensure_ascii=False)
            files[f"{home}/{name}"] = text.encode()
        if language != sources.language:
            files[f"{home}/{SHEET}"] = edition.cheat_sheet(sources.cheat_sheet())
        for name in beside:
            content = _as_served(name, sources.read_in(edition.translator, name))
            files[name.replace("notebooks", home, 1)] = content
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _needs_installing(cell: Any) -> bool:
    """Whether a cell gives advice about a terminal or a folder, which a browser lacks."""
    return "installed" in cell.metadata.get("tags", [])


def _as_served(name: str, content: bytes) -> bytes:
    if not name.endswith(".svg"):
        return content
    # JupyterLite takes an SVG for Latin-1, and gives up on the whole cell at an arrow or a 上.
    return content.decode("utf-8-sig", errors="replace").encode("ascii", "xmlcharrefreplace")


def _configure(folder: Path, kernel: dict[str, Any]) -> None:
    path = folder / "jupyter-lite.json"
    config = json.loads(path.read_bytes())
    config["jupyter-config-data"]["litePluginSettings"] = {f"{KERNEL}:kernel": kernel}
    _write_json(path, config)


def _add_extension(folder: Path) -> None:
    """What the course changes in JupyterLab: see browser/page/entry.js."""
    shutil.copytree(BROWSER / "page", folder / "extensions/course", copy_function=shutil.copyfile)
    config = json.loads((folder / "jupyter-lite.json").read_bytes())
    extension = {"name": "course", "load": "entry.js", "extension": "plugins"}
    config["jupyter-config-data"]["federated_extensions"].append(extension)
    # The splash screen's animation makes the start slower.
    config["jupyter-config-data"]["disabledExtensions"] = ["@jupyterlab/apputils-extension:splash"]
    _write_json(folder / "jupyter-lite.json", config)


def _outdate_cached_scripts(folder: Path) -> None:
    """After a rebuild, a browser would mix the new files with old ones from its cache."""
    scripts = [*folder.glob("extensions/course/*"), *folder.glob("kernel/*.mjs")]
    ours = [path for path in scripts if path.name not in downloads.RUNTIME]
    names = [f"../{path.relative_to(folder).as_posix()}" for path in ours]
    names = ["jupyter-lite.json", "../jupyter-lite.json", *sorted(names)]
    options = "{ cache: 'no-cache', signal: AbortSignal.timeout(10000) }"
    check = f"(name) => fetch(name, {options}).then((reply) => reply.blob())"
    page = folder / "lab/index.html"
    before, start, after = page.read_text("utf-8").partition("await import(")
    first = f"await Promise.allSettled({json.dumps(names)}.map({check}));"
    page.write_text(f"{before}{first}\n{start}{after}", encoding="utf-8")


def _add_entrance(folder: Path, language: str, kernel: dict[str, Any]) -> None:
    """The same lab at another address, which tells a kernel with no drive its language."""
    (entrance := folder / _entrance(language)).mkdir()
    for name in ("index.html", "jupyter-lite.ipynb", "jupyter-lite.json"):
        shutil.copyfile(folder / "lab" / name, entrance / name)
    options = kernel["loadPyodideOptions"] | {"env": {"BROWSER_LANGUAGE": language}}
    _configure(entrance, {"loadPyodideOptions": options})


def _mark_read_only(folder: Path) -> None:
    """The kernel has its own copy of the code and data, so an edit to these would do nothing."""
    for name in TO_READ:
        for path in (folder / "api/contents" / name).rglob("all.json"):
            listing = json.loads(path.read_bytes())
            for entry in listing["content"]:
                entry["writable"] = False
            _write_json(path, listing)


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")
