"""JupyterLab's own menus, in the language of the lessons."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from helpers.replay.folder import language_of
from toolcalling.files import write_whole

LOCALES = {"es": "es_ES", "ja": "ja_JP", "zh": "zh_CN"}
VERSION = "4.5.post3"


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
