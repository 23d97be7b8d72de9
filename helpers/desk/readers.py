"""From a file to its blocks: headings, paragraphs, list items and table rows, as plain text.

Markdown, reStructuredText and Word become HTML first. Each library is imported when it is needed.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .blocks import TITLE, Block, Unreadable, from_html

LARGEST_TEXT = 20_000_000  # bytes
LARGEST_FILE = 200_000_000  # a PDF or a Word file is mostly pictures

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=\s*(?:#.*\s*)?[\w-]+ *[:=])((?s:.*?))\n\1[ \t]*$", re.M
)
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def read(path: Path) -> list[Block]:
    if path.is_symlink() or not path.is_file():
        raise Unreadable("it is a link or a special file, and could lead outside the folder")
    reader = READERS.get(path.suffix.lower())
    if not reader:
        raise Unreadable(f"only these are read: {' '.join(READERS)}")
    try:
        _limit(path.stat().st_size, LARGEST_FILE)
        return reader(path)
    except OSError as error:
        raise Unreadable(error.strerror or "it is damaged") from error
    except (Unreadable, ImportError):
        raise
    except Exception as error:  # each library has errors of its own
        raise Unreadable("it is damaged, or needs a password") from error


def _limit(size: int, largest: int) -> None:
    if size > largest:
        raise Unreadable(f"it is larger than {largest:,} bytes, so split it first")


def _text_of(path: Path) -> str:
    _limit(path.stat().st_size, LARGEST_TEXT)
    try:
        if "\0" not in (text := path.read_text("utf-8-sig")):
            return text.replace("\xa0", " ")  # it looks like a space, as after a heading's #
    except UnicodeDecodeError:
        pass
    raise Unreadable("it is not UTF-8 text, so save it as UTF-8")


def from_text(text: str) -> list[Block]:
    return [Block(part.strip()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def from_markdown(text: str) -> list[Block]:
    """Front matter gives the title, and nothing else."""
    title = []
    text = text.lstrip("\n")
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        if named := re.search(r"(?m)^title *[:=] *(\S.*)", front[2]):
            title = [Block(named[1].strip().strip("\"'"), TITLE)]
    return title + from_html(_markdown().render(text))


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def from_rst(text: str) -> list[Block]:
    from docutils import core, nodes
    from docutils.parsers.rst import Directive, directives, roles
    from docutils.parsers.rst.languages import en

    class Plain(Directive):
        has_content = True

        def run(self) -> list[nodes.Node]:
            box = nodes.container()
            # Sphinx shows none of these words, or shows them only to some readers.
            if self.name not in ("index", "toctree", "todo", "only", "ifconfig"):
                self.state.nested_parse(self.content, self.content_offset, box)
            return [box]

    # docutils would drop Sphinx's directives, with all the text inside them.
    for name in set(re.findall(r"\.\. +([\w:-]+)::", text.lower())) - en.directives.keys():
        directives.register_directive(name, Plain)
    for name in set(re.findall(r":(\w[\w:-]{0,40}):`", text.lower())) - en.roles.keys():
        roles.register_generic_role(name, nodes.literal)
    settings = {
        "file_insertion_enabled": False,  # an `include` could publish any file on this machine
        "raw_enabled": False,
        "_disable_config": True,
        "report_level": 5,
        "halt_level": 5,
        "doctitle_xform": False,
        "initial_header_level": 1,
        "syntax_highlight": "none",
        "embed_stylesheet": False,
    }
    return from_html(core.publish_parts(text, writer="html5", settings_overrides=settings)["body"])


def _read_word(path: Path) -> list[Block]:
    import mammoth

    # mammoth would show text that Word hides, so it gets a copy without that, and without pictures.
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(copy, "w") as shown:
        parts = [part for part in original.infolist() if part.filename.endswith((".xml", ".rels"))]
        _limit(sum(part.file_size for part in parts), LARGEST_FILE)
        xml = {part.filename: original.read(part) for part in parts}
        hiding = _hiding_styles(xml.get("word/styles.xml", b"<none/>"))
        for name, content in xml.items():
            shown.writestr(name, _without_hidden_text(content, hiding))
    styles = "p[style-name='Title'] => title:fresh"
    html = mammoth.convert_to_html(copy, style_map=styles, convert_image=lambda image: [])
    return from_html(html.value)


def _hiding_styles(xml: bytes) -> set[str | None]:
    styles = ElementTree.fromstring(xml).iter(f"{_WORD}style")
    return {style.get(f"{_WORD}styleId") for style in styles if _is_marked_hidden(style)}


def _without_hidden_text(xml: bytes, styles: set[str | None]) -> bytes:
    if b"wordprocessingml/2006/main" not in xml or not (styles or b"vanish" in xml):
        return xml
    root = ElementTree.fromstring(xml)
    for kind in ("p", "r"):  # paragraphs, and the runs of text inside them
        for one in root.iter(f"{_WORD}{kind}"):
            style = one.find(f"{_WORD}{kind}Pr/{_WORD}{kind}Style")
            if _is_marked_hidden(one) or (style is not None and style.get(f"{_WORD}val") in styles):
                one.clear()
    return bytes(ElementTree.tostring(root))


def _is_marked_hidden(element: ElementTree.Element) -> bool:
    mark = element.find(f"{_WORD}rPr/{_WORD}vanish")
    return mark is not None and mark.get(f"{_WORD}val") not in ("0", "false", "off")


def _read_pdf(path: Path) -> list[Block]:
    """A PDF's headings are its bookmarks."""
    import pypdfium2

    blocks: list[Block] = []
    with closing(pypdfium2.PdfDocument(path.read_bytes())) as pdf:
        headings = defaultdict(list)
        for mark in pdf.get_toc():
            if (place := mark.get_dest()) and (index := place.get_index()) is not None:
                headings[index + 1].append(Block(mark.get_title(), mark.level + 1, index + 1))
        for number, page in enumerate(pdf, 1):
            with closing(page):
                text = page.get_textpage().get_text_range()
            blocks += _page_blocks(text, number, headings[number])
    return blocks if any(block.level is None for block in blocks) else []


def _page_blocks(text: str, page: int, headings: list[Block]) -> Iterator[Block]:
    text = text.replace("\r\n", "\n").replace("\ufffe", "")  # a hyphen at the end of a line
    text = re.sub(r"(?: ?\.){5,}", " …", text)
    for heading in headings:
        words = r"\s*".join(map(re.escape, heading.text.split()))
        # On the page it has a line to itself, perhaps after a number such as "2.1" or "Chapter 2".
        if line := re.search(rf"(?im)^(?:\w+ )??(?:[\w.]+ )??{words} *$", text):
            yield from (block._replace(page=page) for block in from_text(text[: line.start()]))
            text = text[line.end() :]
        yield heading
    yield from (block._replace(page=page) for block in from_text(text))


READERS: dict[str, Callable[[Path], list[Block]]] = {
    ".md": lambda path: from_markdown(_text_of(path)),
    ".markdown": lambda path: from_markdown(_text_of(path)),
    ".rst": lambda path: from_rst(_text_of(path)),
    ".txt": lambda path: from_text(_text_of(path)),
    ".html": lambda path: from_html(_text_of(path), path.parent),
    ".htm": lambda path: from_html(_text_of(path), path.parent),
    ".pdf": _read_pdf,
    ".docx": _read_word,
}
