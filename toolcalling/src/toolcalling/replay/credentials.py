"""Keep passwords and tokens out of a recording of a lesson's own web requests."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote_plus

import httpx2

from toolcalling.secrets import HIDDEN, is_secret, is_secret_name
from toolcalling.text import each_text
from toolcalling.wire.bodies import parsed

_FORM_FIELD = re.compile(r"(?<![^&])([^&=\s]+)=([^&]*)")
_OPAQUE = re.compile(r"[\w.~+/=-]{16,}")


def masked(body: Any) -> Any:
    """JSON or a form, without the value of any field that is named like a credential."""
    if isinstance(body, dict):
        return {k: HIDDEN if _is_one(k, v) else masked(v) for k, v in body.items()}
    if isinstance(body, str):
        return _FORM_FIELD.sub(lambda m: f"{m[1]}={HIDDEN}" if _is_one(m[1], m[2]) else m[0], body)
    return list(map(masked, body)) if isinstance(body, list) else body


def sent_in(request: httpx2.Request) -> list[str]:
    headers = {k: v.split(" ")[-1] for k, v in request.headers.items() if k != "cookie"}
    named = _fields([headers, parsed(request.content)])
    parameters = request.url.params.multi_items()
    return [
        *(value for name, value in named if _is_one(name, value)),
        # A `key` may be a word such as "colour", which the answer is free to use too.
        *(v for k, v in parameters if _is_one(k, v) or (is_secret_name(k) and is_secret(v))),
    ]


def unstored(request: httpx2.Request) -> dict[str, Any]:
    """Each part of a request that a recording leaves out, by what a person would call it."""
    parameters = request.url.params
    hidden = [pair for pair in _fields(parsed(request.content)) if _is_one(*pair)]
    return {
        "a password or a token": hidden,
        "their host": request.url.netloc,
        **{f"the parameter {k}": parameters.get_list(k) for k in parameters if is_secret_name(k)},
        **{f"the header {name}": value for name, value in request.headers.items()},
    }


def given_in(answer: Any, asked: Any) -> list[str]:
    """A login's answer may call its token anything, so there every opaque string is one."""
    is_login = any(_is_one(name, value) for name, value in _fields(asked))
    return [
        value
        for name, value in _fields(answer)
        if _is_one(name, value) or (is_login and _OPAQUE.fullmatch(value.strip()))
    ]


def without(value: Any, secrets: list[str]) -> Any:
    # A very short one would take pieces out of other words.
    found = sorted((re.escape(one) for one in secrets if len(one) > 5), key=len, reverse=True)
    return each_text(value, partial(re.sub, "|".join(found), HIDDEN)) if found else value


def _is_one(name: str, value: Any) -> bool:
    is_plain = isinstance(value, str | int) and not isinstance(value, bool)
    return is_plain and value != "" and is_secret_name(name, in_a_body=True)


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield name, str(value)
        yield from ((k, unquote_plus(v)) for k, v in _FORM_FIELD.findall(str(value)))
