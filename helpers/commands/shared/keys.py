"""Keep keys out of what is saved or published, whichever mode the course is in."""

import html
import io
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dotenv import dotenv_values

from toolcalling.secrets import HIDDEN, WHOLE_KEY, is_secret, is_secret_name
from toolcalling.text import each_text

_PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@]*:([^/]+)@")
# What a highlighter or a narrow column may put inside a key: a colour, a tag or a line end.
_BETWEEN = r"(?:\x1b\[[\d;]*m|</?\w[^<>]*>|\r?\n)*"


class Keys:
    """The keys in the shell and in the course's `.env`, whichever of them is in use."""

    def __init__(self, root: Path) -> None:
        shell = [(k, v) for k, v in os.environ.items() if k != "PWD"]  # there, it is a folder
        settings = [*shell, *_in_dotenv(root / ".env").items()]
        found = {value.strip() for name, value in settings if value and is_secret_name(name)}
        found.update(*(_PASSWORD_IN_ADDRESS.findall(value or "") for _, value in settings))
        longest_first = sorted(filter(is_secret, found), key=len, reverse=True)
        spelled = [_BETWEEN.join(map(_spellings, key)) for key in longest_first]
        # A site may be built where there is no .env, so a key is known by its look too.
        self._pattern = re.compile("|".join([*spelled, WHOLE_KEY]))

    def hide(self, value: Any) -> Any:
        """A copy of some text, a file's bytes or a part of a notebook, with no key in it."""
        if isinstance(value, bytes):
            text = value.decode(errors="surrogateescape")
            return self.hide(text).encode(errors="surrogateescape")
        return each_text(value, lambda text: self._pattern.sub(HIDDEN, text))

    def hide_in_outputs(self, notebook: Any) -> None:
        for cell in notebook.cells:
            if cell.get("outputs"):
                cell.outputs = self.hide(_joined(cell.outputs))


def _in_dotenv(path: Path) -> dict[str, str | None]:
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    return dotenv_values(stream=io.StringIO(text))


def _spellings(character: str) -> str:
    forms = {character, html.escape(character), quote(character, safe="")}
    return re.escape(character) if len(forms) == 1 else f"(?:{'|'.join(map(re.escape, forms))})"


def _joined(outputs: list[Any]) -> list[Any]:
    """Printed text arrives in pieces, and a key may lie across two of them."""
    joined: list[Any] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined
