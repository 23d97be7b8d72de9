"""All of a docstring reaches the model: a parameter's note with that parameter, the rest on top."""

import re
from collections.abc import Collection

from docstring_parser import DocstringStyle, ParseError, parse

_INDENTED = r"(?:[ \t]+.*\n|\n)*"
_GOOGLE = rf"^(?:Args|Arguments|Parameters|Params):[ \t]*\n{_INDENTED}"
_FIELD = rf"(?:param|parameter|arg|argument|key|keyword|type) [^:\n]+:.*\n{_INDENTED}"


def read_docstring(
    text: str, offered: Collection[str], bound: Collection[str]
) -> tuple[str, dict[str, str]]:
    """The description, and the note on each offered parameter. A bound one's note is left out."""
    # The parser drops whatever it does not know, so it is shown only the lists of parameters.
    names = "|".join(map(re.escape, [*offered, *bound]))
    lists = {
        DocstringStyle.GOOGLE: _GOOGLE,
        DocstringStyle.NUMPYDOC: rf"^Parameters\n-{{10}}\n(?:(?:{names})(?: *:.*)?\n{_INDENTED})+",
        DocstringStyle.REST: rf"^(?::{_FIELD})+",
        DocstringStyle.EPYDOC: rf"^(?:@{_FIELD})+",
    }
    text, notes = text + "\n", {}
    for style, pattern in lists.items():
        for found in re.findall(pattern, text, re.MULTILINE):
            try:
                entries = parse("\n" + found, style).params
            except ParseError:
                continue
            others = ""
            for entry in entries:
                if entry.description and entry.arg_name in offered:
                    notes[entry.arg_name] = entry.description
                elif entry.description and entry.arg_name not in bound:
                    others += f"{entry.arg_name}: {entry.description}\n\n"
            if entries:
                text = text.replace(found, others, 1)
    return text.strip(), notes
