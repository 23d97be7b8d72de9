"""A model's chat template: read from its GGUF file, and changed as it was for the recordings.

As published, SmolLM3's thinks aloud, and drops earlier tool calls from the history.
Its wording about tools is left alone: with a paraphrase, the model often failed to call them.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

from helpers.commands.learner.model import download
from toolcalling import CourseError

_CALLS = r"""{{- content.lstrip("\n") -}}{%- for c in message.tool_calls or [] -%}
{{- ("\n" if content or not loop.first else "") + '<tool_call>\n{"name": "' + c.function.name
+ '", "arguments": ' + (c.function.arguments if c.function.arguments is string
else c.function.arguments | tojson) + "}\n</tool_call>" -}}{%- endfor -%}{{- "<|im_end|>\n" -}}"""
# Responses sends every text in parts. Newer builds of llama.cpp join them, and 9222 does not.
_TEXT = r'({0} if {0} is string else ({0} or []) | map(attribute="text") | join("\n"))'
CHANGES = {
    "system_message = messages[0].content": "system_message = "
    + _TEXT.format("messages[0].content"),
    'message.content if message.content is string else ""': _TEXT.format("message.content"),
    "{%- if enable_thinking -%}": "{%- if false -%}",
    "(tool | string)": "(tool.function | tojson)",
    r'{{- content.lstrip("\n") + "<|im_end|>\n" -}}': _CALLS,
    r'"user\n"  + content + ': r'"user\n<tool_response>\n" + content + "\n</tool_response>" + ',
}

_STRING, _ARRAY = 8, 9
_NUMBER_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


def template_for(texts: dict[str, str], file: Path) -> str | None:
    """The template to serve this model with, or None for the one that its file holds."""
    if texts.get("general.architecture") != "smollm3":
        return None
    # An older GGUF holds an older template, which these changes may not fit.
    template = _changed(texts.get("tokenizer.chat_template", "")) or _changed(
        download.fetch("HuggingFaceTB/SmolLM3-3B", "chat_template.jinja").read_text(
            "utf-8", "replace"
        )
    )
    if not template:
        raise CourseError(
            "The course has to change SmolLM3's chat template, and knows neither the one in "
            f"{file.name} nor the published one. docs/authors/architecture.md lists the changes."
        )
    return template


def _changed(template: str) -> str | None:
    for old, new in CHANGES.items():
        if old not in template:
            return None
        template = template.replace(old, new)
    return template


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
