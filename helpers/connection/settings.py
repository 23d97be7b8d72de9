"""Settings come from the environment, then from `.env`. An empty value is unset."""

import io
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from dotenv.parser import parse_stream

from helpers.connection.run import current_run
from helpers.errors import CourseError
from helpers.files import course_root

DEFAULT_MODEL = "gpt-6-luna"
OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_TIMEOUT = 60.0

NAMES = (
    "COURSE_MODE", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL",
    "OPENWEATHER_API_KEY", "COURSE_TIMEOUT", "COURSE_WEATHER_URL",
)  # fmt: skip

# These models think by default. OpenAI's then refuse tools, and the others run out of tokens.
_THINKERS = re.compile(r"gpt-5\.[1-9](?!.*(pro|codex|chat))|gpt-6-(luna|sol)|^qwen3(\.\d)?(:|$)")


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

    @property
    def live(self) -> bool:
        return self.mode == "live"

    @property
    def server(self) -> str:
        """The server's host and port, without any password that its address holds."""
        return host_of(self.base_url)

    @property
    def secrets(self) -> tuple[str | None, ...]:
        return self.api_key, self.openweather_key, urlsplit(self.base_url).password

    def model_options(self, model: str) -> dict[str, Any]:
        """What this model needs in every request. No lesson has to mention it."""
        return {"reasoning_effort": "none"} if _THINKERS.search(model) else {}

    def token_limit_name(self, model: str) -> str:
        """OpenAI's newer models reject the old name. Ollama silently ignores the new one."""
        by_openai = self.base_url == OPENAI_URL or re.search(r"(^|/)(gpt-\d|o\d)", model)
        return "max_completion_tokens" if by_openai else "max_tokens"


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def load_settings(mode: str | None = None) -> Settings:
    run = current_run()
    forced = mode or (run.mode if run else None)
    if forced == "replay":
        return Settings()

    in_file, warnings = _read_dotenv()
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

    return Settings(
        mode=forced or values.get("COURSE_MODE", "replay").lower(),
        api_key=values.get("OPENAI_API_KEY"),
        base_url=values.get("OPENAI_BASE_URL", OPENAI_URL).rstrip("/"),
        model=values.get("OPENAI_MODEL", DEFAULT_MODEL),
        openweather_key=values.get("OPENWEATHER_API_KEY"),
        weather_url=values.get("COURSE_WEATHER_URL", "").rstrip("/") or None,
        timeout=float(values.get("COURSE_TIMEOUT", DEFAULT_TIMEOUT)),
        origins=origins,
        warnings=tuple(warnings),
    )


def _read_dotenv() -> tuple[dict[str, str], list[str]]:
    path = course_root() / ".env"
    if not path.is_file():
        misnamed = path.with_name(".env.txt").is_file()
        return {}, ["There is a .env.txt, which is not read. Rename it to .env."] * misnamed
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise CourseError(f".env cannot be read ({error.strerror}).") from None
    if "\0" in text:
        raise CourseError(".env is not UTF-8 text; it may be UTF-16. Save it again as UTF-8.")

    values: dict[str, str] = {}
    warnings = []
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            # The line itself may hold a key, so it is not quoted.
            blank = re.split(r"\S", line.original.string)[0].count("\n")
            raise CourseError(
                f"Line {line.original.line + blank} of .env is not NAME=value. "
                "Look for a missing = or an unclosed quote."
            )
        name, value = (line.key or "").upper(), (line.value or "").strip()
        if value and name in NAMES:
            if values.get(name, value) != value:
                warnings.append(f"{name} is set twice in .env, and the last one wins.")
            values[name] = value
    return values, warnings


def _problem(name: str, value: str) -> str | None:
    """What is wrong with a value. It is never quoted: keys get pasted on the wrong line."""
    if re.search("[“”‘’]", value):
        return "has curly quotes. Remove them, and edit with a plain-text editor."
    if name == "COURSE_MODE" and value.lower() not in ("replay", "live"):
        seen = f"is {value!r}, but " if re.fullmatch(r"\w{1,7}", value) else ""
        return f"{seen}must be replay or live."
    if name.endswith("_KEY") and not re.fullmatch(r"[!#-&(-~]+", value):
        return "holds a space, a quote or an invisible character. Paste the key again."
    if name.endswith("_URL") and not _is_address(value):
        return "must be an address with no ? or #, such as http://localhost:11434/v1."
    if name == "OPENAI_BASE_URL" and value.rstrip("/").endswith("/chat/completions"):
        return "must stop before /chat/completions."
    if name == "OPENAI_MODEL" and value.startswith("sk-"):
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
