"""A file of exchanges: a lesson's recording, or a test's."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from toolcalling.files import read_json, write_whole
from toolcalling.replay.exchanges import Exchange
from toolcalling.secrets import hide
from toolcalling.text import readable_json


class Tape(BaseModel):
    format: Literal[1]
    model: str | None = None  # the one that a test asks for
    ignored: list[str] = []  # text that a test leaves out when requests are compared
    exchanges: list[Exchange]

    @classmethod
    def load(cls, path: Path) -> "Tape":
        """What has not been recorded yet is empty."""
        return read_json(path, TypeAdapter(cls)) if path.exists() else cls(format=1, exchanges=[])

    def save(self, path: Path, *secrets: str | None) -> None:
        text = readable_json(self.model_dump(exclude_defaults=True), width=120)
        write_whole(path, hide(text, *secrets) + "\n")
