"""The texts at the head of a GGUF file, such as the model's architecture and its chat template."""

import os
import struct
from pathlib import Path
from typing import BinaryIO

from toolcalling import CourseError

_STRING, _ARRAY = 8, 9
_NUMBER_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


def read_texts(path: Path) -> dict[str, str]:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise CourseError(
                    f"{path} is not a GGUF file. docs/recording-model.md says how to make one."
                )
            return _Header(file).texts()
    except OSError as error:
        raise CourseError(f"{path} cannot be read ({error.strerror}).") from None
    except (struct.error, KeyError, ValueError):
        raise CourseError(f"{path} is damaged or cut short. Delete it, and get it again.") from None


class _Header:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size

    def texts(self) -> dict[str, str]:
        _version, _tensors, entries = self._numbers("<IQQ")
        texts = {}
        for _ in range(entries):
            name, (kind,) = self._text(), self._numbers("<I")
            if kind == _STRING:
                texts[name] = self._text()
            else:
                self._skip(*self._numbers("<IQ") if kind == _ARRAY else (kind, 1))
        return texts

    def _skip(self, kind: int, count: int) -> None:
        if kind != _STRING:
            self._bytes(_NUMBER_SIZES[kind] * count)
            return
        for _ in range(count):
            self._bytes(*self._numbers("<Q"))

    def _text(self) -> str:
        return self._bytes(*self._numbers("<Q")).decode()

    def _numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._file.read(struct.calcsize(layout)))

    def _bytes(self, count: int) -> bytes:
        if count > self._size or len(found := self._file.read(count)) < count:
            raise ValueError("a value runs past the end of the file")
        return found
