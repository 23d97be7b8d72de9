"""`course serve`: the finished shop of lesson 15, on this machine only."""

import sqlite3
from functools import partial
from pathlib import Path

from helpers.commands.shared.address import Address
from helpers.lesson import open_lesson
from helpers.shop.server import serve
from helpers.shop.service import create_app
from toolcalling import CourseError

RECORDING = "15_ship_it"  # its last Try this holds the conversations that the page offers


def run(port: int, database: Path) -> int:
    lesson = open_lesson(RECORDING, lambda note: None)
    offers = None if lesson.live else partial(lesson.questions, stream=True)
    with Address("127.0.0.1", port).listen() as listener:
        try:
            app = create_app(lesson.async_client, lesson.model, database, offers)
        except (sqlite3.Error, OSError) as error:
            raise CourseError(
                f"Cannot use {database}: {error}. Choose another --database."
            ) from None
        title, lines = lesson.banner
        print(title, *lines, f"Conversations and orders are kept in {database}.", sep="\n")
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/ . Ctrl-C stops it.", flush=True)
        serve(app, listener, log_level="warning")
    return 0
