"""For programs that trim a conversation once it no longer fits the model."""

import openai

from toolcalling.wire.errors import ServerError
from toolcalling.wire.workarounds import is_overflow


def is_too_long(error: BaseException) -> bool:
    """Whether the server refused a request for being more than the model's context holds."""
    if not isinstance(error, openai.APIStatusError):
        return False
    return is_overflow(ServerError.read(error.status_code, error.body))
