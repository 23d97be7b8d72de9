"""Which elements of an HTML page its stylesheets hide.

An element counts as hidden if any rule hides it, even where another rule would show it again.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import soupsieve
import tinycss2
from bs4 import BeautifulSoup

from .blocks import HIDING_STYLE, Unreadable

_ONLY_FONTS = "fonts.googleapis.com"
_EVERY_SCREEN = {"", "all", "screen", "only screen"}


def hidden_places(html: str, folder: Path | None) -> set[tuple[Any, Any]]:
    """The line and column of each hidden element's start tag. `folder` holds the page."""
    page = BeautifulSoup(html, "html.parser")
    selectors: set[str] = set()
    for tag in page.select("style, link[rel~=stylesheet i][href]"):
        if _is_for_screens(str(tag.get("media", ""))):
            if tag.name == "style":
                selectors.update(_in_sheet(tag.get_text(), folder, set()))
            else:
                selectors.update(_in_file(str(tag["href"]), folder, set()))
    hidden = page.select(", ".join(sorted(selectors))) if selectors else []
    return {(tag.sourceline, tag.sourcepos) for tag in hidden}


def _in_sheet(css: str, folder: Path | None, seen: set[Path]) -> Iterator[str]:
    selectors, imports = _parsed(css)
    yield from selectors
    for address in imports:
        yield from _in_file(address, folder, seen)


def _in_file(address: str, folder: Path | None, seen: set[Path]) -> Iterator[str]:
    for path in _copies_of(address, folder):
        if path not in seen:
            seen.add(path)
            yield from _in_sheet(path.read_text("utf-8-sig", "replace"), path.parent, seen)


def _copies_of(address: str, folder: Path | None) -> list[Path]:
    """Nothing is fetched. So a sheet on the web needs a copy beside the page, or above it."""
    url = urlsplit(address)
    name = Path(unquote(url.path).lstrip("/"))
    if url.netloc:
        name = Path(f"{name.stem}.css")
    elif name.suffix != ".css":
        return []
    tops = [folder, *folder.parents] if folder else []
    if not (url.netloc or url.path.startswith("/")):
        tops = tops[:1]
    found = [(top / name).resolve() for top in tops if (top / name).is_file()]
    if url.netloc not in ("", _ONLY_FONTS) and not found:
        raise Unreadable(
            f"its stylesheet {address!r} is on the web, and may hide some of its text. "
            f"Save that at the top of your documents as {name.name!r}, or remove the link"
        )
    return found


@lru_cache(maxsize=32)  # a site's pages share their stylesheets
def _parsed(css: str) -> tuple[list[str], list[str]]:
    """The selectors that hide something, and the addresses of the sheets that this imports."""
    rules = tinycss2.parse_stylesheet(css, skip_comments=True)
    imports = [
        rule for rule in rules if rule.type == "at-rule" and rule.lower_at_keyword == "import"
    ]
    return list(_hiding(rules, "")), [_address_in(rule.prelude) for rule in imports]


def _address_in(tokens: list[Any]) -> str:
    for token in tokens:
        if token.type in ("string", "url"):
            return str(token.value)
        if token.type == "function":
            return _address_in(token.arguments)
    return ""


def _hiding(nodes: Iterable[Any], selector: str) -> Iterator[str]:
    """`selector` is that of the rule which holds these nodes, if one does."""
    for node in nodes:
        if node.type == "declaration":
            if selector and HIDING_STYLE.fullmatch(f"{node.name}:{_text(node.value)}"):
                with suppress(soupsieve.SelectorSyntaxError, NotImplementedError):  # as ::before
                    yield soupsieve.compile(selector).pattern
        elif node.type == "qualified-rule":
            for one in _split_at_commas(node.prelude):
                nested = one if "&" in one else f"& {one}"
                whole = nested.replace("&", f":is({selector})") if selector else one
                yield from _hiding(_contents(node), whole)
        elif node.type == "at-rule" and node.content:
            media = _text(node.prelude) if node.lower_at_keyword == "media" else ""
            if _is_for_screens(media):
                yield from _hiding(_contents(node), selector)


def _is_for_screens(media: str) -> bool:
    """What only a printer or a narrow screen hides is still there for a reader to see."""
    return any(" ".join(query.lower().split()) in _EVERY_SCREEN for query in media.split(","))


def _split_at_commas(tokens: list[Any]) -> list[str]:
    parts: list[list[Any]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_text(part) for part in parts]


def _contents(rule: Any) -> Any:
    return tinycss2.parse_blocks_contents(rule.content, skip_comments=True)


def _text(tokens: list[Any]) -> str:
    return str(tinycss2.serialize(tokens)).strip()
