"""Keyword search over passages, with SQLite's FTS5."""

import re
import sqlite3
from collections.abc import Iterable

from .passages import Passage

TABLE = """
    CREATE VIRTUAL TABLE passages USING fts5(id UNINDEXED, heading, text, tokenize = porter)
"""
BEST_FIRST = "SELECT * FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?"
MOST_WORDS = 30

# These are in most questions, and say nothing about the subject.
COMMON = {"a", "an", "and", "are", "at", "can", "do", "does", "for", "how", "i", "if", "in", "is"}
COMMON |= {"it", "me", "my", "of", "on", "or", "the", "to", "we", "what", "when", "you", "your"}


def build_index(db: sqlite3.Connection, passages: Iterable[Passage]) -> int:
    """Replace the index in one transaction, so that a search never sees half of it."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("DROP TABLE IF EXISTS passages")
        db.execute(TABLE)
        return db.executemany("INSERT INTO passages VALUES (?, ?, ?)", passages).rowcount


def as_match(query: str) -> str:
    """Any of the query's words. Each is quoted, so that FTS5 reads none as an operator."""
    words = [word for word in re.findall(r"\w+", query.lower()) if word not in COMMON]
    return " OR ".join(f'"{word}"' for word in words[:MOST_WORDS]) or '""'


def search(db: sqlite3.Connection, query: str, limit: int = 3) -> list[Passage]:
    return [Passage(*row) for row in db.execute(BEST_FIRST, [as_match(query), limit])]
