"""Keep keys out of what is saved or published, whichever mode the course is in."""

import html
import io
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dotenv import dotenv_values

from toolcalling.text import each_text, is_secret

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@]*:([^/]+)@")
# A site may be built where there is no .env. A lesson's made-up keys are shorter than this.
_LIKE_A_REAL_KEY = r"\bsk-[A-Za-z0-9_-]{32,}"
# What a highlighter or a narrow column may put inside a key: a colour, a tag or a line end.
_BETWEEN = r"(?:\x1b\[[\d;]*m|</?\w[^<>]*>|\r?\n)*"


class Keys:
    """Those in the shell and those in the course's `.env`, whichever of them is in use."""

    def __init__(self, root: Path) -> None:
        settings = [*os.environ.items(), *_in_dotenv(root / ".env").items()]
        found = {value.strip() for name, value in settings if value and _SECRET_NAME.search(name)}
        found.update(*(_PASSWORD_IN_ADDRESS.findall(value or "") for _, value in settings))
        longest_first = sorted(filter(is_secret, found), key=len, reverse=True)
        spelled = [_BETWEEN.join(map(_spellings, key)) for key in longest_first]
        self._pattern = re.compile("|".join([*spelled, _LIKE_A_REAL_KEY]))

    def hide(self, value: Any) -> Any:
        """A copy of some text, a file's bytes or a part of a notebook, with no key in it."""
        if isinstance(value, bytes):
            text = value.decode(errors="surrogateescape")
            return self.hide(text).encode(errors="surrogateescape")
        return each_text(value, lambda text: self._pattern.sub("[hidden]", text))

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
