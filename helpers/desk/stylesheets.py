"""Which elements of an HTML page its stylesheets hide.

Where rules disagree, the one that a browser would obey wins. A rule that may not apply, as under
`@supports`, can hide an element but cannot show it.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import soupsieve
import tinycss2
from bs4 import BeautifulSoup, Tag
from cssselect2.parser import SelectorError, parse

from .blocks import HIDING_STYLE, Unreadable

_ONLY_FONTS = "fonts.googleapis.com"
_EVERY_SCREEN = {"", "all", "screen", "only screen"}
_SOME_SCREENS = re.compile(r"((only )?screen and )?\(m(in|ax)-width: ?[\d.]+\w+\)", re.IGNORECASE)
_SHOWING_STYLE = re.compile(
    r"display:(inline|(inline-)?(block|flex|grid|table)|table-(row|cell)|list-item|contents)"
    r"|visibility:visible",
    re.IGNORECASE,
)


class _Rule(NamedTuple):
    selector: str  # empty in a style attribute
    name: str  # "display" or "visibility"
    hides: bool
    rank: tuple[int, ...]  # whether it is !important, and then its specificity


def hidden_places(html: str, folder: Path | None) -> set[tuple[Any, Any]]:
    """The line and column of each hidden element's start tag. `folder` holds the page."""
    page = BeautifulSoup(html, "html.parser")
    rules: list[_Rule] = []
    for tag in page.select("style, link[rel~=stylesheet i][href]"):
        if _is_for_screens(str(tag.get("media", ""))):
            if tag.name == "style":
                found = _in_sheet(tag.get_text(), folder, set())
            else:
                found = _in_file(str(tag["href"]), folder, set())
            applies = not tag.css.match("[rel~=alternate i], [disabled], noscript *, template *")
            rules += _if_sure(applies, found)
    rules.sort(key=lambda rule: rule.rank)  # among equals, the later rule stays later, and wins
    hiding = ", ".join(sorted({rule.selector for rule in rules if rule.hides}))
    suspects = page.select(hiding) if hiding else []
    return {(tag.sourceline, tag.sourcepos) for tag in suspects if _is_hidden(tag, rules)}


def _is_hidden(tag: Tag, rules: list[_Rule]) -> bool:
    matching = [rule for rule in rules if _compiled(rule.selector).match(tag)]
    own = _rules(tinycss2.parse_blocks_contents(str(tag.get("style", ""))), "")
    ranked = sorted([*matching, *own], key=lambda rule: rule.rank[0])
    return any({rule.name: rule.hides for rule in ranked}.values())


def _if_sure(applies: bool, rules: Iterable[_Rule]) -> Iterator[_Rule]:
    return (rule for rule in rules if applies or rule.hides)


def _in_sheet(css: str, folder: Path | None, seen: set[Path]) -> Iterator[_Rule]:
    rules, imports = _parsed(css)
    for address, *conditions in imports:
        yield from _if_sure(not conditions, _in_file(_address_in([address]), folder, seen))
    yield from rules


def _in_file(address: str, folder: Path | None, seen: set[Path]) -> Iterator[_Rule]:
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
def _parsed(css: str) -> tuple[list[_Rule], list[list[Any]]]:
    """The rules that hide or show something, and the tokens that follow each @import."""
    nodes = tinycss2.parse_stylesheet(css, skip_comments=True)
    imports = [
        [token for token in node.prelude if token.type != "whitespace"]
        for node in nodes
        if node.type == "at-rule" and node.lower_at_keyword == "import"
    ]
    rules = [rule for rule in _rules(nodes, "") if rule.selector]
    return rules, [tokens for tokens in imports if tokens]


def _address_in(tokens: list[Any]) -> str:
    for token in tokens:
        if token.type in ("string", "url"):
            return str(token.value)
        if token.type == "function":
            return _address_in(token.arguments)
    return ""


def _rules(nodes: Iterable[Any], selector: str) -> Iterator[_Rule]:
    """`selector` is that of the rule which holds these nodes, if one does."""
    for node in nodes:
        if node.type == "declaration":
            style = f"{node.name}:{_text(node.value)}"
            hides = bool(HIDING_STYLE.fullmatch(style))
            if hides or _SHOWING_STYLE.fullmatch(style):
                with suppress(soupsieve.SelectorSyntaxError, NotImplementedError):  # as ::before
                    rank = (node.important, *_specificity(selector, hides))
                    yield _Rule(
                        selector and _compiled(selector).pattern, node.lower_name, hides, rank
                    )
        elif node.type == "qualified-rule":
            for one in _split_at_commas(node.prelude):
                nested = one if "&" in one else f"& {one}"
                whole = nested.replace("&", f":is({selector})") if selector else one
                yield from _rules(_contents(node), whole)
        elif node.type == "at-rule" and node.content:
            is_media = node.lower_at_keyword == "media"
            if not is_media or _is_for_screens(_text(node.prelude)):
                yield from _if_sure(is_media, _rules(_contents(node), selector))
            elif _SOME_SCREENS.fullmatch(_text(node.prelude)):  # some readers see what it shows
                yield from (rule for rule in _rules(_contents(node), selector) if not rule.hides)


def _specificity(selector: str, hides: bool) -> tuple[int, ...]:
    try:
        return tuple(next(iter(parse(selector))).specificity)
    except SelectorError:  # when in doubt, hide
        return (1000 if hides else -1,)


@lru_cache(maxsize=4096)
def _compiled(selector: str) -> soupsieve.SoupSieve:
    return soupsieve.compile(selector)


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
