"""Settings come from the environment, then from `.env`. An empty value is unset.

A key goes only to the address beside it. With none beside it, it is the public service's.
"""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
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

_ADDRESS_OF = {"OPENAI_API_KEY": "OPENAI_BASE_URL", "OPENWEATHER_API_KEY": "COURSE_WEATHER_URL"}
_DEFAULT_ADDRESS = {"OPENAI_BASE_URL": OPENAI_URL}
_NOT_READ = "is not a setting that the course reads. Write it as"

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
    # Headers that the SDK would fill from the shell, although the shell means another server.
    withheld_headers: tuple[str, ...] = ()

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
    # A key in the shell has its own address, so `.env` may not borrow it for another.
    dotenv = _from_dotenv(folder or course_root(), lent=os.environ.keys() - _ADDRESS_OF.keys())
    if os.environ.get(OWN_MODEL):
        weather = {name: value for name, value in dotenv.values.items() if "WEATHER" in name}
        dotenv = _Source(dotenv.place, weather)
    shell = _from_shell()
    settings = _combined([shell, dotenv], forced)
    if shell.address("OPENAI_BASE_URL") == settings.base_url and not os.environ.get(OWN_MODEL):
        return settings
    return replace(settings, withheld_headers=_headers_from_shell())


def shared_settings(folder: Path) -> Settings:
    """Settings to give to other people: those of `.env`, with nothing from the shell."""
    return _combined([_from_dotenv(folder, lent=())])


@dataclass
class _Source:
    place: str
    values: dict[str, str] = field(default_factory=dict, repr=False)
    # What is wrong with each line that was meant for a setting, and that setting.
    strays: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def address(self, name: str) -> str:
        return self.values.get(name, _DEFAULT_ADDRESS.get(name, "")).rstrip("/")


def _combined(sources: list[_Source], mode: str | None = None) -> Settings:
    """The settings of these sources, of which the first wins."""
    values, origins = {}, {}
    warnings = [warning for source in sources for warning in source.warnings]
    for name in NAMES:
        if source := _winner(name, sources, warnings):
            values[name], origins[name] = source.values[name], source.place
            if problem := _problem(name, values[name]):
                raise CourseError(f"{name} in {source.place} {problem}")

    mode = mode or values.get("COURSE_MODE", "replay").lower()
    for source in sources:
        for warning, meant in source.strays.items():
            if meant in _ADDRESS_OF.values() and meant not in values and mode != "replay":
                service = "OpenAI" if meant == "OPENAI_BASE_URL" else "the public weather service"
                raise CourseError(f"{warning} Nothing was sent: it would have gone to {service}.")
            if meant not in values:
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


def _winner(name: str, sources: list[_Source], warnings: list[str]) -> _Source | None:
    """The source that gives this setting. A key counts only beside the address that is in use."""
    offers = [source for source in sources if name in source.values]
    if address := _ADDRESS_OF.get(name):
        in_use = next((source for source in sources if address in source.values), sources[0])
        beside = [source for source in offers if source.address(address) == in_use.address(address)]
        if offers and not beside:
            warnings.append(
                f"{name} in {offers[0].place} is not sent, because {address} comes from "
                f"{in_use.place}. If that server needs a key, set both in the same place."
            )
        offers = beside
    if len({source.values[name] for source in offers}) > 1:
        warnings.append(
            f"{name} differs between the environment and .env, and the environment wins. "
            "To use .env, unset it in your shell and start again."
        )
    return offers[0] if offers else None


def _from_shell() -> _Source:
    values = {name: value for name in NAMES if (value := os.environ.get(name, "").strip())}
    shell = _Source("the environment", values)
    if os.environ.get("OPENAI_API_BASE"):
        warning = f"OPENAI_API_BASE in the environment {_NOT_READ} OPENAI_BASE_URL=…"
        shell.strays[warning] = "OPENAI_BASE_URL"
    return shell


def _headers_from_shell() -> tuple[str, ...]:
    own = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    return (
        *(header for name, header in own.items() if name in os.environ),
        *(line.partition(":")[0].strip() for line in custom if ":" in line),
    )


def _from_dotenv(folder: Path, lent: Collection[str]) -> _Source:
    found = _Source(".env")
    if (folder / ".env.txt").is_file() and not (folder / ".env").is_file():
        found.warnings.append("There is a .env.txt, which is not read. Rename it to .env.")
    for line in read_dotenv(folder / ".env", NAMES, lent):
        place = f"Line {line.number} of .env{_quoted(line.name)}"
        if line.name not in NAMES:
            if meant := _meant_by(line.name):
                found.strays[f"{place} {_NOT_READ} {meant}=…"] = meant
        elif line.lacks:
            why = "that .env may not take from the shell"
            why = why if os.environ.get(line.lacks) else "that is not set"
            found.strays[f"{place} uses a variable{_quoted(line.lacks)} {why}."] = line.name
        else:
            if found.values.get(line.name, line.value) != line.value:
                found.warnings.append(f"{line.name} is set twice in .env, and the last one wins.")
            found.values[line.name] = line.value
    return found


def _quoted(name: str) -> str:
    """Only a name that is plainly one is quoted: keys get pasted in odd places."""
    return f" ({name})" if re.fullmatch(r"[A-Z_$:]{1,32}", name) else ""


def _meant_by(name: str) -> str | None:
    if _AN_ADDRESS.search(name):
        return "OPENAI_BASE_URL"
    return next(iter(get_close_matches(name, NAMES, n=1, cutoff=0.8)), None)


def _problem(name: str, value: str) -> str | None:
    """What is wrong with a value. It is never quoted: keys get pasted on the wrong line."""
    if re.search("[“”‘’]", value):
        return "has curly quotes. Remove them, and edit with a plain-text editor."
    if re.fullmatch(r"\$[A-Z_][A-Z_\d]*|\$[({].*|%\w+%", value):
        return "was not expanded. A variable is read only as ${NAME}, in .env."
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
