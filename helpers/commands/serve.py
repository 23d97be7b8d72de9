"""`course serve`: lesson 15's service, on this machine only."""

import socket
import sqlite3
from functools import partial
from pathlib import Path

from helpers.lesson import describe, open_lesson
from helpers.settings import load_settings
from helpers.shop.server import serve
from helpers.shop.service import create_app
from toolcalling import CourseError

RECORDING = "15_ship_it"
HOST = "127.0.0.1"


def run(port: int, database: Path) -> int:
    settings = load_settings()
    lesson = open_lesson(RECORDING, settings, lambda note: None)
    offers = None if lesson.live else partial(lesson.questions, stream=True)
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise CourseError(f"Cannot use port {port}: {error}. Choose another with --port.") from None
    with listener:
        try:
            app = create_app(lesson.async_client, lesson.model, database, offers, lesson.api)
        except (sqlite3.Error, OSError) as error:
            raise CourseError(
                f"Cannot use {database}: {error}. Choose another --database."
            ) from None
        title, lines = describe(lesson, settings)
        print(title, *lines, f"Conversations and orders are kept in {database}.", sep="\n")
        print(f"Open http://{HOST}:{listener.getsockname()[1]}/ . Ctrl-C stops it.", flush=True)
        serve(app, listener, log_level="warning")
    return 0
