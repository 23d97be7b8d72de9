"""Notebooks as a learner's kernel leaves them, for `course report` to read."""

import os
import re
import sys
from itertools import dropwhile

import nbformat
from jupyter_core.utils import ensure_event_loop
from nbclient import NotebookClient


def worked_lesson(course, name, code=None):
    """Solve the lesson's first exercise and spoil its second, in a real kernel.

    Gives the notebook, and the same after a restart, with the passed cell run too early.
    `code` is the folder of another release, to run in place of today's.
    """
    notebook = nbformat.read(course / f"notebooks/{name}.ipynb", as_version=4)
    setup = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first, second, *_ = (c for c in notebook.cells if "exercise" in c.metadata.get("tags", []))
    board = next(cell for cell in notebook.cells if 'progress("' in cell.source)
    later = dropwhile(lambda cell: cell is not first, notebook.cells)
    solution = next(cell for cell in later if "solution" in cell.metadata.get("tags", []))
    answer = re.search(r"```python\n(.*?)```", solution.source, re.DOTALL)[1]
    checking = first.source.splitlines()[-1]  # which 1.1's solutions leave out
    first.source = f"{answer.replace(checking, '')}\n{checking}"
    second.source = f'check("{name[:2]}.2", lambda *arguments: 7)'

    ensure_event_loop(prefer_selector_loop=True)  # or zmq warns, on Windows
    client = NotebookClient(notebook, resources={"metadata": {"path": course / "notebooks"}})
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), environment["PATH"]])
    client.allow_errors = True
    with client.setup_kernel(env=environment):
        for cell in (setup, board, first, second):
            client.execute_cell(cell, notebook.cells.index(cell))
        worked = nbformat.writes(notebook)
        client.wait_for_reply(client.kc.execute("%reset -f"))
        client.execute_cell(first, notebook.cells.index(first))
    return worked, nbformat.writes(notebook)
