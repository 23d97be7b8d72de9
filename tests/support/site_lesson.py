"""A lesson with everything in it that a page or a slide could trip over."""

import base64
from pathlib import Path
from urllib.request import urlopen

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from helpers.commands.shared.originals import CHECKSUM, checksum
from helpers.replay.recordings import Recording
from helpers.teaching import side_by_side, table

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 10 40"><circle cx="5" cy="5" r="4"/></svg>'  # noqa: E501
LANGUAGES = [
    "モデルは関数を実行せず、実行してほしいと頼むだけです。",
    "模型不会运行函数，它只是请求你的代码去运行。",
    "El modelo no ejecuta ninguna función: solamente pide que la ejecutes. ",
]
CALL = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
CONVERSATION = [
    {"role": "user", "content": "Weather in Oslo?"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "9"},
    {"role": "assistant", "content": "It is 9 degrees."},
]


def slide_faults(page):
    script = Path(__file__).with_name("slide_faults.js").read_text("utf-8")
    sources = page.evaluate("[...document.images].map(image => image.src)")
    svgs = {url: urlopen(url).read().decode() for url in sources if "svg" in url[:20] + url[-4:]}
    return page.evaluate(script, {"smallest": 18, "smallestInPictures": 16, "svgs": svgs})


def showing(kind, value, source="show()"):
    return new_code_cell(source, outputs=[new_output("display_data", {kind: value})])


def write_lesson(course, cells, name="99_mine"):
    """As `course record` leaves one, with outputs of the test's choosing."""
    notebook = new_notebook(cells=cells)
    notebook.metadata[CHECKSUM] = checksum(notebook)
    nbformat.write(notebook, course / f"notebooks/{name}.ipynb")
    Recording().save(course / f"data/recordings/{name}.json")


def write_awkward_lesson(course):
    (course / "notebooks/my pictures").mkdir()
    (course / "notebooks/my pictures/é.png").write_bytes(base64.b64decode(PNG))
    attached = {"dot.png": {"image/png": PNG}}
    rows = [{f"column_{n}": "unbreakable" * 3 for n in range(7)}] * 12
    solution = "```python\n" + "x = 1\n" * 45 + "```"
    cells = [
        new_markdown_cell("# 99 · Awkward\n\n![A file](my%20pictures/é.png)"),
        new_markdown_cell("![Attached](attachment:dot.png)", attachments=attached),
        new_markdown_cell("## Maths\n\nSo $p = \\frac{k}{n}$, and\n\n$$\\sqrt{x^2} < 1$$"),
        showing("text/markdown", "Some **bold** output"),
        showing("text/latex", "$\\alpha$"),
        showing("image/png", PNG),
        showing("image/svg+xml", SVG),
        *(new_markdown_cell(f"## {text}\n\n{text * 70}") for text in LANGUAGES),
        showing("text/plain", "x" * 4000, source="print('a long line' + '!' * 80)\n" * 50),
        showing("text/html", table(rows)._repr_html_()),
        showing("text/html", side_by_side({"a": ["z" * 30] * 60, "b": 1})._repr_html_()),
        showing("text/html", f'<pre style="font-size:9px;max-height:5em;overflow:auto">{solution}'),
        new_markdown_cell(f"<details><summary>Solution</summary>\n\n{solution}\n\n</details>"),
        new_markdown_cell("## What's left?\n\n" + "- a point\n" * 40),
        new_code_cell(""),
    ]
    write_lesson(course, cells)
