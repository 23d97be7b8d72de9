"""`course lab`"""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

from helpers.commands.learner.language_packs import settings_for
from helpers.commands.shared.editions import lessons_folder
from helpers.commands.shared.notebooks import lessons_in, own_root, select
from helpers.commands.shared.originals import keep_originals
from helpers.replay.settings import OWN_MODEL
from toolcalling import CourseError

SETTINGS = Path(__file__).with_name("lab_settings")


def run(
    extra: list[str], model: bool = False, file: Path | None = None, lang: str | None = None
) -> int:
    if file and not model:
        raise CourseError("--file names the model for --model, so give both.")
    words = ["-m", "jupyterlab", *prepare(lang), *extra]
    if not model:
        return become(words)

    from helpers.commands.learner.model.api_key import new_key
    from helpers.commands.learner.model.server import serving
    from helpers.commands.shared.address import Address

    # With a key, no other user of this machine, and no page in the browser, can use the model.
    with serving(file, Address("127.0.0.1", 0), new_key()) as server:
        server.outlive_exec()
        os.environ.update(server.settings() | {OWN_MODEL: "1"})
        return become(words)


def prepare(lang: str | None) -> list[str]:
    """Make the course folder ready, and give JupyterLab's options for it."""
    root = own_root()
    keep_originals(root)
    lessons = lessons_folder(root, lang)
    first = select([], among=lessons_in(lessons))[0]
    start = f"/lab/tree/{lessons.name}/{first.name}"
    options = [
        f"--ServerApp.root_dir={root}",
        # JupyterLab reads the first of these, and JupyterHub the second.
        f"--LabApp.default_url={start}",
        f"--ServerApp.default_url={start}",
        # Shows the manual formatted when a lesson links to it, and asks nothing about news.
        f"--LabApp.app_settings_dir={settings_for(lessons, SETTINGS)}",
        # Neither of these should need the classroom's Wi-Fi.
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ContentsManager.pre_save_hook=helpers.commands.learner.saving.before_save",
        "--TerminalsExtensionApp.terminal_manager_class=helpers.commands.learner.lab_terminals.Terminals",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--allow-root")  # as in most containers
    return options


def become(words: list[str]) -> int:
    """Run Python with these words in place of this process, so that Ctrl-C is theirs to handle."""
    # So that `course` works in a terminal, and as `!course` in a cell.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    sys.stdout.flush()
    if os.name == "posix":
        os.execv(sys.executable, [sys.executable, *words])
    signal.signal(signal.SIGINT, lambda *_: None)  # an interrupted call would kill its child
    return subprocess.call([sys.executable, *words])
