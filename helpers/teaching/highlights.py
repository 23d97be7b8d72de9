"""Pieces for figures that point at one part of some code."""

from helpers.teaching.views import COLOURS, View, escape, label


def marked(text: str, colour: str) -> str:
    rgb = COLOURS[colour]
    style = f"color:inherit;background:rgba({rgb},0.28);border-bottom:2px solid rgb({rgb})"
    return f'<mark style="{style}">{escape(text)}</mark>'


def monospaced(html: str, text: str) -> View:
    """Like `code`, for HTML that is already escaped and may hold marks."""
    style = "margin:0;padding:0;background:none;font-size:0.92em;word-break:normal"
    return View(
        f'<pre style="{style};white-space:pre-wrap;overflow-wrap:anywhere">{html}</pre>', text
    )


def card(colour: str, title: str, body: View) -> View:
    """Like `box`, for a title that is the figure's own and so can be translated."""
    rgb = COLOURS[colour]
    return View(
        '<div style="margin:4px 0;padding:6px 12px;border-radius:4px;'
        f'border-left:4px solid rgb({rgb});background-color:rgba({rgb},0.1)">'
        f"{label(title, 'b')}{body.html}</div>",
        f"{title}: {body.text}",
    )


def columns(*views: View) -> View:
    """Equal columns, which become rows on a phone."""
    cells = "".join(f'<div style="flex:1 1 17em;min-width:0">{view.html}</div>' for view in views)
    return View(
        f'<div style="display:flex;flex-wrap:wrap;gap:0 10px">{cells}</div>',
        "\n".join(view.text for view in views),
    )
