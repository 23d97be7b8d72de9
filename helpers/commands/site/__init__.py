"""`course site`: pages and slides that open from a folder, with nothing loaded from elsewhere."""

import re
import shutil
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from markupsafe import Markup
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from helpers.commands.notebooks import read, select
from helpers.commands.site.slides import cut_slides
from helpers.errors import CourseError
from helpers.files import course_root

FILES = Path(__file__).with_name("templates")
WITH_SLIDES = ("01_", "02_", "03_", "04_")
MARKER = "course.css"
CODE_STYLES = ("default", "github-dark")


def run(folder: Path) -> int:
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise CourseError(f"{folder} holds other files. Give a new or empty folder.")
    notebooks = {path.stem: read(path) for path in select([])}
    site = Site(folder)
    lessons = []
    for name, notebook in notebooks.items():
        title, has_slides = _title(notebook.cells, name), name.startswith(WITH_SLIDES)
        lessons.append({"name": name, "title": title, "slides": has_slides})
        site.write(f"notebooks/{name}.html", "page", title, body=site.render(notebook.cells))
        if has_slides:
            slides = [site.render(cells) for cells in cut_slides(notebook.cells)]
            site.write(f"notebooks/{name}.slides.html", "slides", title, slides=slides)
    manual = []
    for path in sorted((course_root() / "docs").glob("*.md")):
        cells = [nbformat.v4.new_markdown_cell(path.read_text(encoding="utf-8-sig"))]
        manual.append({"name": path.stem, "title": (title := _title(cells, path.stem))})
        site.write(f"docs/{path.stem}.html", "page", title, body=site.render(cells))
    site.write("index.html", "index", "Function calling", lessons=lessons, manual=manual)
    print(f"Wrote {len(lessons)} lessons. Open {folder / 'index.html'}")
    return 0


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.templates = jinja2.Environment(loader=jinja2.FileSystemLoader(FILES), autoescape=True)
        self.exporter = HTMLExporter(
            template_name="basic",
            exclude_input_prompt=True,
            exclude_output_prompt=True,
            anchor_link_text="",
        )
        # A widget needs a kernel, so show the stand-in that was saved with it.
        priority = ["text/html", "image/svg+xml", "image/png", "image/jpeg", "text/plain"]
        self.exporter.config.NbConvertBase.display_data_priority = priority
        folder.mkdir(parents=True, exist_ok=True)
        light, dark = (HtmlFormatter(style=s).get_style_defs(".highlight") for s in CODE_STYLES)
        styles = (FILES / MARKER).read_text(encoding="utf-8")
        styles += f"{light}\n@media (prefers-color-scheme: dark) {{\n{dark}\n}}\n"
        (folder / MARKER).write_text(styles, encoding="utf-8")
        for pattern in ("notebooks/figures/*.*", "docs/*.png"):
            for file in course_root().glob(pattern):
                target = folder / file.relative_to(course_root())
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)

    def render(self, cells: list[Any]) -> Markup:
        # Parts of one cell may share a slide, and each needs an id of its own.
        cells = [nbformat.from_dict({**cell, "id": f"c{n}"}) for n, cell in enumerate(cells)]
        body, _ = self.exporter.from_notebook_node(nbformat.v4.new_notebook(cells=cells))
        return Markup(re.sub(r'(<a href="[^":]+)\.(ipynb|md)(?=["#])', r"\1.html", body))

    def write(self, name: str, template: str, title: str, **values: Any) -> None:
        page = self.templates.get_template(f"{template}.html")
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        text = page.render(title=title, top="../" * name.count("/"), **values)
        path.write_text(text, encoding="utf-8")


def _title(cells: list[Any], otherwise: str) -> str:
    found = re.match(r"# (.+)", cells[0].source) if cells else None
    return found[1] if found else otherwise
