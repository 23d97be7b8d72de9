"""Runs in the browser, as a kernel starts. The course is in /course, laid out as in a checkout."""

import importlib
import io
import json
import os
import sys
import sysconfig
import warnings
import zipfile
from collections.abc import Awaitable, Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from .commands import run_command
from .endless import OutputCap

RunCell = Callable[[str], Awaitable[Any]]

HERE = Path(__file__).parent
PROGRESS = HERE.parent / "progress"
host = importlib.import_module("browser_host")  # from worker/start.mjs


class FetchOnImport:
    """Python asks this last, so it hears only of modules that are not installed yet."""

    wheels: dict[str, list[str]] = json.loads((HERE / "wheels.json").read_bytes())

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name == "mcp":
            importlib.import_module("browser.no_cryptography").stand_in()
        if name == "pydantic_monty":
            raise ModuleNotFoundError(
                "The sandbox cannot run in a browser. Install the course to run this recipe. "
                "Start again brings back its saved outputs, for you to read."
            )
        if name not in self.wheels:
            return None
        try:
            fetched = [host.fetchNow(wheel).to_bytes() for wheel in self.wheels[name]]
        except Exception as error:
            raise ConnectionError(
                f"Could not fetch {name} from this site. Check the connection, and run this again."
            ) from error
        for wheel in fetched:
            zipfile.ZipFile(io.BytesIO(wheel)).extractall(sysconfig.get_path("purelib"))
        importlib.invalidate_caches()
        return PathFinder.find_spec(name)


def capping_output(run: RunCell, cap: OutputCap) -> RunCell:
    async def run_cell(code: str) -> Any:
        cap.reset()
        try:
            return await run(code)
        finally:
            cap.reset()  # a widget may print before the next cell runs

    return run_cell


def keeping_progress(run: RunCell) -> RunCell:
    """A kernel's files end with it, so pass the progress folder through the browser's store."""

    async def run_cell(code: str) -> Any:
        before = {file.name: file.text for file in await host.stored()}
        PROGRESS.mkdir(exist_ok=True)
        for name in _progress().keys() - before:
            (PROGRESS / name).unlink()
        for name, text in before.items():
            (PROGRESS / name).write_text(text, encoding="utf-8")
        result = await run(code)
        after = _progress()
        for name, text in after.items() - before.items():
            await host.store(name, text)
        for name in before.keys() - after:
            await host.forget(name)
        return result

    return run_cell


def _progress() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in PROGRESS.glob("*.*")}


def _follow_language() -> None:
    """A kernel that has no drive cannot see its notebook's folder, so the page tells it."""
    if "BROWSER_LANGUAGE" in os.environ and not Path("/drive").exists():
        variable = importlib.import_module("helpers.replay.folder").LANGUAGE_FOLDER
        os.environ[variable] = str(HERE / os.environ["BROWSER_LANGUAGE"])


def start() -> None:
    sys.meta_path.append(FetchOnImport())
    # A plain OpenAI() sets connection limits, which a browser has no use for.
    warnings.filterwarnings("ignore", "The following transport option.* ignored: limits[.]")
    shell = importlib.import_module("pyodide_kernel").ipython_shell
    shell.Completer.use_jedi = False  # it is 5 MB, and IPython can complete names without it
    shell.system = run_command
    # Pyodide calls this hook for a failed request even when the cell catches the error, and
    # IPython's own would then show a JsException and fail the cell. Uncaught errors do not use it.
    shell.excepthook = lambda *error: None
    shell.kernel.run = keeping_progress(capping_output(shell.kernel.run, OutputCap(shell)))
    shell.events.register("pre_execute", _follow_language)
    importlib.import_module("helpers.lesson")  # slow, so it is done while JupyterLab is loading
