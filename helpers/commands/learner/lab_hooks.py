"""What `course lab` changes inside JupyterLab: saving a notebook, and opening a terminal."""

from typing import Any

from jupyter_server_terminals.terminalmanager import TerminalManager

_WIDGET = "application/vnd.jupyter.widget-view+json"


def keep_only_saved_views(notebook: dict[str, Any]) -> None:
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output["data"].pop(_WIDGET, None)


def before_save(model: dict[str, Any], **_: Any) -> None:
    """JupyterLab's `pre_save_hook`. Without it, a reopened widget says "model not found"."""
    if model.get("type") == "notebook" and model.get("content"):
        keep_only_saved_views(model["content"])


class Terminals(TerminalManager):
    shell_command: Any  # a list of words, though terminado calls it a str

    def create(self, **options: Any) -> Any:
        """Start beside start.py, whichever folder is on show, with lab.py's PATH."""
        # A login shell would set PATH afresh. Ours has been through one already.
        self.shell_command = [word for word in self.shell_command if word != "-l"]
        root = self.extra_env["JUPYTER_SERVER_ROOT"]
        return super().create(**options | {"cwd": root})
