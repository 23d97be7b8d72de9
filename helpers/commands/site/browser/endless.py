"""Cap what one cell shows. Each piece of output is a message, and a flood freezes the page."""

import sys
from collections.abc import Callable
from typing import Any

MOST_PIECES, MOST_CHARACTERS = 2_000, 200_000  # print() writes a line in two pieces
MOST_DISPLAYS = 1_000
NOTICE = "\n[The rest of this output is too long to show. If the cell never ends, press Stop ■.]\n"


class OutputCap:
    """Printing and displays are counted apart, so that a verdict still follows a flood of text."""

    def __init__(self, shell: Any) -> None:
        self._tell = sys.stderr.write
        self.reset()
        for stream in (sys.stdout, sys.stderr):
            stream.write = self._capped_printing(stream.write)  # type: ignore[method-assign,assignment]
        for name in ("publish", "clear_output"):
            setattr(shell.display_pub, name, self._capped(getattr(shell.display_pub, name)))

    def reset(self) -> None:
        self._pieces = self._characters = self._displays = 0
        self._has_told = False

    def _capped_printing(self, write: Callable[[str], object]) -> Callable[[str], int]:
        def capped(text: str) -> int:
            room = MOST_CHARACTERS - self._characters if self._pieces < MOST_PIECES else 0
            if shown := text[:room]:
                self._pieces += 1
                self._characters += len(shown)
                write(shown)
            if len(text) > room:
                self._tell_once()
            return len(text)

        return capped

    def _capped(self, display: Callable[..., None]) -> Callable[..., None]:
        def capped(*arguments: Any, **options: Any) -> None:
            self._displays += 1
            if self._displays <= MOST_DISPLAYS:
                display(*arguments, **options)
            else:
                self._tell_once()

        return capped

    def _tell_once(self) -> None:
        if not self._has_told:
            self._has_told = True
            self._tell(NOTICE)
