"""`course record`. Everything is made in a staging folder, and moved in only at the very end."""

import asyncio
import os
import re
import subprocess
import sys
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from rich.progress import MofNCompleteColumn, Progress

from helpers.commands.author.check import caught_miss
from helpers.commands.author.staging import Stage
from helpers.commands.author.starters import as_starters, passed_exercises
from helpers.commands.author.try_this import as_tried, edits_in
from helpers.commands.learner.lab_hooks import keep_only_saved_views
from helpers.commands.shared.editions import main_edition
from helpers.commands.shared.keys import Keys
from helpers.commands.shared.notebooks import (
    as_bytes,
    lessons_in,
    own_root,
    read,
    select,
    without_colour,
)
from helpers.commands.shared.originals import CHECKSUM, as_original, checksum, original_notebook
from helpers.replay.folder import CHAT, LANGUAGE_FILE
from helpers.replay.journal import used_in
from helpers.replay.recordings import Recording, recording_path
from helpers.replay.settings import Run, load_settings
from toolcalling import CourseError
from toolcalling.plumbing import LiveTransport
from toolcalling.secrets import redact


def run(
    lessons: list[str], missing: bool, keep_weather: bool, offline: bool, prune: bool = False
) -> int:
    root = own_root()
    paths = _chosen(root, lessons)
    if not offline:
        settings = load_settings(mode="live")
        print(f"Recording from {settings.model} at {settings.server}.", flush=True)
        LiveTransport(settings).ping()
    wanted = Run("replay" if offline else "live", missing, keep_weather)

    with TemporaryDirectory(prefix="course-record-", ignore_cleanup_errors=True) as folder:
        stage = Stage(root, Path(folder))
        try:
            for number, path in enumerate(paths, 1):
                print(f"[{number}/{len(paths)}] {path.stem}", flush=True)
                _stage(path, stage, wanted, prune)
            stage.commit()
        except CourseError as error:
            raise CourseError(f"{Keys(root).hide(str(error))}\nNothing was changed.") from None
    print("Saved. Read the lessons through: their prose has to agree with the new outputs.")
    return 0


def _chosen(root: Path, names: list[str]) -> list[Path]:
    """A notebook with a recording gets published, so a private one must be named to get one."""
    here = Path.cwd()
    if here.name != "notebooks" and (here / LANGUAGE_FILE).exists():
        raise CourseError(
            f"{here.name}/ is made from notebooks/. Edit the lesson there, and record it from "
            "the course folder."
        )
    everything = [*lessons_in(root / "notebooks"), Path(CHAT)]
    if not names:
        return list(filter(_is_a_lesson, everything))
    matches = [select([name], among=everything) for name in names]
    meant = (found if len(found) == 1 else filter(_is_a_lesson, found) for found in matches)
    if chosen := list(dict.fromkeys(chain.from_iterable(meant))):
        return chosen
    raise CourseError(f"Give the whole name of one: {', '.join(p.stem for p in matches[0])}.")


def _is_a_lesson(path: Path) -> bool:
    if not path.suffix or recording_path(path.stem).exists():
        return True
    return bool(
        re.search(rf"connect\(\W+{re.escape(path.stem)}\W*['\"]".encode(), path.read_bytes())
    )


def _stage(path: Path, stage: Stage, run: Run, prune: bool) -> None:
    """Make one lesson's new files."""
    target = recording_path(path.stem)
    new_recording = stage.place_for(target)
    new_notebook = stage.place_for(path) if path.suffix else None
    journals = stage.folder / "journals" / path.stem
    if run.mode == "live" or prune or not target.exists():
        _record(path, _with_journal(run, journals / "first"), prune).save(new_recording)
        run = Run("replay", recordings=str(new_recording.parent))
    if new_notebook:
        # The saved outputs come from replay, which also proves that the new recording works.
        notebook = _execute(path, _with_journal(run, journals / "second"))
        Keys(stage.root).hide_in_outputs(notebook)
        _stage_original(path, notebook, stage)
        new_notebook.write_bytes(as_bytes(notebook))


def _stage_original(path: Path, notebook: Any, stage: Stage) -> None:
    """This version becomes the original, for `fresh`, the site and the translations."""
    if passed := passed_exercises(notebook):
        print(
            f"      It holds the answer to {', '.join(passed)}. The site and the translations get "
            f"the starter. Before you commit it, put that back from `course fresh {path.stem}`."
        )
    english = main_edition(stage.root).in_english(notebook, path.stem)
    clean = as_starters(english, original_notebook(stage.root, path.name))
    notebook.metadata[CHECKSUM] = clean.metadata[CHECKSUM] = checksum(clean)
    for target, content in as_original(stage.root, path.name, as_bytes(clean)).items():
        stage.place_for(target).write_bytes(content)


def _with_journal(run: Run, folder: Path) -> Run:
    folder.mkdir(parents=True)
    return replace(run, journal=str(folder))


def _record(path: Path, run: Run, prune: bool) -> Recording:
    """What the lesson used, and what is pinned."""
    if path.suffix:
        _execute(path, run)
    else:
        _rehearse_chat(run)
    needed = used = used_in(Path(str(run.journal)))
    if path.suffix and edits_in(read(path).cells):
        _execute(path, run, with_edits=True)
        used = used_in(Path(str(run.journal)))
    if others := used.keys() - {path.stem}:
        raise CourseError(
            f"{path.name} would overwrite the recording of {min(others)}. "
            f'Change its first cell to connect("{path.stem}").'
        )
    old = Recording.load(recording_path(path.stem))
    if not used:  # it never connects
        return old
    pinned = [e for e in old if e.pinned and (e in used[path.stem] or not prune)]
    recording = Recording([*pinned, *used[path.stem]])
    for exchange in recording:
        if exchange in used[path.stem]:  # it is optional if only a Try this asks for it
            exchange.optional = exchange not in needed.get(path.stem, [])
    counts = ", ".join(f"{n} {kind}" for kind, n in recording.counts().items() if n)
    print(f"      {counts or 'empty'}")
    return recording


def _rehearse_chat(run: Run) -> None:
    """Record the terminal chat in a new process, which reads `run` as a kernel would."""
    code = "from helpers.commands.learner.chat import rehearse; rehearse()"
    environment = os.environ | run.environment()
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], env=environment, stderr=subprocess.PIPE
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").rpartition("CourseError: ")[2]
        raise CourseError(f"The chat failed.\n{redact(cause.strip())}")


def _execute(path: Path, run: Run, with_edits: bool = False) -> Any:
    notebook, name = read(path), path.name
    if with_edits:
        notebook.cells = as_tried(notebook.cells, edits_in(notebook.cells))
        name += ", with its Try this edits,"
    ensure_event_loop(prefer_selector_loop=True)  # on Windows' default loop, zmq prints a warning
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
            raise CourseError(f"{name} failed at code cell [{number}].\n{cause}") from None
        except DeadKernelError:
            raise CourseError(f"The kernel stopped while running {path.name}.") from None

    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.pop("widgets", None)
    keep_only_saved_views(notebook)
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
