"""What is stored: one SQLite file, which several processes may share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from helpers import CourseError

Json = dict[str, Any]

FORMAT = 1
TABLES = [
    "CREATE TABLE users (id INTEGER PRIMARY KEY, token_hash TEXT UNIQUE, conversation, ticket)",
    "CREATE TABLE orders"
    " (user, ticket, product, quantity, UNIQUE (user, ticket, product, quantity))",
    f"PRAGMA user_version = {FORMAT}",
]


class Busy(Exception):
    """This user is being answered, by this process or by another."""


class Database:
    def __init__(self, path: str | Path) -> None:
        if str(path) == ":memory:":
            raise CourseError("The shop's database has to be a file, such as shop.db.")
        self.path = Path(path).resolve()
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("BEGIN IMMEDIATE")  # another process may be starting too
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in TABLES:
                    db.execute(statement)
            columns = [row[1] for row in db.execute("PRAGMA table_info(users)")]
            if "ticket" not in columns or db.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                raise CourseError(f"{path} is not a shop's database of format {FORMAT}.")
            if "question" not in columns:  # optional in format 1
                db.execute("ALTER TABLE users ADD COLUMN question")
        self.path.chmod(0o600)  # it holds what customers said
        self.locks = self.path.with_name(f"{self.path.name}-locks")
        self.locks.mkdir(0o700, exist_ok=True)

    def run(self, statement: str, *values: object) -> list[Json]:
        """One statement, as one transaction. It is on disk by the time that this returns."""
        if not self.path.exists():  # SQLite would make an empty one
            raise CourseError(f"{self.path} is gone. Put it back, or restart for a new one.")
        with closing(sqlite3.connect(self.path)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(statement, values)]

    @contextmanager
    def lock(self, user: int) -> Iterator[None]:
        """SQLite's lock on an empty file for each user. It is freed even if the process dies."""
        if self.is_locked(user):
            raise Busy
        with closing(sqlite3.connect(self.locks / str(user), timeout=1)) as held:
            _or_busy(held, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            yield

    def is_locked(self, user: int) -> bool:
        with closing(sqlite3.connect(self.locks / str(user), timeout=0)) as reader:
            try:
                _or_busy(reader, "SELECT 1 FROM sqlite_master")
            except Busy:
                return True
        return False


def _or_busy(db: sqlite3.Connection, script: str) -> None:
    try:
        db.executescript(script)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise Busy from None
        raise
