"""One SQLite file holds the people, the index and the action's tables. Processes may share it."""

import hashlib
import json
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolcalling import CourseError

from .action import ACTION
from .passages import Passage
from .search import build_index

FORMAT = 2
LINK_DAYS = 30
HOUR, DAY = 3600, 86400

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
    shown: list[dict[str, Any]]  # the conversation
    version: int  # goes up with each change to the conversation


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)  # it holds what customers said
    with closing(sqlite3.connect(path, timeout=120)) as db:
        if _format_of(db) != FORMAT:
            create_tables(db)
        yield db


def set_up(db: sqlite3.Connection, passages: Iterable[Passage]) -> int:
    """Make any table that is missing, and index these passages. Returns how many there are."""
    create_tables(db)
    return build_index(db, passages)


def create_tables(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL")  # so that readers do not wait for a writer
    with db:
        db.execute("BEGIN IMMEDIATE")
        if _format_of(db) > FORMAT:
            raise CourseError("A newer version of the desk wrote this database. Open it with that.")
        db.execute(PEOPLE)
        if _format_of(db) < FORMAT:
            _to_format_2(db)
        ACTION.create_tables(db)


def _format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _to_format_2(db: sqlite3.Connection) -> None:
    """Links get an end, and each turn a kind. `saved` is kept until its owner starts again."""
    db.execute("ALTER TABLE people ADD COLUMN expires REAL")
    db.execute("UPDATE people SET expires = ?", [time.time() + LINK_DAYS * DAY])
    db.execute("CREATE TABLE questions_asked (name TEXT, is_staff INTEGER, at REAL)")
    for row, shown in db.execute("SELECT rowid, shown FROM people").fetchall():
        for turn in (turns := json.loads(shown)):
            cited = turn.get("sources", {}).items()
            turn["sources"] = [{"id": id, "heading": "", "text": text} for id, text in cited]
            turn["kind"] = "withheld" if turn.get("problem") else "answer"
        db.execute("UPDATE people SET shown = ? WHERE rowid = ?", [json.dumps(turns), row])
    db.execute(f"PRAGMA user_version = {FORMAT}")


def invite(
    db: sqlite3.Connection, name: str, is_staff: bool = False, days: float = LINK_DAYS
) -> str:
    """A new token for this person. Their old one stops working."""
    token = secrets.token_urlsafe(32)
    with db:
        db.execute(
            "INSERT INTO people (name, is_staff, token_hash, expires) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (name, is_staff) "
            "DO UPDATE SET token_hash = excluded.token_hash, expires = excluded.expires",
            [name, is_staff, _hashed(token), time.time() + days * DAY],
        )
    return token


def revoke(db: sqlite3.Connection, name: str) -> bool:
    """End every link of that name, and keep the conversations. False if there is no such name."""
    with db:
        return db.execute("UPDATE people SET token_hash = NULL WHERE name = ?", [name]).rowcount > 0


def holder_of(db: sqlite3.Connection, token: str) -> Person | None:
    find = "SELECT name, is_staff, shown, version FROM people WHERE token_hash = ? AND expires > ?"
    for name, is_staff, shown, version in db.execute(
        find, [_hashed(token), time.time()]
    ).fetchall():
        return Person(name, bool(is_staff), json.loads(shown), version)
    return None


def store_conversation(db: sqlite3.Connection, person: Person) -> bool:
    """False, with nothing stored, if another request changed it after `person` was read."""
    with db:
        changed = db.execute(
            "UPDATE people SET shown = ?, version = version + 1 "
            "WHERE (name, is_staff, version) = (?, ?, ?)",
            [json.dumps(person.shown), person.name, person.is_staff, person.version],
        )
    person.version += changed.rowcount
    return changed.rowcount == 1


def clear_conversation(db: sqlite3.Connection, person: Person) -> None:
    with db:
        db.execute(
            "UPDATE people SET saved = NULL, shown = '[]', version = version + 1 "
            "WHERE (name, is_staff) = (?, ?)",
            [person.name, person.is_staff],
        )


def abandon_questions(db: sqlite3.Connection) -> None:
    """For a service that is starting: nobody is working on the questions that were left open."""
    with db:
        db.execute(
            "UPDATE people SET shown = json_set(shown, '$[#-1].asked', 0) "
            "WHERE json_extract(shown, '$[#-1].kind') = 'working'"
        )


def count_question(db: sqlite3.Connection, person: Person, most: int) -> bool:
    """False, with nothing counted, if they have asked `most` questions in the last hour."""
    who = [person.name, person.is_staff]
    with db:
        db.execute("DELETE FROM questions_asked WHERE at < ?", [time.time() - HOUR])
        counted = db.execute(
            "INSERT INTO questions_asked SELECT ?, ?, ? "
            "WHERE (SELECT count(*) FROM questions_asked WHERE (name, is_staff) = (?, ?)) < ?",
            [*who, time.time(), *who, most],
        )
    return counted.rowcount == 1


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
