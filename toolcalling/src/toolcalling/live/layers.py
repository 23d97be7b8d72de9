"""Where settings come from: the environment, and then `.env`. An empty value is unset.

A key goes only to the address beside it. With none beside it, it is the public service's.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import urlsplit

from toolcalling.errors import CourseError
from toolcalling.live.dotenv import read_dotenv
from toolcalling.secrets import KEY_PREFIX

Names = Mapping[str, str | None]  # each setting's name; for a key, with that of its address

OPENAI_URL = "https://api.openai.com/v1"

_DEFAULT_ADDRESS = {"OPENAI_BASE_URL": OPENAI_URL}
_VS_CODE = "VSCODE_CWD"  # set for its kernels and its test runner, and not in its terminals
_NOT_READ = "is not a setting that is read. Write it as"
# What other programs call the server's address.
_AN_ADDRESS = re.compile(
    r"(OPEN_?AI|OLLAMA|LLM|AZURE).*(BASE|URL|HOST|ENDPOINT)|^(API_)?(BASE|URL|BASE_?URL|ENDPOINT)$"
)


@dataclass
class Layer:
    name: str
    values: dict[str, str] = field(default_factory=dict, repr=False)
    # What is wrong with each line that was meant for a setting, and that setting.
    strays: dict[str, str] = field(default_factory=dict)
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
    for warning, meant in (stray for place in places for stray in place.strays.items()):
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
        shell.strays[warning] = "OPENAI_BASE_URL"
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
