"""Keyword search over passages, with SQLite's FTS5."""

import hashlib
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from toolcalling import CourseError

from .passages import Passage, files_in, read_file

# Only `words` is searched. M* keeps a letter and its marks together, as Hindi and Thai need.
PASSAGES = """
    CREATE VIRTUAL TABLE passages USING fts5(
        id UNINDEXED, heading UNINDEXED, text UNINDEXED, words,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
    )
"""
FILES = "CREATE TABLE IF NOT EXISTS indexed_files (name PRIMARY KEY, stamp, problem, first, last)"
BEST_FIRST = """
    SELECT id, heading, text FROM passages WHERE passages MATCH ? ORDER BY rank, rowid LIMIT ?
"""
MOST_TERMS = 100
WORTH_MORE_CORES = 2_000_000  # bytes of documents to read

# These are in most questions, and say nothing about the subject.
COMMON = {"a", "an", "and", "are", "at", "can", "do", "does", "for", "how", "i", "if", "in", "is"}
COMMON |= {"it", "me", "my", "of", "on", "or", "the", "to", "we", "what", "when", "you", "your"}

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese, and Korean, which joins endings to words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]+"
)


def searchable(text: str) -> str:
    """A script with no spaces becomes its characters, and each pair of neighbours."""

    def spaced(found: re.Match[str]) -> str:
        run = found[0]
        return f" {' '.join([*map(str.__add__, run, run[1:]), *run])} "

    return text if text.isascii() else _UNSPACED.sub(spaced, unicodedata.normalize("NFKC", text))


def as_match(query: str) -> str:
    """Any of the query's words. Each is quoted, so that FTS5 reads none as an operator."""
    terms = []
    for chunk in searchable(query.lower()).split():
        words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in chunk).split()
        if len(words) > 1:  # a code such as A-12/x counts as a whole, and by each of its parts
            terms += [" ".join(words), *words]
        else:
            terms += [word for word in words if word not in COMMON]
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:MOST_TERMS]) or '""'


def search(db: sqlite3.Connection, query: str, limit: int = 3) -> list[Passage]:
    return [Passage(*row) for row in db.execute(BEST_FIRST, [as_match(query), limit])]


def overlap(query: str, text: str) -> float:
    """The share of the query's words that the text holds, as a search would count them."""
    with closing(sqlite3.connect(":memory:")) as db:
        build_index(db, [Passage("", "", text)])
        found = [
            db.execute(BEST_FIRST, [term, 1]).fetchall() for term in as_match(query).split(" OR ")
        ]
    return sum(map(bool, found)) / len(found)


def build_index(db: sqlite3.Connection, passages: Iterable[Passage]) -> int:
    """Replace the index in one transaction, so that a search never sees half of it."""
    passages = list(passages)
    with db:
        db.execute("BEGIN IMMEDIATE")
        _empty(db)
        _add(db, passages)
    return len(passages)


def update_index(db: sqlite3.Connection, folder: Path, skipped: Callable[[str], object]) -> int:
    """Read only the files that have changed. Returns the number of passages."""
    db.execute(FILES)
    stamps = _stamps(folder)
    known = dict(db.execute("SELECT name, stamp FROM indexed_files"))
    changed = [name for name, stamp in stamps.items() if known.get(_key(name)) != stamp]
    removed = known.keys() - set(map(_key, stamps))
    # The slow part comes first, so that the database is locked only for the writing.
    read = dict(zip(changed, _read_all(folder, changed), strict=True))
    with db:
        if changed or removed:
            db.execute("BEGIN IMMEDIATE")
            if not db.execute("SELECT 1 FROM indexed_files").fetchone():
                _empty(db)
            for key in [*removed, *map(_key, changed)]:
                _remove(db, key)
            for name, (passages, problem) in read.items():
                row = [_key(name), stamps[name], problem, *_add(db, passages)]
                db.execute("INSERT INTO indexed_files VALUES (?, ?, ?, ?, ?)", row)
        files = db.execute("SELECT problem, last - first + 1 FROM indexed_files ORDER BY name")
        count = 0
        for problem, passages_in_it in files:
            count += passages_in_it
            if problem:
                skipped(problem)
        if not count:
            raise CourseError(f"No text was found in {folder}, so the index is as it was.")
    return count


def _stamps(folder: Path) -> dict[str, str]:
    """Each changes when its file does, or a stylesheet, or the code that reads and cuts it."""
    stats = {name: (folder / name).lstat() for name in files_in(folder)}
    own = {name: f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for name, s in stats.items()}
    shared = hashlib.sha256(ascii([one for one in own.items() if one[0].endswith(".css")]).encode())
    for module in ("blocks.py", "stylesheets.py", "readers.py", "passages.py", "search.py"):
        shared.update(Path(__file__).with_name(module).read_bytes())
    version = shared.hexdigest()[:8]
    return {name: f"{version} {stamp}" for name, stamp in own.items()}


def _key(name: str) -> str:
    return ascii(name)  # SQLite cannot store a file's name that is not Unicode


def _read_all(folder: Path, names: list[str]) -> list[tuple[list[Passage], str]]:
    if len(names) < 2 or sum((folder / name).lstat().st_size for name in names) < WORTH_MORE_CORES:
        return [read_file(folder, name) for name in names]
    from concurrent.futures import ProcessPoolExecutor  # a browser has none

    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(read_file, folder), names, chunksize=len(names) // 200 + 1))


def _empty(db: sqlite3.Connection) -> None:
    for table in ("passages", "indexed_files"):
        db.execute(f"DROP TABLE IF EXISTS {table}")
    db.execute(PASSAGES)
    db.execute(FILES)


def _remove(db: sqlite3.Connection, key: str) -> None:
    rows = db.execute("SELECT first, last FROM indexed_files WHERE name = ?", [key]).fetchall()
    db.executemany("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", rows)
    db.execute("DELETE FROM indexed_files WHERE name = ?", [key])


def _add(db: sqlite3.Connection, passages: list[Passage]) -> tuple[int, int]:
    """Returns the first and the last of the rows that they got."""
    [last] = db.execute("SELECT rowid FROM passages ORDER BY rowid DESC LIMIT 1").fetchone() or [0]
    rows = ((*passage, searchable(f"{passage.heading}\n{passage.text}")) for passage in passages)
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
    return last + 1, last + len(passages)
