"""What counts as a secret, by its name or by its look, and how to take one out of text or JSON."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeGuard
from urllib.parse import unquote_plus

from toolcalling.text import each_text

HIDDEN = "[hidden]"
KEY_PREFIX = "sk-"
# A whole key of OpenAI's. A lesson's made-up keys are shorter than this.
WHOLE_KEY = rf"\b{KEY_PREFIX}[A-Za-z0-9_-]{{32,}}"

_NAME = re.compile(
    r".*(token|secret|pass(word|wd|phrase|code)|credentials?|jwt|signature)"
    r"|.*(api|access|private|secret|subscription)[-_]?key|(.+[-_])?(pass|pwd?|pin|otp|sig)"
    r"|appid|auth(orization)?|session([-_]?(id|key))?|cookie"
)
_PLACE_IN_A_LIST = re.compile(
    r"((next|prev|previous|start|page|pagination|continuation)[-_]?)+token"
)
# What an error may quote: a part of a key, an account, a header, or a key with stars in it.
_QUOTED = re.compile(
    rf"\b{KEY_PREFIX}[\w*-]{{8,}}|\borg-\w{{8,}}|(?<=Bearer )[\w.~+/=-]{{8,}}"
    r"|\b[\w-]{1,20}\*{3,}[\w-]*"
)
_PARAMETER = re.compile(r"""(?<=[?&])([\w-]+)=[^&\s"'\\]+""")

_FORM_FIELD = re.compile(r"(?<![^&])([^&=\s]+)=([^&]*)")
_OPAQUE = re.compile(r"[\w.~+/=-]{16,}")


def is_secret_name(name: str, in_a_body: bool = False) -> bool:
    """In a setting or an address, any `key` may be a secret. In a body, it is usually an id."""
    name = name.lower()
    if _PLACE_IN_A_LIST.fullmatch(name):
        return False
    return bool(_NAME.fullmatch(name)) or (name.endswith("key") and not in_a_body)


def is_secret(key: str | None) -> TypeGuard[str]:
    """Local servers take a word such as "anything" for a key, and words turn up in replies."""
    return key is not None and (len(key) >= 16 or len(key) >= 8 and any(map(str.isdigit, key)))


def hide(text: str, *secrets: str | None) -> str:
    """Remove these exact secrets."""
    for secret in filter(is_secret, secrets):
        text = text.replace(secret, HIDDEN)
    return text


def redact(text: str, *secrets: str | None) -> str:
    """Remove these secrets from an error message, and anything else that looks like one."""
    text = _QUOTED.sub(HIDDEN, hide(text, *secrets))
    return _PARAMETER.sub(lambda m: f"{m[1]}={HIDDEN}" if is_secret_name(m[1]) else m[0], text)


def mask_credentials(body: Any) -> Any:
    """JSON or a form, without the value of any field that is named like a credential."""
    if isinstance(body, dict):
        return {k: HIDDEN if is_credential(k, v) else mask_credentials(v) for k, v in body.items()}
    if isinstance(body, str):
        return _FORM_FIELD.sub(
            lambda m: f"{m[1]}={HIDDEN}" if is_credential(m[1], m[2]) else m[0], body
        )
    return list(map(mask_credentials, body)) if isinstance(body, list) else body


def tokens_in_answer(answer: Any, asked: Any) -> list[str]:
    """A login's answer may call its token anything, so there every opaque string is one."""
    is_login = any(is_credential(name, value) for name, value in fields_in(asked))
    return [
        value
        for name, value in fields_in(answer)
        if is_credential(name, value) or (is_login and _OPAQUE.fullmatch(value.strip()))
    ]


def hide_in_json(value: Any, secrets: list[str]) -> Any:
    # A very short one would take pieces out of other words.
    found = sorted((re.escape(one) for one in secrets if len(one) > 5), key=len, reverse=True)
    return each_text(value, partial(re.sub, "|".join(found), HIDDEN)) if found else value


def is_credential(name: str, value: Any) -> bool:
    is_plain = isinstance(value, str | int) and not isinstance(value, bool)
    return is_plain and value != "" and is_secret_name(name, in_a_body=True)


def fields_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from fields_in(item, name)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield name, str(value)
        yield from ((k, unquote_plus(v)) for k, v in _FORM_FIELD.findall(str(value)))


def hide_in_bytes(content: bytes, *secrets: str | None) -> bytes:
    """Latin-1 gives every other byte back as it was, so audio comes through too."""
    return hide(content.decode("latin-1"), *secrets).encode("latin-1")
