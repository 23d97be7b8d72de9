"""One SQLite file holds the index, the orders and the people. Several processes may share it."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .action import create_orders
from .passages import Passage
from .search import build_index

PEOPLE = """
    CREATE TABLE IF NOT EXISTS people (
        name TEXT, is_staff INTEGER, token_hash TEXT UNIQUE,
        saved TEXT, shown TEXT DEFAULT '[]', version INTEGER DEFAULT 0,
        PRIMARY KEY (name, is_staff)
    )
"""


@dataclass
class Person:
    name: str
    is_staff: bool
    saved: str | None  # the conversation as the model has it, from `Assistant.save`
    shown: list[dict[str, Any]]  # the conversation as the customer has seen it
    version: int  # goes up with each change to the conversation


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)  # it holds what customers said
    with closing(sqlite3.connect(path, timeout=30)) as db:
        yield db


def set_up(db: sqlite3.Connection, passages: Iterable[Passage]) -> int:
    """Make any table that is missing, and index these passages. Returns how many there are."""
    db.execute("PRAGMA journal_mode = WAL")  # so that readers do not wait for a writer
    db.execute(PEOPLE)
    create_orders(db)
    return build_index(db, passages)


def invite(db: sqlite3.Connection, name: str, is_staff: bool = False) -> str:
    """A new token for this person. Their old one stops working."""
    token = secrets.token_urlsafe(32)
    with db:
        db.execute(PEOPLE)
        db.execute(
            "INSERT INTO people (name, is_staff, token_hash) VALUES (?, ?, ?) "
            "ON CONFLICT (name, is_staff) DO UPDATE SET token_hash = excluded.token_hash",
            [name, is_staff, _hashed(token)],
        )
    return token


def holder_of(db: sqlite3.Connection, token: str) -> Person | None:
    find = "SELECT name, is_staff, saved, shown, version FROM people WHERE token_hash = ?"
    for name, is_staff, saved, shown, version in db.execute(find, [_hashed(token)]).fetchall():
        return Person(name, bool(is_staff), saved, json.loads(shown), version)
    return None


def store_conversation(db: sqlite3.Connection, person: Person) -> bool:
    """False, with nothing stored, if another request changed it after `person` was read."""
    with db:
        changed = db.execute(
            "UPDATE people SET saved = ?, shown = ?, version = version + 1 "
            "WHERE (name, is_staff, version) = (?, ?, ?)",
            [person.saved, json.dumps(person.shown), person.name, person.is_staff, person.version],
        )
    return changed.rowcount == 1


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
