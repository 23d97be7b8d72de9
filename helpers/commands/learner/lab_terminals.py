"""JupyterLab's terminals, made so that the lessons' commands work as they are written."""

from typing import Any

from jupyter_server_terminals.terminalmanager import TerminalManager


class Terminals(TerminalManager):
    shell_command: Any  # a list of words, though terminado calls it a str

    def create(self, **options: Any) -> Any:
        """Start beside start.py, whichever folder is on show, with lab.py's PATH."""
        # A login shell would set PATH afresh. Ours has been through one already.
        self.shell_command = [word for word in self.shell_command if word != "-l"]
        root = self.extra_env["JUPYTER_SERVER_ROOT"]
        return super().create(**options | {"cwd": root})
