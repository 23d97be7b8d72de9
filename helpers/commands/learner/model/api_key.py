"""The key that the model's server asks for."""

import secrets

from helpers.commands.shared.on_demand import user_cache


def new_key() -> str:
    return secrets.token_hex(12)


def kept_key() -> str:
    """The same at every start, so that the lines in .env go on working."""
    path = user_cache() / "model-key"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    if not (key := path.read_text().strip()):
        path.write_text(key := new_key())
    return key
