"""`course site`, as far as it can be judged without a browser."""

import json
import re
import shutil

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell
from support.course import ROOT
from support.loopback import Loopback
from support.site_lesson import showing, write_awkward_lesson, write_lesson

from helpers.commands import site
from helpers.commands.main import main
from helpers.commands.shared.editions import Edition, lessons_folder
from helpers.commands.shared.originals import keep_originals
from helpers.commands.site import downloads
from helpers.commands.site.folder import MANIFEST
from helpers.commands.translation import catalogues, languages
from helpers.commands.translation.translator import NOTICE
from helpers.teaching.views import panel
from helpers.teaching.widgets import stepper
from toolcalling import CourseError


@pytest.fixture
def small(course, tmp_path, monkeypatch):
    """A course of one short lesson, in English alone, so that it builds at once."""
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    for path in [*course.glob("notebooks/*.ipynb"), *course.glob("docs/**/*.md")]:
        path.unlink()
    write_lesson(course, [new_markdown_cell("# First\n\n## What's `next`?")], "01_first")
    return course


def build(course, **options):
    site.run(course / "out", **options)
    return course / "out"


def soup(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def texts(page, selector):
    return [" ".join(tag.text.split()) for tag in page.select(selector)]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_slides_keep_a_comment_with_its_output_and_a_hint_with_its_exercise(small):
    cells = [
        new_markdown_cell("Intro"),
        showing("text/plain", "out", source="a"),
        new_markdown_cell("See?\n\n```\n## no heading\n```\n\n## Next"),
        new_code_cell("secret", metadata={"slideshow": {"slide_type": "skip"}}),
        new_code_cell("b"),
        new_markdown_cell("<details><summary>Hint</summary></details>"),
        new_code_cell("c", metadata={"slideshow": {"slide_type": "slide"}}),
        new_code_cell(""),
    ]
    write_lesson(small, cells)
    groups = soup(build(small) / "notebooks/99_mine.slides.html")("section")
    assert [[" ".join(b.text.split()) for b in group(class_="block")] for group in groups] == [
        ["Intro", "a", "out", "See? ## no heading"],
        ["Next", "b", "Hint"],
        ["c"],
    ]


def test_pictures_markdown_output_and_maths_reach_the_page_and_the_slides(small):
    write_awkward_lesson(small)
    out = build(small)
    assert (out / "notebooks/my pictures/é.png").is_file()
    for name in ("99_mine.html", "99_mine.slides.html"):
        page = soup(out / "notebooks" / name)
        assert sum(image["src"].startswith("data:image/") for image in page("img")) == 3
        assert page.select_one(".output strong").text == "bold"
        assert page.select("math mfrac")
        assert page.select("math[display=block] msqrt")
        assert page.select_one(".output math").text == "α"


def test_maths_that_cannot_be_drawn_or_holds_markup_stays_text(small):
    write_lesson(small, [new_markdown_cell("$x^$ and $\\text{<img>}$ and $a<b$")])
    page = soup(build(small) / "notebooks/99_mine.html")
    assert page.code.text == "x^"
    assert not page("img")
    assert page("math")[-1].text == "a<b"


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("01_first.ipynb#What's-next?", "01_first.html#whats-next"),
        ("../notebooks/01_first.ipynb#whats-next", "01_first.html#whats-next"),
        ("#Mine", "#mine"),
        ("../README.md", "../index.html"),
        ("https://example.com/a.md#Top", "https://example.com/a.md#Top"),
        ("../helpers/lesson.py", None),
    ],
)
def test_a_link_leads_to_the_sites_own_page_and_section(small, written, address):
    write_lesson(small, [new_markdown_cell(f"# Mine\n\n[there](<{written}>)")])
    out = build(small)
    paragraph = soup(out / "notebooks/99_mine.html").main.p
    assert paragraph.text == "there"
    assert (paragraph.a and paragraph.a["href"]) == address
    assert soup(out / "notebooks/01_first.html").h2["id"] == "whats-next"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[a](01_frist.ipynb)", "links to notebooks/01_frist.ipynb, which does not exist"),
        ("[a](01_first.ipynb#Frist)", "#Frist in notebooks/01_first.ipynb, which has no such"),
        ("[a](#gone)", "#gone in notebooks/99_mine.ipynb, which has no such"),
        ("[a](../conftest.py)", "links to conftest.py, which is not published"),
        ("[a](my file.pdf)", "has [a](my file.pdf), which Markdown does not take for a link"),
        ("[a] (01_first.ipynb)", "has [a] (01_first.ipynb), which"),
        ("[a][undefined]", "has [a][undefined], which"),
        ("[a](01_first.ipynb#What's-next?) [b](../README.md) `x[0](y)` [1] (see above)", None),
    ],
)
def test_a_mistyped_link_is_named_once(small, spanish, capsys, written, said):
    write_lesson(small, [new_markdown_cell(f"# Mine\n\n{written}")])
    build(small)
    lines = capsys.readouterr().out.splitlines()
    named = [line for line in lines if line.startswith("notebooks/99_mine.ipynb ")]
    assert [said in line for line in named] == ([True] if said else [])


def test_the_manual_links_to_the_packages_own_changelog_and_readme(small):
    (small / "README.md").write_text("[Guide](docs/guide.md)")
    (small / "CHANGELOG.md").write_text("# The teacher's own")
    (small / "docs/guide.md").write_text("[a](../CHANGELOG.md) [b](../toolcalling/README.md)")
    docs = build(small) / "docs"
    titles = [soup(docs / link["href"]).h1.text for link in soup(docs / "guide.html").main("a")]
    assert titles == ["Upgrading", "toolcalling"]


def test_only_pictures_inside_the_course_are_published(small, capsys):
    (small / ".env").write_text("OPENAI_API_KEY=secret")
    (small.parent / "outside.png").write_text("secret")
    write_lesson(small, [new_markdown_cell("![a](../.env) ![b](../../outside.png) ![c](no.png)")])
    assert not any(b"secret" in data for data in contents(build(small)).values() if data)
    assert capsys.readouterr().out.count("not a picture in the course folder") == 3


@pytest.fixture
def spanish(small):
    for page, words in [
        ("common", {"Slides": "Diapositivas", NOTICE: "> Traducido por un modelo."}),
        ("01_first", {"# First": "# Primera", "## What's `next`?": "## ¿Y `next`?"}),
    ]:
        catalogues.update("es", page, dict.fromkeys(words, catalogues.PROSE), words)
    (small / "docs/guide.md").write_text("# Guide")
    (small / "README.md").write_text("[Guide](docs/guide.md)")


@pytest.mark.parametrize(("lang", "es", "en"), [(None, "es", "."), ("es", ".", "en")])
def test_each_language_has_its_pages_and_a_switch_to_the_others(small, spanish, lang, es, en):
    out = build(small, lang=lang)
    for name in ("index.html", "notebooks/01_first.html", "docs/guide.html"):
        for code, here, there in [("es", es, en), ("en", en, es)]:
            page = soup(path := out / here / name)
            assert page.html["lang"] == code
            [switch] = page.select("nav [hreflang]")
            assert (path.parent / switch["href"]).resolve() == (out / there / name).resolve()
    lesson = soup(out / es / "notebooks/01_first.html")
    assert lesson.h1.text == "Primera"
    assert "Diapositivas" in lesson.header.text
    assert lesson.h2["id"] == "y-next"
    assert lesson.h2.find(id="whats-next")
    assert soup(out / es / "docs/guide.html").main["lang"] == "en"
    for name in ("index.html", "notebooks/01_first.html", "notebooks/01_first.slides.html"):
        assert "Traducido por un modelo" in soup(out / es / name).text
        assert "translated" not in soup(out / en / name).text


def test_a_translated_folder_gives_the_same_site_and_a_recorded_edit_reaches_the_english(
    small, spanish, capsys
):
    write_lesson(
        small, [new_markdown_cell("# Second\n\n[On](01_first.ipynb#What's-next?)")], "02_b"
    )
    usual = {path.relative_to(small / "out"): data for path, data in contents(build(small)).items()}
    keep_originals(small)
    edition = Edition(small / "notebooks", "es")
    edition.mark()
    for path in small.glob("notebooks/*.ipynb"):
        path.write_bytes(edition.lesson(path.stem, path.read_bytes()))
    out = build(small, lang="en")
    assert {path.relative_to(out): data for path, data in contents(out).items()} == usual

    first = small / "notebooks/01_first.ipynb"
    first.write_text(first.read_text("utf-8").replace("# Primera", "# Mi versión"), "utf-8")
    assert "changed since" not in capsys.readouterr().out
    assert soup(build(small) / "en/notebooks/01_first.html").h1.text == "First"
    assert "left out: 01_first." in capsys.readouterr().out
    assert main(["record", "01_first", "--offline"]) == 0
    english = soup(build(small) / "en/notebooks/01_first.html")
    assert (english.h1.text, english.h2.text) == ("Mi versión", "What's next?")
    assert "Traducido" not in english.text


def test_the_site_is_the_same_from_a_folder_of_translated_lessons(small, spanish, monkeypatch):
    usual = contents(build(small))
    keep_originals(small)
    monkeypatch.chdir(lessons_folder(small, "es"))
    assert contents(build(small)) == usual


def test_a_lesson_with_no_translation_says_that_it_is_english(small, spanish):
    write_lesson(small, [new_markdown_cell("# Mine")])
    page = soup(build(small) / "es/notebooks/99_mine.html")
    assert "it is in English" in page.text
    assert "Traducido" not in page.text
    assert page.main["lang"] == "en"


def test_the_index_follows_the_readme_and_slides_lead_to_slides(small):
    write_lesson(small, [new_markdown_cell("# Mine\n\n[Next](01_first.ipynb#First)")])
    for name in "ab":
        (small / f"docs/{name}.md").write_text(f"# Page {name}")
    rows = "| **[99](notebooks/99_mine.ipynb)** |\n| [01](notebooks/01_first.ipynb) |"
    manual = "## Manual\n[b](docs/b.md) [a](docs/a.md)"
    (small / "README.md").write_text(f"[a](docs/a.md)\n\n{rows}\n\n{manual}")
    out = build(small)
    index = soup(out / "index.html")
    assert texts(index, ".part .title, .manual .title") == ["Mine", "First", "Page b", "Page a"]
    assert texts(index, ".route .title") == ["Mine"]
    assert texts(index, "h3, .part p, .minutes, figure") == []
    slides = soup(out / "notebooks/99_mine.slides.html")
    assert slides.main.a["href"] == "01_first.slides.html#first"


def test_the_front_page_has_the_first_figure_and_each_parts_lessons(small, spanish):
    question, minutes = "**Why `<b>`?**", "In about 25 minutes you will:"
    figures = [stepper([panel(name, [], "grey")])._repr_html_() for name in ("One", "Two")]
    opening = new_markdown_cell(f"# 00 · Zero\n\n**Note** this.\n\n{question}\n\n{minutes}")
    write_lesson(small, [opening, *(showing("text/html", one) for one in figures)], "00_zero")
    write_lesson(small, [new_markdown_cell("# Mine")])
    (small / "README.md").write_text(
        "## Lessons\n\n### Week 1: Go\n\nA [line](x.md). <!-- Private -->\n\nNot this.\n\n"
        "| [00](notebooks/00_zero.ipynb) |\n\n### Later\n| [01](notebooks/01_first.ipynb) |"
    )
    words = {question: "**なぜ**。", minutes: "約 25 分", "### Week 1: Go": "### 第 1 週：出発"}
    catalogues.update("es", "common", dict.fromkeys(words, catalogues.PROSE), words)
    catalogues.update("es", "00_zero", {"a": catalogues.PROSE}, {"a": "b"})
    english, other = (soup(build(small) / name) for name in ("index.html", "es/index.html"))
    assert [texts(part, "h3, p, .title, .minutes") for part in english.select(".part")] == [
        ["Week 1 Go", "A line.", "00 Zero", "Why <b>?", "25 min"],
        ["Later", "First"],
        ["Other lessons", "Mine"],
    ]
    assert texts(other, ".eyebrow, .part li p, .minutes") == ["第 1 週", "なぜ。", "25 min"]
    assert "One" in english.figure.text
    assert "Two" not in english.text
    assert english.figure.script


def test_a_rebuild_removes_a_lesson_that_has_gone_and_keeps_what_others_added(small):
    write_awkward_lesson(small)
    out = build(small)
    (out / "CNAME").write_text("mine")
    (out / "notebooks/99_mine.slides.html").write_text("my own slides")
    (small / "notebooks/99_mine.ipynb").unlink()
    build(small)
    assert [path.name for path in out.glob("notebooks/[9m]*")] == ["99_mine.slides.html"]
    assert (out / "CNAME").read_text() == "mine"


@pytest.mark.parametrize("built_before", [False, True])
@pytest.mark.parametrize("names", [["index.html"], ["index.html", "course.css"], ["slides.js"]])
def test_somebody_elses_file_is_never_overwritten(small, names, built_before):
    out = build(small) if built_before else small / "out"
    out.mkdir(exist_ok=True)
    for name in names:
        (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(CourseError, match="would overwrite" if built_before else "other files"):
        build(small)
    assert contents(out) == before


def test_a_manifest_cannot_name_a_file_outside_the_site(small):
    out = build(small)
    shutil.copy(out / "index.html", small / "precious.html")
    manifest = json.loads((out / MANIFEST).read_text())
    manifest["files"]["../precious.html"] = manifest["files"]["index.html"]
    (out / MANIFEST).write_text(json.dumps(manifest))
    build(small)
    assert (small / "precious.html").exists()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "user_cache", lambda: tmp_path)
    return tmp_path / "lite"


def test_a_failed_build_leaves_the_old_site_and_no_half_download(small, empty_cache, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    before = contents(build(small))
    write_lesson(small, [new_markdown_cell("# New")])
    with pytest.raises(CourseError, match=r"(?s)builder.txt with pip.*No matching distribution"):
        build(small, lite=True)
    assert contents(small / "out") == before
    assert not any(empty_cache.iterdir())


def test_without_npm_pyodide_comes_from_where_jupyterlite_names(empty_cache, tmp_path, monkeypatch):
    constants = tmp_path / "jupyterlite_pyodide_kernel/constants.py"
    constants.parent.mkdir()
    monkeypatch.setattr(downloads, "builder", lambda: tmp_path)
    monkeypatch.setenv("PATH", "")
    answers = iter([b"half", (503, "down"), *(name.encode() for name in downloads.RUNTIME)])
    with Loopback(lambda request: next(answers)) as server:
        constants.write_text(f"PYODIDE_VERSION = '1'\nPYODIDE_CDN_URL = '{server.url}/v1'")
        with pytest.raises(CourseError, match="Could not fetch Pyodide"):
            downloads.runtime()
        assert downloads.runtime() == downloads.runtime()
    assert (downloads.runtime() / "pyodide.mjs").read_text() == "pyodide.mjs"
    assert server.requests[-1].path == "/v1/pyodide-lock.json"
    assert len(server.requests) == 7


def test_the_browser_has_the_same_versions_as_an_install():
    def pins(path):
        return set(re.findall(r"^([\w-]+)==(\S+)", path.read_text("utf-8"), re.MULTILINE))

    installed = pins(ROOT / "requirements.txt")
    browser = pins(downloads.PINS / "wheels.txt") | pins(downloads.PINS / "builder.txt")
    different = {name for name, _ in browser - installed} & {name for name, _ in installed}
    assert different <= {"rpds-py"}, "see Updating the packages in docs/authors/architecture.md"
