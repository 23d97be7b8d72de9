"""`course doctor`. It prints no key and no path, so that its output can be pasted anywhere."""

import platform
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.metadata import packages_distributions, version
from pathlib import Path

from jupyter_client.kernelspec import NoSuchKernel
from jupyter_client.manager import start_new_kernel
from jupyter_core.paths import jupyter_path
from jupyter_core.utils import ensure_event_loop

from helpers.cases import load_cases
from helpers.commands.learner import releases
from helpers.commands.shared.notebooks import read, select
from helpers.liquor import get_products
from helpers.pharmacy import shelf
from helpers.replay.folder import PACKAGE, course_root
from helpers.replay.recordings import Recording, recording_path
from helpers.replay.settings import NAMES, Settings, load_settings
from helpers.weather import get_current_weather
from toolcalling import CourseError, ToolError
from toolcalling.plumbing import CAP, LiveTransport, host_of
from toolcalling.secrets import redact
from toolcalling.text import printable

FEATURES = {
    "functions": ("legacy functions", "lesson 02 will use the bridge"),
    "tools": ("tools", "choose a model that was trained to call tools"),
    "plain_history": (
        "plain history",
        "it insists on its own ids or fields, which Assistant keeps and a hand-made loop may drop",
    ),
    "named_choice": ("forced choice", 'the bridge will send "required" with one tool'),
    "json_mode": ("JSON mode", "it is rejected or ignored"),
    "strict": ("strict schemas", "they are rejected or ignored"),
    "streaming": ("streaming", "replies do not arrive in pieces"),
    "responses": ("Responses", "the endpoint is missing, or makes no calls"),
}
# Some lessons build a history by hand, which is more than a strict server will take.
_BY_HAND = {"tools", "plain_history"}
NEEDS = {
    "00": {"tools"}, "01": set(), "02": _BY_HAND, "03": _BY_HAND,
    "04": {"json_mode", *_BY_HAND},
    "05": {"strict", "tools"}, "06": _BY_HAND, "07": _BY_HAND, "08": {"tools"},
    "09": {"streaming", *_BY_HAND}, "10": {"responses", "tools"},
    "11": {"json_mode", "strict", "tools"},
    "12": {"tools"}, "13": _BY_HAND, "14": {"tools"}, "15": {"streaming", "tools"}, "16": {"tools"},
    "17": {"tools"}, "18": {"responses", "strict", "tools"}, "19": {"strict", "tools"},
    "recipe_memory": {"tools"}, "recipe_sub_agent": {"tools"},
    "recipe_too_many_tools": {"strict", "tools"}, "recipe_write_code": {"tools"},
}  # fmt: skip


class Report:
    def __init__(self) -> None:
        self.problems = 0

    def line(self, verdict: str, subject: str, text: str) -> None:
        self.problems += verdict == "PROBLEM"
        text = redact(text).replace(str(Path.home()), "~")
        print(printable(f"{verdict:8} {subject:20} {text}"), flush=True)

    def attempt(self, subject: str, check: Callable[[], str]) -> bool:
        try:
            self.line("ok", subject, check())
        except (CourseError, ToolError) as error:
            self.line("PROBLEM", subject, str(error))
            return False
        return True


def run() -> int:
    report = Report()
    report.line("ok", "Python", f"{platform.python_version()} on {platform.system()}")
    packages = ("openai", "jupyterlab", "nbval")
    report.line("ok", "packages", ", ".join(f"{name} {version(name)}" for name in packages))
    report.attempt("kernel", _kernel)
    report.attempt("widgets", _widgets)
    report.attempt("file names", _file_names)
    report.attempt("course folder", _folder)
    report.attempt("data", _data)
    report.attempt("recordings", _recordings)
    try:
        settings = load_settings()
    except CourseError as error:
        report.line("PROBLEM", "settings", str(error))
    else:
        _settings(report, settings)
        if settings.live:
            report.attempt("server", partial(_server, report, settings))
            report.attempt("weather", lambda: get_current_weather("London")["source"])
    print(f"\nProblems to fix: {report.problems}." if report.problems else "\nReady.")
    return 1 if report.problems else 0


def _kernel() -> str:
    fix = "Run `python -m ipykernel install --sys-prefix` with the course's Python."
    ensure_event_loop(prefer_selector_loop=True)  # on Windows' default loop, zmq prints a warning
    try:
        manager, client = start_new_kernel(kernel_name="python3", stderr=subprocess.DEVNULL)
    except (NoSuchKernel, RuntimeError, OSError):
        raise CourseError(f"The python3 kernel does not start. {fix}") from None
    try:
        code = "from helpers import connect"
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda message: None)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if reply["content"]["status"] != "ok":
        raise CourseError(f"The python3 kernel cannot import helpers. {fix}")
    return "starts, and imports helpers"


def _widgets() -> str:
    folders = jupyter_path("labextensions", "@jupyter-widgets", "jupyterlab-manager")
    if not any(Path(folder).is_dir() for folder in folders):
        raise CourseError("JupyterLab has no widget extension. Install requirements.txt again.")
    return f"ipywidgets {version('ipywidgets')}, with its JupyterLab extension"


def _file_names() -> str:
    """Python looks in the working folder for a module, and a lesson works in its own."""
    root = course_root()
    modules = [
        path
        for folder in (root, *sorted(root.glob("notebooks*/")))
        for path in (*folder.glob("*.py"), *(init.parent for init in folder.glob("*/__init__.py")))
        if path.resolve() != PACKAGE
    ]
    taken = {"helpers", "toolcalling", *sys.stdlib_module_names, *packages_distributions()}
    clashes = [
        f"Rename {path.relative_to(root).as_posix()}: `import {path.stem}` can find it in place "
        "of the real one."
        for path in modules
        if path.stem in taken
    ]
    if clashes:
        raise CourseError(f"{' '.join(clashes)} Then restart the kernel.")
    return "none hides a package"


def _folder() -> str:
    if mismatch := releases.mismatch(course_root()):
        raise CourseError(mismatch)
    return f"goes with release {releases.installed()}"


def _data() -> str:
    products = get_products()["total"]
    return f"{products} products, {len(shelf())} medicines, {len(load_cases())} cases"


def _recordings() -> str:
    for lesson in select([]):
        connects = any(f'connect("{lesson.stem}")' in cell.source for cell in read(lesson).cells)
        if connects and not recording_path(lesson.stem).exists():
            raise CourseError(
                f"data/recordings/{lesson.stem}.json is missing. Restore or record it."
            )
    files = sorted(recording_path("chat").parent.glob("*.json"))
    counts = sum((Recording.load(file).counts() for file in files), Counter[str]())
    return f"{counts['recorded']} recorded and {counts['scripted']} scripted model replies"


def _settings(report: Report, settings: Settings) -> None:
    shown = {
        "COURSE_MODE": settings.mode,
        "OPENAI_BASE_URL": settings.server,
        "OPENAI_MODEL": settings.model,
        "COURSE_BASE_MODEL": settings.base_model or "not set",
        "COURSE_TIMEOUT": f"{settings.timeout:g} seconds",
        "COURSE_WEATHER_URL": host_of(settings.weather_url or "") or "not set",
    }
    for name in NAMES:
        origin = settings.origins.get(name)
        value = shown.get(name, "set" if origin else "not set")
        report.line("ok", name, f"{value} ({f'from {origin}' if origin else 'default'})")
    for warning in settings.warnings:
        report.line("note", "settings", warning)


def _server(report: Report, settings: Settings) -> str:
    live = LiveTransport(settings)
    live.ping()
    working = {feature for feature in FEATURES if _works(feature, live, report)}
    ready = [lesson for lesson, needs in NEEDS.items() if needs <= working]
    report.line("ok", "lessons live", " ".join(ready))
    if rest := [lesson for lesson in NEEDS if lesson not in ready]:
        report.line("note", "lessons to replay", " ".join(rest))
    return f"{settings.server} answers as {settings.model}"


def _works(feature: str, live: LiveTransport, report: Report) -> bool:
    name, otherwise = FEATURES[feature]
    try:
        text = {
            "works": "works",
            "missing": f"no: {otherwise}",
            "cut off": f"unknown: the reply was cut off at {CAP} tokens. If the model thinks "
            "first, choose one that does not, such as qwen3:4b-instruct in place of qwen3:4b",
        }[live.probe(feature)]
    except CourseError as error:
        text = f"unknown: {error}"
    bad = "PROBLEM" if feature == "tools" else "note"
    report.line("ok" if text == "works" else bad, name, text)
    return text == "works"
