"""Token counts. One that the server did not give is None, and so is any sum that it is part of."""

import re
from dataclasses import dataclass
from typing import Any

_WHOLE_NUMBER = re.compile(r"([0-9]+)(\.0)?")


@dataclass(frozen=True)
class Usage:
    input: int | None = 0
    output: int | None = 0
    cached: int | None = 0  # the part of the input that the server had read before
    total: int | None = 0

    @classmethod
    def read(cls, counts: dict[str, Any]) -> "Usage":
        sent, written = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
        cached = _count(counts.get("prompt_tokens_details"), "cached_tokens")
        total = _count(counts, "total_tokens") or _sum(sent, written)
        if not (sent or written or total):  # some servers say 0 for "I did not count"
            return cls(None, None, None, None)
        return cls(sent, written, cached, total)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(_sum, vars(self).values(), vars(other).values()))


def _count(counts: Any, name: str) -> int | None:
    given = counts.get(name) if isinstance(counts, dict) else None
    found = _WHOLE_NUMBER.fullmatch(str(given))
    return int(found[1]) if found else None


def _sum(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b
