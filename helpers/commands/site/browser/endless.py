"""Cap what one cell shows. Each piece of output is a message, and a flood freezes the page."""

import sys
import time
from collections.abc import Callable
from itertools import groupby
from typing import Any

MOST_PIECES, MOST_CHARACTERS = 4_000, 200_000  # print() writes a line in two pieces
MOST_DISPLAYS = 1_000
# The page draws all of a cell's text again for each message, so later pieces go in batches.
SENT_SINGLY, SECONDS_A_BATCH = 100, 0.5
NOTICE = "\n[The rest of this output is too long to show. If the cell never ends, press Stop ■.]\n"

Write = Callable[[str], object]


class OutputCap:
    """Printing and displays are counted apart, so that a verdict still follows a flood of text."""

    def __init__(self, shell: Any) -> None:
        self._tell: Write = sys.stderr.write
        self._held: list[tuple[Write, str]] = []
        self.reset()
        streams: list[Any] = [sys.stdout, sys.stderr]
        for stream in streams:
            stream.write = self._capped_printing(stream.write)
        displays, results = shell.display_pub, shell.displayhook
        displays.publish = self._capped(displays.publish)
        displays.clear_output = self._capped(displays.clear_output)
        results.start_displayhook = self._after_the_text(results.start_displayhook)

    def reset(self) -> None:
        """Call this between cells."""
        self._send()
        self._pieces = self._characters = self._displays = 0
        self._has_told = False

    def _capped_printing(self, write: Write) -> Callable[[str], int]:
        def capped(text: str) -> int:
            room = MOST_CHARACTERS - self._characters if self._pieces < MOST_PIECES else 0
            if shown := text[:room]:
                self._pieces += 1
                self._characters += len(shown)
                self._held.append((write, shown))
                if self._pieces <= SENT_SINGLY or time.monotonic() > self._next_batch:
                    self._send()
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

        return self._after_the_text(capped)

    def _after_the_text(self, show: Callable[..., None]) -> Callable[..., None]:
        def in_order(*arguments: Any, **options: Any) -> None:
            self._send()
            show(*arguments, **options)

        return in_order

    def _send(self) -> None:
        held, self._held = self._held, []
        for write, pieces in groupby(held, key=lambda piece: piece[0]):
            write("".join(text for _, text in pieces))
        self._next_batch = time.monotonic() + SECONDS_A_BATCH

    def _tell_once(self) -> None:
        if not self._has_told:
            self._has_told = True
            self._send()
            self._tell(NOTICE)
