"""What counts as a secret, by its name or by its look, and how to take one out of text."""

import re
from typing import TypeGuard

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
