"""The course's settings: the model's, the mode and the weather's, and what a run overrules."""

import json
import os
import re
import sys
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path

from helpers.replay.folder import course_root
from toolcalling import CourseError
from toolcalling.plumbing import (
    MODEL_NAMES,
    Layer,
    ModelSettings,
    choose,
    from_dotenv,
    from_shell,
    from_shell_and_dotenv,
    model_fields,
)

MODES = ("replay", "explore", "live")
NAMES = {
    "COURSE_MODE": None,
    **MODEL_NAMES,
    "OPENWEATHER_API_KEY": "COURSE_WEATHER_URL",
    "COURSE_WEATHER_URL": None,
}
# Set by `course lab --model`, whose own settings then replace all but the weather's in `.env`.
OWN_MODEL = "_COURSE_OWN_MODEL"

IN_BROWSER = sys.platform == "emscripten"  # which has a form, in place of a shell and `.env`
DISCONNECTED = (
    "Nothing was sent, because this tab is no longer connected to that model. Run the lesson's "
    "cells again from the top."
)

VARIABLE = "_COURSE_RUN"


@dataclass(frozen=True)
class Settings(ModelSettings):
    mode: str = "replay"
    openweather_key: str | None = field(default=None, repr=False)
    weather_url: str | None = field(default=None, repr=False)
    how_to_get_a_server = (
        "Set one in .env, start with `course lab --model`, or go back to COURSE_MODE=replay."
    )

    @property
    def live(self) -> bool:
        """Whether a new request is sent, which it is in explore mode too."""
        return self.mode != "replay"

    @property
    def secrets(self) -> tuple[str | None, ...]:
        return *super().secrets, self.openweather_key


def load_settings(mode: str | None = None, folder: Path | None = None) -> Settings:
    """`folder` is where `.env` is, if not in the course folder."""
    run = current_run()
    forced = mode or (run.mode if run else None)
    if forced == "replay":
        return Settings()
    if IN_BROWSER:
        of_the_tab: Settings = import_module("browser.model").settings()
        return of_the_tab
    folder = folder or course_root()
    if not os.environ.get(OWN_MODEL):
        shell, dotenv = from_shell_and_dotenv(folder, NAMES)
        return _settings([shell, dotenv], forced, shell)
    shell, dotenv = from_shell(NAMES), from_dotenv(folder, NAMES)
    weather = {name: value for name, value in dotenv.values.items() if "WEATHER" in name}
    return _settings([shell, Layer(dotenv.name, weather)], forced, None)


def shared_settings(folder: Path) -> Settings:
    """Settings to give to other people: those of `.env`, with nothing from the shell."""
    return _settings([from_dotenv(folder, NAMES, borrows=False)], None, None)


def _settings(places: list[Layer], forced: str | None, shell: Layer | None) -> Settings:
    chosen = choose(places, NAMES)
    mode = chosen.values.get("COURSE_MODE", "replay")
    if mode.lower() not in MODES:
        # A longer value is not quoted: keys get pasted on the wrong line.
        seen = f"is {mode!r}, but " if re.fullmatch(r"\w{1,7}", mode) else ""
        place = chosen.origins["COURSE_MODE"]
        raise CourseError(f"COURSE_MODE in {place} {seen}must be replay, explore or live.")
    if (mode := forced or mode.lower()) != "replay":
        chosen.require_addresses()
    return Settings(
        **model_fields(chosen, shell),
        mode=mode,
        openweather_key=chosen.values.get("OPENWEATHER_API_KEY"),
        weather_url=chosen.values.get("COURSE_WEATHER_URL", "").rstrip("/") or None,
    )


@dataclass(frozen=True)
class Run:
    mode: str  # overrules both the shell and `.env`
    keep_replies: bool = False  # in live mode, replay whatever is recorded already
    keep_weather: bool = False  # in live mode, replay the weather and never fetch it
    recordings: str | None = None  # the folder to replay from, in place of data/recordings
    journal: str | None = None  # the folder in which to write down what is used and missed

    def environment(self) -> dict[str, str]:
        """What to add to a kernel's environment, so that `current_run` finds this there."""
        return {VARIABLE: json.dumps(asdict(self))}


def current_run() -> Run | None:
    """The run that started this process. It is None when a person is working in a lesson."""
    text = os.environ.get(VARIABLE)
    return Run(**json.loads(text)) if text else None
