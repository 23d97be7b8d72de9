"""`course record`. Everything is made in a staging folder, and moved in only at the very end."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from rich.progress import MofNCompleteColumn, Progress

from helpers.commands import chat
from helpers.commands.notebooks import all_lessons, own_root, read, select, without_colour
from helpers.connection.run import Run
from helpers.connection.settings import load_settings
from helpers.errors import CourseError
from helpers.live.server import Server
from helpers.replay.recordings import Recording, recording_path
from helpers.text import redact

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def run(lessons: list[str], missing: bool, keep_weather: bool, offline: bool) -> int:
    root = own_root()
    paths = select(lessons, among=[*all_lessons(), Path(chat.RECORDING)])
    if not offline:
        settings = load_settings(mode="live")
        print(f"Recording from {settings.model} at {settings.server}.", flush=True)
        Server(settings).greet()
    wanted = Run("replay" if offline else "live", missing, keep_weather)
    before = {path: path.read_bytes() for path in paths if path.suffix}

    with tempfile.TemporaryDirectory(prefix=".record-", dir=root) as folder:
        moves: dict[Path, Path] = {}
        try:
            for number, path in enumerate(paths, 1):
                print(f"[{number}/{len(paths)}] {path.stem}", flush=True)
                stage = Path(folder, path.stem)
                stage.mkdir()
                moves |= _stage(path, stage, wanted)
            for path, content in before.items():
                if path.read_bytes() != content:
                    raise CourseError(f"{path.name} was edited while it was being recorded.")
        except CourseError as error:
            raise CourseError(f"{error}\nNothing was changed.") from None
        _move_in(moves)
    print("Saved. Read the lessons through: their prose has to agree with the new outputs.")
    return 0


def _stage(path: Path, stage: Path, run: Run) -> dict[Path, Path]:
    moves = {}
    if run.mode == "live":
        run = replace(run, stage=str(stage))
        if path.suffix:
            _execute(path, run)
        else:
            _rehearse_chat(run)
        for file in stage.glob("*.json"):
            if file.stem != path.stem:
                raise CourseError(
                    f"{path.name} would overwrite the recording of {file.stem}. "
                    f'Change its first cell to connect("{path.stem}").'
                )
            counts = Recording.load(file).counts()
            print(
                "      " + (", ".join(f"{n} {kind}" for kind, n in counts.items() if n) or "empty")
            )
            moves[file] = recording_path(path.stem)
    if path.suffix:
        # The saved outputs come from replay, which also proves that the new recording works.
        notebook = _execute(path, replace(run, mode="replay"))
        (stage / path.name).write_bytes((nbformat.writes(notebook) + "\n").encode())
        moves[stage / path.name] = path
    return moves


def _rehearse_chat(run: Run) -> None:
    """In a process of its own, as a lesson has its kernel."""
    code = "from helpers.commands.chat import rehearse; rehearse()"
    environment = os.environ | run.environment()
    done = subprocess.run([sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").rpartition("CourseError: ")[2]
        raise CourseError(f"The chat failed.\n{redact(cause.strip())}")


def _execute(path: Path, run: Run) -> Any:
    notebook = read(path)
    # With no folders to search, "python3" can only mean this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with Progress(*Progress.get_default_columns()[:2], MofNCompleteColumn()) as bar:
        task = bar.add_task(f"      {run.mode}, cell", total=len(notebook.cells))
        client = NotebookClient(
            notebook,
            manager,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            shutdown_kernel="immediate",
            extra_arguments=["--log-level=ERROR"],
        )
        try:
            # Not client.execute(), which takes Ctrl-C for itself and reports a dead kernel.
            with client.setup_kernel(
                cwd=path.parent, env=os.environ | run.environment(), cleanup_kc=True
            ):
                for index, cell in enumerate(notebook.cells):
                    client.execute_cell(cell, index, client.code_cells_executed + 1)
                    bar.advance(task)
        except CellExecutionError as error:
            cause = redact(without_colour(f"{error.ename}: {error.evalue}"))
            number = client.code_cells_executed
            raise CourseError(f"{path.name} failed at code cell [{number}].\n{cause}") from None
        except DeadKernelError:
            raise CourseError(f"The kernel stopped while running {path.name}.") from None

    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_VIEW, None)  # dead once its kernel has gone
    return notebook


def _move_in(moves: dict[Path, Path]) -> None:
    """All of the files or none. This takes a moment, so Ctrl-C can wait."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    moved = []
    try:
        for new, target in moves.items():
            backup = new.with_name(f"{new.name}.old")
            if target.exists():
                shutil.copy2(target, backup)
            new.replace(target)
            moved.append((backup, target))
    except OSError:
        for backup, target in moved:
            if backup.exists():
                backup.replace(target)
            else:
                target.unlink()
        raise
    finally:
        signal.signal(signal.SIGINT, handler)
