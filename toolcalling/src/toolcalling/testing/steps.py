"""What a script is made of. Each step says what the model does with one request."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from pydantic import BaseModel


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str
    id: str = ""  # given when it is sent, so that one step can be played many times


@dataclass(frozen=True)
class Reasoning:
    summary: str


@dataclass(frozen=True)
class Commentary:
    text: str


@dataclass(frozen=True)
class Speech:
    """All that the model says in one reply, in no API's shape yet."""

    text: str | None = None
    calls: tuple[ScriptedCall, ...] = ()
    refusal: str | None = None
    is_cut_off: bool = False
    lead_in: tuple[Reasoning | Commentary, ...] = ()  # comes before the text and the calls


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    code: str | None = None


Part: TypeAlias = str | BaseModel | ScriptedCall | Reasoning | Commentary
Said: TypeAlias = Part | Sequence[Part] | Speech
Step: TypeAlias = Said | HttpError | Callable[[dict[str, Any]], Said | HttpError]


def call(name: str, raw: str | None = None, /, **arguments: Any) -> ScriptedCall:
    """A call, as in `call("add", a=1)`. Broken arguments go as raw text: `call("add", "{")`."""
    if raw is None:
        return ScriptedCall(name, json.dumps(arguments, ensure_ascii=False))
    if arguments or not isinstance(raw, str):
        raise TypeError("Give a call's arguments as keywords, or else as one string of raw text.")
    return ScriptedCall(name, raw)


def reasoning(summary: str = "") -> Reasoning:
    """A reasoning item, as in `[reasoning("Look it up."), call("find")]`. Chat shows none."""
    return Reasoning(summary)


def commentary(text: str) -> Commentary:
    """A message whose `phase` says that it is not the answer. On Chat it is plain text."""
    return Commentary(text)


def cut_off(step: Said) -> Speech:
    """This reply, ending as one does when it reaches the token cap."""
    return replace(as_speech(step), is_cut_off=True)


def refusal(text: str) -> Speech:
    """A reply with no content, and these words as its refusal."""
    return Speech(refusal=text)


def http_error(
    status: int, message: str = "A scripted error.", code: str | None = None
) -> HttpError:
    """A failed request, for which the SDK raises its own error: 429 is a `RateLimitError`."""
    if not 400 <= status <= 599:
        raise ValueError(f"An HTTP error has a status from 400 to 599, not {status}.")
    return HttpError(status, message, code)


def pieces(text: str | None) -> list[str]:
    """Each about a token long, so that code which takes a fragment for the whole is caught."""
    return [text[start : start + 4] for start in range(0, len(text), 4)] if text else []


def as_speech(step: Said) -> Speech:
    if isinstance(step, Speech):
        return step
    given = step if isinstance(step, list | tuple) else [step]
    if not all(isinstance(part, Part) for part in given):
        raise TypeError(
            "A step is a text, a pydantic object, call(...), reasoning(...), commentary(...) "
            f"or a list of those, not {step!r}."
        )
    parts = [_as_json(part) if isinstance(part, BaseModel) else part for part in given]
    texts = [part for part in parts if isinstance(part, str)]
    calls = tuple(part for part in parts if isinstance(part, ScriptedCall))
    lead_in = tuple(part for part in parts if isinstance(part, Reasoning | Commentary))
    return Speech("".join(texts) if texts else None, calls, lead_in=lead_in)


def _as_json(answer: BaseModel) -> str:
    """With the keys that its schema asks a model for: aliases, and no computed fields."""
    return answer.model_dump_json(by_alias=True, round_trip=True)
