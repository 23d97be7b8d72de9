"""`course record`. Everything is made in a staging folder, and moved in only at the very end."""

import asyncio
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
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from rich.progress import MofNCompleteColumn, Progress

from helpers.commands import chat
from helpers.commands.loopholes import caught_miss
from helpers.commands.notebooks import all_lessons, own_root, read, select, without_colour
from helpers.commands.saving import keep_only_stand_ins
from helpers.connection.run import Run
from helpers.connection.settings import load_settings
from helpers.errors import CourseError
from helpers.live.transport import LiveTransport
from helpers.replay.journal import used_in
from helpers.replay.recordings import Recording, recording_path
from helpers.text import redact


def run(
    lessons: list[str], missing: bool, keep_weather: bool, offline: bool, prune: bool = False
) -> int:
    root = own_root()
    paths = select(lessons, among=[*all_lessons(), Path(chat.RECORDING)])
    if not offline:
        settings = load_settings(mode="live")
        print(f"Recording from {settings.model} at {settings.server}.", flush=True)
        LiveTransport(settings).greet()
    wanted = Run("replay" if offline else "live", missing, keep_weather)
    before = {path: path.read_bytes() for path in paths if path.suffix}

    with tempfile.TemporaryDirectory(prefix=".record-", dir=root) as folder:
        moves: dict[Path, Path] = {}
        try:
            for number, path in enumerate(paths, 1):
                print(f"[{number}/{len(paths)}] {path.stem}", flush=True)
                stage = Path(folder, path.stem)
                stage.mkdir()
                moves |= _stage(path, stage, wanted, prune)
            for path, content in before.items():
                if path.read_bytes() != content:
                    raise CourseError(f"{path.name} was edited while it was being recorded.")
        except CourseError as error:
            raise CourseError(f"{error}\nNothing was changed.") from None
        _move_in(moves)
    print("Saved. Read the lessons through: their prose has to agree with the new outputs.")
    return 0


def _stage(path: Path, stage: Path, run: Run, prune: bool) -> dict[Path, Path]:
    """Make one lesson's new files in `stage`, and say where each of them belongs."""
    moves = {}
    target = recording_path(path.stem)
    if run.mode == "live" or prune:
        if (recording := _record(path, _with_journal(run, stage / "first"), prune)) is not None:
            recording.save(stage / target.name)
            moves[stage / target.name] = target
        run = Run("replay", recordings=str(stage))
    if path.suffix:
        # The saved outputs come from replay, which also proves that the new recording works.
        notebook = _execute(path, _with_journal(run, stage / "second"))
        (stage / path.name).write_bytes((nbformat.writes(notebook) + "\n").encode())
        moves[stage / path.name] = path
    return moves


def _with_journal(run: Run, folder: Path) -> Run:
    folder.mkdir()
    return replace(run, journal=str(folder))


def _record(path: Path, run: Run, prune: bool) -> Recording | None:
    """What the lesson used, and what is pinned. None for a lesson that never connects."""
    if path.suffix:
        _execute(path, run)
    else:
        _rehearse_chat(run)
    used = used_in(Path(str(run.journal)))
    if others := used.keys() - {path.stem}:
        raise CourseError(
            f"{path.name} would overwrite the recording of {min(others)}. "
            f'Change its first cell to connect("{path.stem}").'
        )
    if not used:
        return None
    old = Recording.load(recording_path(path.stem))
    pinned = [e for e in old if e.pinned and (e in used[path.stem] or not prune)]
    recording = Recording([*pinned, *used[path.stem]])
    counts = ", ".join(f"{n} {kind}" for kind, n in recording.counts().items() if n)
    print(f"      {counts or 'empty'}")
    return recording


def _rehearse_chat(run: Run) -> None:
    """In a process of its own, as a lesson has its kernel."""
    code = "from helpers.commands.chat import rehearse; rehearse()"
    environment = os.environ | run.environment()
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], env=environment, stderr=subprocess.PIPE
    )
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
                    _execute_cell(client, cell, index)
                    if miss := caught_miss(cell, Path(str(run.journal))):
                        place = f"{path.name}, code cell [{client.code_cells_executed}]"
                        raise CourseError(f"{place}: {miss}")
                    bar.advance(task)
        except CellExecutionError as error:
            cause = redact(without_colour(f"{error.ename}: {error.evalue}"))
            number = client.code_cells_executed
            raise CourseError(f"{path.name} failed at code cell [{number}].\n{cause}") from None
        except DeadKernelError:
            raise CourseError(f"The kernel stopped while running {path.name}.") from None

    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.pop("widgets", None)
    keep_only_stand_ins(notebook)
    return notebook


def _execute_cell(client: NotebookClient, cell: Any, index: int) -> None:
    try:
        client.execute_cell(cell, index, client.code_cells_executed + 1)
    except KeyboardInterrupt:
        # Left waiting, nbclient's tasks would take the shutdown for a crash, and print a traceback.
        run_sync(_cancel_other_tasks)()
        raise


async def _cancel_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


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
