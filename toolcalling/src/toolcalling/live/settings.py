"""Which model to ask, where, and what that model needs."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from toolcalling.errors import CourseError
from toolcalling.live.layers import (
    OPENAI_URL,
    Chosen,
    Layer,
    Names,
    choose,
    from_shell_and_dotenv,
)

DEFAULT_MODEL = "gpt-6-luna"
OFFLINE_URL = "https://replay.invalid/v1"  # for a client that is given no address and no key
DEFAULT_TIMEOUT = 60.0

MODEL_NAMES: Names = {
    "OPENAI_API_KEY": "OPENAI_BASE_URL",
    "OPENAI_BASE_URL": None,
    "OPENAI_MODEL": None,
    "COURSE_BASE_MODEL": None,
    "COURSE_TIMEOUT": None,
}

# These models think by default. OpenAI's then refuse tools, and the others run out of tokens.
_THINKERS = re.compile(r"gpt-5\.[1-9](?!.*(pro|codex|chat))|gpt-6-(luna|sol)|^qwen3(\.\d)?(:|$)")


@dataclass(frozen=True)
class ModelSettings:
    api_key: str | None = field(default=None, repr=False)
    base_url: str = field(default=OPENAI_URL, repr=False)
    model: str = DEFAULT_MODEL
    timeout: float = DEFAULT_TIMEOUT
    origins: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    base_model: str | None = None  # what `model` really is, if that is a deployment's name
    # Headers that the SDK would fill from the shell, although the shell means another server.
    withheld_headers: tuple[str, ...] = ()
    # For a place with no sockets and no `.env`, such as a browser: its httpx2 transport, and
    # what its user knows each setting as.
    transport: Any = field(default=None, repr=False)
    labels: dict[str, str] = field(default_factory=dict, repr=False)
    how_to_get_a_server: ClassVar[str] = "Set one in the environment or in .env."

    def label(self, setting: str) -> str:
        return self.labels.get(setting, setting)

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
        return self.api_key, urlsplit(self.base_url).password

    def require_server(self) -> None:
        if not self.has_server:
            raise CourseError(
                "A new request needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server. "
                + self.how_to_get_a_server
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


def load_model_settings(folder: Path) -> ModelSettings:
    """From the environment, and then from the `.env` in this folder."""
    shell, dotenv = from_shell_and_dotenv(folder, MODEL_NAMES)
    chosen = choose([shell, dotenv], MODEL_NAMES)
    chosen.require_addresses()
    return ModelSettings(**model_fields(chosen, shell))


def model_fields(chosen: Chosen, shell: Layer | None) -> dict[str, Any]:
    base_url = chosen.values.get("OPENAI_BASE_URL", OPENAI_URL).rstrip("/")
    is_the_shells = shell and shell.address("OPENAI_BASE_URL") == base_url
    return {
        "api_key": chosen.values.get("OPENAI_API_KEY"),
        "base_url": base_url,
        "model": chosen.values.get("OPENAI_MODEL", DEFAULT_MODEL),
        "base_model": chosen.values.get("COURSE_BASE_MODEL"),
        "timeout": float(chosen.values.get("COURSE_TIMEOUT", DEFAULT_TIMEOUT)),
        "origins": chosen.origins,
        "warnings": tuple(chosen.warnings),
        "withheld_headers": () if is_the_shells else _headers_from_shell(),
    }


def _headers_from_shell() -> tuple[str, ...]:
    own = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    return (
        *(header for name, header in own.items() if name in os.environ),
        *(line.partition(":")[0].strip() for line in custom if ":" in line),
    )
