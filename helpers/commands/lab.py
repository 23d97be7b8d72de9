"""`course lab`"""

import os
import subprocess
import sys
from pathlib import Path

from helpers.commands.fresh import keep_originals
from helpers.commands.notebooks import own_root, select


def run(extra: list[str]) -> int:
    root = own_root()
    keep_originals()
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--ServerApp.root_dir={root}",
        f"--LabApp.default_url=/lab/tree/notebooks/{select([])[0].name}",
        # Shows the manual formatted when a lesson links to it, and asks nothing about news.
        f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}",
        # Neither of these should need the classroom's Wi-Fi.
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")  # as in most containers
    if os.name == "posix":
        os.execv(sys.executable, [*command, *extra])  # so that Ctrl-C is JupyterLab's to handle
    return subprocess.call([*command, *extra])
