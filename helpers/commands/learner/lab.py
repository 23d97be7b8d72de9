"""`course lab`: JupyterLab on the lessons, with its own menus in their language."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from helpers.commands.shared.editions import lessons_folder
from helpers.commands.shared.notebooks import lessons_in, own_root, select
from helpers.commands.shared.originals import keep_originals
from helpers.replay.folder import language_of
from helpers.replay.settings import OWN_MODEL
from toolcalling import CourseError
from toolcalling.files import write_whole

SETTINGS = Path(__file__).with_name("lab_settings")

LOCALES = {"es": "es_ES", "ja": "ja_JP", "zh": "zh_CN"}
VERSION = "4.5.post3"


def run(
    extra: list[str], model: bool = False, file: Path | None = None, lang: str | None = None
) -> int:
    if file and not model:
        raise CourseError("--file names the model for --model, so give both.")
    words = ["-m", "jupyterlab", *prepare(lang), *extra]
    if not model:
        return become(words)

    from helpers.commands.learner.model.front import new_key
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
        "--ContentsManager.pre_save_hook=helpers.commands.learner.lab_hooks.before_save",
        "--TerminalsExtensionApp.terminal_manager_class=helpers.commands.learner.lab_hooks.Terminals",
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


def settings_for(lessons: Path, settings: Path) -> Path:
    """JupyterLab's settings folder, or a copy of it that also chooses the lessons' language."""
    locale = LOCALES.get(language_of(lessons).language)
    if not locale or not _install(f"jupyterlab_language_pack_{locale}", lessons.parent / "wheels"):
        return settings
    overrides = json.loads((settings / "overrides.json").read_bytes())
    overrides["@jupyterlab/translation-extension:plugin"] = {"locale": locale}
    write_whole(lessons / ".lab/overrides.json", json.dumps(overrides))
    return lessons / ".lab"


def _install(pack: str, wheels: Path) -> bool:
    if find_spec(pack):
        return True
    print("Installing JupyterLab's language pack, once.", flush=True)
    # The lessons do not need it, so a classroom with no network should not be kept waiting.
    source = ["--no-index", "--find-links", str(wheels)] if wheels.is_dir() else ["--retries=1"]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--timeout=15", *source]
    if subprocess.run([*pip, f"{pack}=={VERSION}"], capture_output=True).returncode == 0:
        return True
    print(f"pip could not install {pack}=={VERSION}, so JupyterLab's menus stay in English.")
    return False
