"""Reading and updating the catalogues: one for each page and language."""

import io
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, read_po, write_po

from helpers.commands.translation import languages
from toolcalling import CourseError
from toolcalling.files import write_whole

COMMON = "common"
# The kinds of entry. A translator sees these as comments.
PROSE, HINT, LABEL = "Markdown", "feedback from a check, in plain text", "a label, in plain text"
DIAGRAM = "a label in a diagram, in plain text, on no more lines than the English"
_HEADER = "# Model-translated. docs/authors/translating.md has the glossary and the instructions."
_CREATED = datetime(2026, 12, 26, tzinfo=UTC)  # a date that moved would change every file


def path_of(language: str, page: str) -> Path:
    return languages.CATALOGUES / language / f"{page}.po"


def load(path: Path) -> Catalog:
    try:
        return read_po(io.StringIO(path.read_text("utf-8-sig")), abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise CourseError(f"Cannot use {path.parent.name}/{path.name}: {error}") from None


def save(catalogue: Catalog, path: Path) -> None:
    content = io.BytesIO()
    write_po(content, catalogue, width=0, ignore_obsolete=True, include_previous=True)
    write_whole(path, content.getvalue())


def translations(language: str, kind: str | None = None) -> dict[str, dict[str, str]]:
    """For each page, its English and what that becomes. A fuzzy entry is stale, and left out."""
    return {
        path.stem: {
            str(message.id): str(message.string)
            for message in entries(load(path))
            if is_done(message) and kind in (None, *message.auto_comments)
        }
        for path in sorted((languages.CATALOGUES / language).glob("*.po"))
    }


def entries(catalogue: Catalog) -> Iterator[Message]:
    return (message for message in catalogue if message.id)


def is_done(message: Message) -> bool:
    return bool(message.string) and not message.fuzzy


def update(language: str, page: str, english: dict[str, str], known: dict[str, str]) -> Catalog:
    """`english` gives each entry's kind. `known` serves one that has come from another page."""
    path = path_of(language, page)
    catalogue = load(path) if path.exists() else _empty(language)
    template = Catalog()
    for text, kind in english.items():
        template.add(text, auto_comments=[kind])
    catalogue.update(template, update_creation_date=False)
    for message in entries(catalogue):
        message.flags &= {"fuzzy"}  # Babel takes any % for a format
        if not is_done(message) and message.id in known:
            message.string, message.flags = known[str(message.id)], set()
        if is_done(message):
            message.previous_id = []
        # Babel reads a long entry's earlier English back as if a translator had written it.
        message.user_comments = [line for line in message.user_comments if not line.startswith("|")]
    save(catalogue, path)
    return catalogue


def _empty(language: str) -> Catalog:
    return Catalog(
        locale=languages.html_lang(language).replace("-", "_"),
        header_comment=_HEADER,
        project="function-calling-course",
        version="1",
        msgid_bugs_address=" ",
        last_translator="a language model",
        language_team="none",
        creation_date=_CREATED,
        revision_date=_CREATED,
        fuzzy=False,
    )
