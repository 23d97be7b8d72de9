"""Which model to ask and where, from the environment and then `.env`. An empty value is unset.

A key goes only to the address beside it. With none beside it, it is the public service's.
"""

import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream

from toolcalling.errors import CourseError
from toolcalling.files import read_text
from toolcalling.secrets import KEY_PREFIX

Names = Mapping[str, str | None]  # each setting's name; for a key, with that of its address

OPENAI_URL = "https://api.openai.com/v1"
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
_REASONING_MODELS = re.compile(
    r"gpt-5\.[1-9](?!.*(pro|codex|chat))|gpt-6-(luna|sol)|^qwen3(\.\d)?(:|$)"
)

_VARIABLE = re.compile(r"\$\{([^}:]*)(:-[^}]+)?(?::-)?\}")

_DEFAULT_ADDRESS = {"OPENAI_BASE_URL": OPENAI_URL}
_VS_CODE = "VSCODE_CWD"  # set for its kernels and its test runner, and not in its terminals
_NOT_READ = "is not a setting that is read. Write it as"
# What other programs call the server's address.
_AN_ADDRESS = re.compile(
    r"(OPEN_?AI|OLLAMA|LLM|AZURE).*(BASE|URL|HOST|ENDPOINT)|^(API_)?(BASE|URL|BASE_?URL|ENDPOINT)$"
)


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
        return {"reasoning_effort": "none"} if _REASONING_MODELS.search(self._behind(model)) else {}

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


@dataclass(frozen=True)
class Line:
    number: int
    name: str  # in capitals
    value: str = field(repr=False)
    lacks: str | None = None  # an unset variable, which left `value` empty


def read_dotenv(path: Path, names: Collection[str], lent: Collection[str]) -> Iterator[Line]:
    """Each line that gives a value. `names` are the settings that matter to the caller.

    `${NAME}` is taken from a line above, or else from the environment if it is among `lent`.
    """
    above: dict[str, str] = {}
    source = ""
    # `dotenv_values` alone would drop a broken line, and let an empty line undo a full one.
    # An address lost in either way would send its key to the default server.
    for line in parse_stream(io.StringIO(_text(path))):
        number = line.original.line + re.split(r"\S", line.original.string)[0].count("\n")
        if problem := _problem_in_line(line, names):
            # The line itself may hold a key, so it is not quoted.
            raise CourseError(f"Line {number} of .env {problem}")
        if not line.key or not (value := (line.value or "").strip()):
            continue
        if lacks := _lacking(value, above, lent):
            yield Line(number, line.key.upper(), "", lacks)
            continue
        source += line.original.string
        if "${" in value:
            value = (dotenv_values(stream=io.StringIO(source))[line.key] or "").strip()
        above[line.key] = value
        yield Line(number, line.key.upper(), value)


def _text(path: Path) -> str:
    try:
        return read_text(path, ".env") if path.is_file() else ""
    except OSError as error:
        raise CourseError(f".env cannot be read ({error.strerror}).") from None


def _problem_in_line(line: Binding, names: Collection[str]) -> str | None:
    value = line.original.string.partition("=")[2] if line.error else line.value or ""
    hides_a_setting = re.search(rf"({'|'.join(names)})\s*=", value, re.IGNORECASE)
    runs_on = (line.key or "").upper() in names and re.search(r"[\s;,]\w+=", value)
    if hides_a_setting or runs_on:
        return "holds two settings. Give each its own line, and close any quote."
    if line.error or (line.key and line.value is None):
        return "is not NAME=value. Look for a missing = or an unclosed quote."
    return None


def _lacking(value: str, above: Collection[str], lent: Collection[str]) -> str | None:
    for name, default in _VARIABLE.findall(value):
        if name in os.environ:
            is_known = name in lent and bool(os.environ[name].strip())
        else:
            is_known = bool(default)
        if not is_known and name not in above:
            return str(name)
    return None


@dataclass
class Layer:
    name: str
    values: dict[str, str] = field(default_factory=dict, repr=False)
    # What is wrong with each line that was meant for a setting, and that setting.
    misread: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def address(self, name: str) -> str:
        return self.values.get(name, _DEFAULT_ADDRESS.get(name, "")).rstrip("/")


@dataclass
class Chosen:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    origins: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    lost_address: str | None = None  # why a line that was meant for an address gives none

    def require_addresses(self) -> None:
        if self.lost_address:
            raise CourseError(self.lost_address)


def choose(places: list[Layer], names: Names) -> Chosen:
    """The settings of these places, of which the first wins."""
    chosen = Chosen(warnings=[warning for place in places for warning in place.warnings])
    for name, address in names.items():
        if place := _winner(name, address, places, chosen.warnings):
            chosen.values[name], chosen.origins[name] = place.values[name], place.name
            if problem := _problem(name, place.values[name]):
                raise CourseError(f"{name} in {place.name} {problem}")
    for warning, meant in (line for place in places for line in place.misread.items()):
        if meant not in chosen.values:
            chosen.warnings.append(warning)
            if meant in names.values():
                service = "OpenAI" if meant == "OPENAI_BASE_URL" else "the public service"
                chosen.lost_address = (
                    f"{warning} Nothing was sent: it would have gone to {service}."
                )
    return chosen


def _winner(
    name: str, address: str | None, places: list[Layer], warnings: list[str]
) -> Layer | None:
    """The place that gives this setting. A key counts only beside the address that is in use."""
    offers = [place for place in places if name in place.values]
    if address:
        in_use = next((place for place in places if address in place.values), places[0])
        beside = [place for place in offers if place.address(address) == in_use.address(address)]
        if offers and not beside:
            warnings.append(
                f"{name} in {offers[0].name} is not sent, because {address} comes from "
                f"{in_use.name}. If that server needs a key, set both in the same place."
            )
        offers = beside
    if len({place.values[name] for place in offers}) > 1:
        warnings.append(
            f"{name} differs between the environment and .env, and the environment wins. "
            "To use .env, restart the kernel: some editors copy .env into it when it starts. "
            "If this is still said, unset it in your shell and start again."
        )
    return offers[0] if offers else None


def from_shell_and_dotenv(folder: Path, names: Names) -> tuple[Layer, Layer]:
    shell, dotenv = from_shell(names), from_dotenv(folder, names)
    if _VS_CODE in os.environ:
        _drop_copies(shell, dotenv, names)  # even with no .env, which may have been deleted since
        if shell.values:
            shell.warnings.append(
                f"The environment sets {', '.join(shell.values)}. If you took a line out of .env, "
                "restart the kernel: VS Code copies that file when the kernel starts."
            )
    return shell, dotenv


def _drop_copies(shell: Layer, dotenv: Layer, names: Names) -> None:
    """VS Code lays `.env` over the shell's variables, and that copy misses any later edit.

    So a key and an address that are both in the environment may never have been side by side.
    """
    for name, address in names.items():
        if name not in shell.values:
            continue
        if name in dotenv.values:
            if shell.values[name] != dotenv.values[name]:
                shell.warnings.append(f"{name} differs in the environment. In VS Code, .env wins.")
        elif address and shell.address(address) != _DEFAULT_ADDRESS.get(address, ""):
            shell.warnings.append(
                f"{name} in the environment is not sent, because VS Code mixes .env into the "
                f"environment. If that server needs a key, put it and {address} in .env."
            )
            del shell.values[name]
    shell.values = {name: text for name, text in shell.values.items() if name not in dotenv.values}


def from_shell(names: Names) -> Layer:
    values = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    shell = Layer("the environment", values)
    if os.environ.get("OPENAI_API_BASE"):
        warning = f"OPENAI_API_BASE in the environment {_NOT_READ} OPENAI_BASE_URL=…"
        shell.misread[warning] = "OPENAI_BASE_URL"
    return shell


def from_dotenv(folder: Path, names: Names, borrows: bool = True) -> Layer:
    # A key in the shell has its own address, so `.env` may not borrow it for another.
    lent = [name for name in os.environ if borrows and not names.get(name)]
    found = Layer(".env")
    if (folder / ".env.txt").is_file() and not (folder / ".env").is_file():
        found.warnings.append("There is a .env.txt, which is not read. Rename it to .env.")
    for line in read_dotenv(folder / ".env", names, lent):
        place = f"Line {line.number} of .env{_quoted(line.name)}"
        if line.name not in names:
            if meant := _meant_by(line.name, names):
                found.misread[f"{place} {_NOT_READ} {meant}=…"] = meant
        elif line.lacks:
            why = "that .env may not take from the shell"
            why = why if os.environ.get(line.lacks) else "that is not set"
            found.misread[f"{place} uses a variable{_quoted(line.lacks)} {why}."] = line.name
        else:
            if found.values.get(line.name, line.value) != line.value:
                found.warnings.append(f"{line.name} is set twice in .env, and the last one wins.")
            found.values[line.name] = line.value
    return found


def _quoted(name: str) -> str:
    """Only a name that is plainly one is quoted: keys get pasted in odd places."""
    return f" ({name})" if re.fullmatch(r"[A-Z_$:]{1,32}", name) else ""


def _meant_by(name: str, names: Names) -> str | None:
    if _AN_ADDRESS.search(name):
        return "OPENAI_BASE_URL"
    return next(iter(get_close_matches(name, list(names), n=1, cutoff=0.8)), None)


def _problem(name: str, value: str) -> str | None:
    """What is wrong with a value. It is never quoted: keys get pasted on the wrong line."""
    if re.search("[“”‘’]", value):
        return "has curly quotes. Remove them, and edit with a plain-text editor."
    if re.fullmatch(r"\$[A-Z_][A-Z_\d]*|\$[({].*|%\w+%", value):
        return "was not expanded. A variable is read only as ${NAME}, in .env."
    if name.endswith("_KEY") and not re.fullmatch(r"[!#-&(-~]+", value):
        return "holds a space, a quote or an invisible character. Paste the key again."
    if name.endswith("_URL") and not _is_address(value):
        return "must be an address with no ? or #, such as http://localhost:11434/v1."
    if name == "OPENAI_BASE_URL" and value.rstrip("/").endswith("/chat/completions"):
        return "must stop before /chat/completions."
    if name.endswith("_MODEL") and value.startswith(KEY_PREFIX):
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
