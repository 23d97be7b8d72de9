"""The labels of diagrams and of figures, in other languages."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_markdown_cell
from support.course import ROOT
from support.site_lesson import showing, write_lesson

from helpers.commands import site
from helpers.commands.author import translate
from helpers.commands.main import main
from helpers.commands.shared.editions import lessons_folder
from helpers.commands.shared.originals import keep_originals
from helpers.commands.site import lite
from helpers.commands.site.sources import Sources
from helpers.commands.translation import catalogues, diagrams, languages
from helpers.replay.settings import VARIABLE, Run
from helpers.teaching.views import View, label, prose

SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 200" font-size="15">
<title>Two gates</title><rect x="20" y="20" width="160" height="100"/>
<g text-anchor="middle"><text x="100" y="50" font-weight="700">Approval</text>
<text x="100" y="71">a person sees the</text><text x="100" y="92">real arguments</text>
<text x="250" y="71">asks</text></g><line x1="320" y1="0" x2="320" y2="200"/>
<text x="340" y="50" font-family="Menlo, monospace">tool_calls</text><text x="9" y="190">42</text>
<text x="340" y="150"><tspan>first half,</tspan> <tspan x="340" dy="20">second</tspan></text>
</svg>"""
SENTENCE = "a person sees the\nreal arguments"


def lines(svg):
    return {text.text: text.get("textLength") for text in ElementTree.fromstring(svg).iter()}


def test_the_lines_of_a_sentence_are_one_label_and_code_is_none():
    found = [one.text for one in diagrams.labels_in(SVG)]
    assert found == ["Two gates", "Approval", SENTENCE, "asks", "first half,\nsecond"]


@pytest.mark.parametrize(
    ("english", "translation", "drawn", "fault"),
    [
        (SENTENCE, "alguien ve los\nargumentos", {"alguien ve los": None, "argumentos": None}, ""),
        (SENTENCE, "由人查看实参", {"由人查看实参": None}, ""),
        (SENTENCE, "a\nb\nc", {"a": None, "b c": None}, "more lines"),
        ("Approval", "Aprobación de alguien", {"Aprobación de alguien": "152"}, ""),
        ("Approval", "承" * 20, {"承" * 20: "152"}, "room for about 10 letters"),
        ("asks", "pregunta " * 4, {"pregunta " * 3 + "pregunta": "132"}, "room for"),
        ("asks", "<b> & </text>", {"<b> & </text>": None}, ""),
        ("Two gates", "Dos puertas" * 30, {"Dos puertas" * 30: None}, ""),
    ],
)
def test_a_label_is_made_to_fit_or_is_reported(english, translation, drawn, fault):
    now = lines(diagrams.translate(SVG, {english: translation}))
    assert drawn.items() <= now.items()
    assert not now.keys() & english.split("\n")
    [one] = [one for one in diagrams.labels_in(SVG) if one.text == english]
    assert [fault in found for found in one.faults(translation)] == ([True] if fault else [])


@pytest.mark.parametrize(
    "svg", [SVG[:-3], b"", b"\xff\xfe", b'<?xml version="1.0" encoding="x"?>' + SVG]
)
def test_a_file_that_cannot_be_read_is_copied_as_it_is(svg):
    assert diagrams.translate(svg, {"asks": "pide"}) == svg


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(min_size=1))
def test_any_translation_gives_a_diagram_with_the_same_shapes(translation):
    svg = diagrams.translate(SVG, {SENTENCE: translation})
    tags = [[part.tag for part in ElementTree.fromstring(one).iter()] for one in (SVG, svg)]
    assert tags[0] == tags[1]
    assert diagrams.is_as_translated(svg.replace(b"\n", b"\r\n"))


@pytest.fixture
def small(course, tmp_path, monkeypatch):
    """One lesson, with a diagram and a figure, of which `course translate` has been run."""
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    monkeypatch.setattr(translate, "SHIPPED", course)
    for path in [*course.glob("notebooks/*.ipynb"), *course.glob("docs/**/*.md")]:
        path.unlink()
    for name in ("my gates", "unused"):
        (course / f"notebooks/{name}.svg").write_bytes(SVG)
    figure = showing("text/html", f"<course-figure>{label('Go & see')}</course-figure>")
    write_lesson(course, [new_markdown_cell("![Gates](my%20gates.svg)"), figure], "00_mine")
    keep_originals(course)
    main(["translate", "es"])
    fill("00_mine", {"asks": "pide", "Approval": "A" * 40})
    fill("common", {"Go & see": "<Ve>"})
    return course


def fill(page, words):
    catalogue = catalogues.load(path := catalogues.path_of("es", page))
    for english, translation in words.items():
        catalogue[english].string = translation
    catalogues.save(catalogue, path)


def test_every_edition_gets_the_translated_diagram(small, capsys):
    main(["translate", "es"])
    assert "es/00_mine.po  Approval  (its diagram has room" in capsys.readouterr().out
    site.run(out := small / "out")
    lite._write_contents(out / "lite", Sources())
    beside = lessons_folder(small, "es")
    for folder in (beside, out / "es/notebooks", out / "lite/notebooks-es"):
        assert "pide" in lines((folder / "my gates.svg").read_bytes())
    for folder in (small, out, out / "lite"):
        assert (folder / "notebooks/my gates.svg").read_bytes() == SVG
    assert (beside / "unused.svg").read_bytes() == SVG


def test_a_translated_copy_still_has_the_english_diagram_until_it_is_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    english = next(ROOT.glob("notebooks/figures/03_*.svg"))
    title = diagrams.labels_in(english.read_bytes())[0].text
    for page in ("common", "03_tools"):
        catalogues.update("es", page, {title: catalogues.DIAGRAM}, {title: "Hola"})
    assert main(["init", str(root := tmp_path / "curso"), "--lang", "es"]) == 0
    mine, other = (root / home / "figures" / english.name for home in ("notebooks", "notebooks-en"))
    lessons_folder(root, "en")
    assert "Hola" in lines(mine.read_bytes())
    assert other.read_bytes() == english.read_bytes()
    mine.write_bytes(mine.read_bytes().replace(b"Hola", b"Mi dibujo"))
    lessons_folder(root, "en")
    assert "Mi dibujo" in lines(other.read_bytes())


def test_a_figures_words_are_translated_for_a_learner_and_not_for_a_check(small, monkeypatch):
    site.run(out := small / "out")
    for name in ("index.html", "notebooks/00_mine.html", "notebooks/00_mine.slides.html"):
        assert "&lt;Ve&gt;" in (out / "es" / name).read_text("utf-8")
        assert "Go &amp; see" in (out / name).read_text("utf-8")

    monkeypatch.chdir(lessons_folder(small, "es"))
    view = View(label("Go & see") + prose("Go & see") + prose(label("Go & see")), "")
    assert view._repr_html_().count("&lt;Ve&gt;") == 1
    monkeypatch.setenv(VARIABLE, Run("replay").environment()[VARIABLE])
    assert view.html in view._repr_html_()
