"""JupyterLab's terminals, made so that the lessons' commands work as they are written."""

import os
import sysconfig
from typing import Any

from jupyter_server_terminals.terminalmanager import TerminalManager


class Terminals(TerminalManager):
    shell_command: Any  # a list of words, though terminado calls it a str

    def create(self, **options: Any) -> Any:
        """Start beside start.py, whichever folder is on show, with `course` on PATH."""
        # A login shell would set PATH afresh. Ours has been through one already.
        self.shell_command = [word for word in self.shell_command if word != "-l"]
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        root = self.extra_env["JUPYTER_SERVER_ROOT"]
        return super().create(**options | {"cwd": root, "extra_env": {"PATH": path}})
