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
    cache_write: int | None = 0  # the part of the input that the server stored, at a higher price
    reasoning: int | None = 0  # the part of the output that the model spent on thinking

    @classmethod
    def read(cls, counts: dict[str, Any]) -> "Usage":
        """From either API: Chat Completions says prompt and completion for input and output."""
        names = ("input", "output") if "input_tokens" in counts else ("prompt", "completion")
        sent, written = (_count(counts, f"{name}_tokens") for name in names)
        of_input, of_output = (counts.get(f"{name}_tokens_details") for name in names)
        total = _count(counts, "total_tokens") or _sum(sent, written)
        if not (sent or written or total):  # some servers say 0 for "I did not count"
            return cls(None, None, None, None, None, None)
        return cls(
            sent,
            written,
            _count(of_input, "cached_tokens"),
            total,
            _count(of_input, "cache_write_tokens"),
            _count(of_output, "reasoning_tokens"),
        )

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(_sum, vars(self).values(), vars(other).values()))


def _count(counts: Any, name: str) -> int | None:
    given = counts.get(name) if isinstance(counts, dict) else None
    if given is None or type(given) is int:
        return given
    found = _WHOLE_NUMBER.fullmatch(str(given))
    return int(found[1]) if found else None


def _sum(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b
