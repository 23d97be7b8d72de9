"""Settings come from the environment, then from `.env`. An empty value is unset."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from helpers.connection.dotenv import read_dotenv
from helpers.connection.run import current_run
from helpers.errors import CourseError
from helpers.files import course_root

DEFAULT_MODEL = "gpt-6-luna"
OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_TIMEOUT = 60.0

MODES = ("replay", "explore", "live")
NAMES = (
    "COURSE_MODE", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL",
    "OPENWEATHER_API_KEY", "COURSE_TIMEOUT", "COURSE_WEATHER_URL", "COURSE_BASE_MODEL",
)  # fmt: skip
# Set by `course lab --model`, whose own settings then replace all but the weather's in `.env`.
OWN_MODEL = "_COURSE_OWN_MODEL"

# These models think by default. OpenAI's then refuse tools, and the others run out of tokens.
_THINKERS = re.compile(r"gpt-5\.[1-9](?!.*(pro|codex|chat))|gpt-6-(luna|sol)|^qwen3(\.\d)?(:|$)")
# What other programs call the server's address.
_AN_ADDRESS = re.compile(
    r"(OPEN_?AI|OLLAMA|LLM|AZURE).*(BASE|URL|HOST|ENDPOINT)|^(API_)?(BASE|URL|BASE_?URL|ENDPOINT)$"
)


@dataclass(frozen=True)
class Settings:
    mode: str = "replay"
    api_key: str | None = field(default=None, repr=False)
    base_url: str = field(default=OPENAI_URL, repr=False)
    model: str = DEFAULT_MODEL
    openweather_key: str | None = field(default=None, repr=False)
    weather_url: str | None = field(default=None, repr=False)
    timeout: float = DEFAULT_TIMEOUT
    origins: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    base_model: str | None = None  # what `model` really is, if that is a deployment's name

    @property
    def live(self) -> bool:
        """Whether a new request is sent, which it is in explore mode too."""
        return self.mode != "replay"

    @property
    def has_server(self) -> bool:
        return bool(self.api_key) or self.base_url != OPENAI_URL

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"(localhost|127\.[\d.]+|\[::1\])(:\d+)?", self.server))

    @property
    def server(self) -> str:
        """The server's host and port, without any password that its address holds."""
        return host_of(self.base_url)

    @property
    def secrets(self) -> tuple[str | None, ...]:
        return self.api_key, self.openweather_key, urlsplit(self.base_url).password

    def require_server(self) -> None:
        if not self.has_server:
            raise CourseError(
                "A new request needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server. Set "
                "one in .env, start with `course lab --model`, or go back to COURSE_MODE=replay."
            )

    def model_options(self, model: str) -> dict[str, Any]:
        """What this model needs in every request. No lesson has to mention it."""
        return {"reasoning_effort": "none"} if _THINKERS.search(self._behind(model)) else {}

    def token_limit_name(self, model: str) -> str:
        """OpenAI's newer models reject the old name. Ollama silently ignores the new one."""
        by_openai = self.base_url == OPENAI_URL or re.search(
            r"(^|/)(gpt-\d|o\d)", self._behind(model)
        )
        return "max_completion_tokens" if by_openai else "max_tokens"

    def _behind(self, model: str) -> str:
        return self.base_model if self.base_model and model == self.model else model


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def load_settings(mode: str | None = None, folder: Path | None = None) -> Settings:
    """`folder` is where `.env` is, if not in the course folder."""
    run = current_run()
    forced = mode or (run.mode if run else None)
    if forced == "replay":
        return Settings()

    in_file, strays, warnings = _from_dotenv(folder or course_root())
    if os.environ.get("OPENAI_API_BASE"):
        strays["OPENAI_API_BASE in the environment"] = "OPENAI_BASE_URL"
    if os.environ.get(OWN_MODEL):
        in_file = {name: value for name, value in in_file.items() if "WEATHER" in name}
        strays, warnings = {}, []
    values: dict[str, str] = {}
    origins = {}
    for name in NAMES:
        in_shell = os.environ.get(name, "").strip()
        if value := in_shell or in_file.get(name):
            values[name], origins[name] = value, "the environment" if in_shell else ".env"
        if in_shell and in_file.get(name, in_shell) != in_shell:
            warnings.append(
                f"{name} differs between the environment and .env, and the environment wins. "
                "To use .env, unset it in your shell and start again."
            )
    for name, value in values.items():
        if problem := _problem(name, value):
            raise CourseError(f"{name} in {origins[name]} {problem}")

    mode = forced or values.get("COURSE_MODE", "replay").lower()
    for place, meant in strays.items():
        if meant not in values:
            warning = f"{place} is not a setting that the course reads. Write it as {meant}=…"
            if meant == "OPENAI_BASE_URL" and mode != "replay":
                raise CourseError(f"{warning} Nothing was sent: it would have gone to OpenAI.")
            warnings.append(warning)

    return Settings(
        mode=mode,
        api_key=values.get("OPENAI_API_KEY"),
        base_url=values.get("OPENAI_BASE_URL", OPENAI_URL).rstrip("/"),
        model=values.get("OPENAI_MODEL", DEFAULT_MODEL),
        openweather_key=values.get("OPENWEATHER_API_KEY"),
        weather_url=values.get("COURSE_WEATHER_URL", "").rstrip("/") or None,
        timeout=float(values.get("COURSE_TIMEOUT", DEFAULT_TIMEOUT)),
        origins=origins,
        warnings=tuple(warnings),
        base_model=values.get("COURSE_BASE_MODEL"),
    )


def _from_dotenv(folder: Path) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Its settings; the lines that look meant for one, with which; and warnings."""
    values: dict[str, str] = {}
    strays, warnings = {}, []
    if (folder / ".env.txt").is_file() and not (folder / ".env").is_file():
        warnings.append("There is a .env.txt, which is not read. Rename it to .env.")
    for number, name, value in read_dotenv(folder / ".env"):
        if name in NAMES:
            if values.get(name, value) != value:
                warnings.append(f"{name} is set twice in .env, and the last one wins.")
            values[name] = value
        elif meant := _meant_by(name):
            # Only a name that is plainly one is quoted: keys get pasted in odd places.
            quoted = f" ({name})" if re.fullmatch(r"[A-Z_$:]{1,32}", name) else ""
            strays[f"Line {number} of .env{quoted}"] = meant
    return values, strays, warnings


def _meant_by(name: str) -> str | None:
    if _AN_ADDRESS.search(name):
        return "OPENAI_BASE_URL"
    return next(iter(get_close_matches(name, NAMES, n=1, cutoff=0.8)), None)


def _problem(name: str, value: str) -> str | None:
    """What is wrong with a value. It is never quoted: keys get pasted on the wrong line."""
    if re.search("[“”‘’]", value):
        return "has curly quotes. Remove them, and edit with a plain-text editor."
    if name == "COURSE_MODE" and value.lower() not in MODES:
        seen = f"is {value!r}, but " if re.fullmatch(r"\w{1,7}", value) else ""
        return f"{seen}must be replay, explore or live."
    if name.endswith("_KEY") and not re.fullmatch(r"[!#-&(-~]+", value):
        return "holds a space, a quote or an invisible character. Paste the key again."
    if name.endswith("_URL") and not _is_address(value):
        return "must be an address with no ? or #, such as http://localhost:11434/v1."
    if name == "OPENAI_BASE_URL" and value.rstrip("/").endswith("/chat/completions"):
        return "must stop before /chat/completions."
    if name.endswith("_MODEL") and value.startswith("sk-"):
        return "looks like a key. Move it to OPENAI_API_KEY."
    if name == "COURSE_TIMEOUT" and not (re.fullmatch(r"\d{1,5}(\.\d+)?", value) and float(value)):
        return "must be a number of seconds, above 0."
    return None


def _is_address(value: str) -> bool:
    try:
        url = urlsplit(value)
        return bool(re.fullmatch(r"https?://[^\s?#]+", value) and url.hostname and url.port != 0)
    except ValueError:
        return False
