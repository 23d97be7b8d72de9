"""`mcp` imports `cryptography`, which publishes no wheel for the browser.

A server sets up a cipher whether or not it will use one, and the lessons' servers never do.
This lets it be set up, and refuses to do anything with it.
"""

import secrets
import sys
from types import ModuleType
from typing import NoReturn


class Unavailable:
    def __init__(self, *arguments: object, **options: object) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        raise NotImplementedError("Encryption needs `cryptography`, which the browser lacks.")


class HKDF(Unavailable):
    def derive(self, secret: bytes) -> bytes:
        return secrets.token_bytes(32)  # a key for a cipher that will refuse to use it


CONTENTS: dict[str, dict[str, type]] = {
    "exceptions": {"InvalidTag": type("InvalidTag", (Exception,), {})},
    "hazmat.primitives.ciphers.aead": {"AESGCM": Unavailable},
    "hazmat.primitives.hashes": {"SHA256": Unavailable},
    "hazmat.primitives.kdf.hkdf": {"HKDF": HKDF},
}


def stand_in() -> None:
    for name, contents in CONTENTS.items():
        module = sys.modules[f"cryptography.{name}"] = ModuleType(f"cryptography.{name}")
        vars(module).update(contents)
