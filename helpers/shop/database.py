"""What is stored: one SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from helpers import CourseError

Json = dict[str, Any]

FORMAT = 1
TABLES = f"""
    BEGIN;
    CREATE TABLE users (id INTEGER PRIMARY KEY, token_hash TEXT UNIQUE, conversation, ticket);
    CREATE TABLE orders (user, ticket, product, quantity, UNIQUE (user, ticket, product, quantity));
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Database:
    def __init__(self, path: str | Path) -> None:
        self.path = path
        with closing(sqlite3.connect(path)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(TABLES)
            if db.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                raise CourseError(f"{path} is not a shop's database of format {FORMAT}.")

    def run(self, statement: str, *values: object) -> list[Json]:
        """One statement, as one transaction. It is on disk by the time that this returns."""
        with closing(sqlite3.connect(self.path)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(statement, values)]
