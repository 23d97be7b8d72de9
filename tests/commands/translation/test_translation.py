"""The catalogues that we ship, and the machinery, on a made-up Spanish that only adds ¡ marks."""

import json
import re
import subprocess
from urllib.parse import unquote

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_markdown_cell
from support.course import NOTEBOOKS, ROOT, cells, copy_course, course_command
from support.site_lesson import write_lesson

from helpers.commands.author import translate
from helpers.commands.learner import lab
from helpers.commands.main import main
from helpers.commands.shared import originals
from helpers.commands.shared.editions import lessons_folder
from helpers.commands.translation import catalogues, languages
from helpers.commands.translation.english import gather
from helpers.commands.translation.faults import faults
from helpers.commands.translation.paragraphs import (
    MARKDOWN,
    jupyter_anchor,
    paragraphs,
    rewrite,
    without_comments,
)
from helpers.commands.translation.translator import NOTICE, Translator
from helpers.teaching.language import translated

SHIPPED_LANGUAGES = languages.available()
TOOLS = "notebooks/03_tools.ipynb"


def made_up(text):
    """Put ¡ before the first word of each line's prose."""
    return re.sub(r"(?m)^([-#>|*!\[\d. ]*)(?=[A-Za-z])", r"\1¡", text)


def english_of(lessons):
    notebooks = {path.name: nbformat.read(path, 4) for path in lessons}
    return gather(notebooks, (ROOT / "docs/cheat-sheet.md").read_text("utf-8"), {}, [])


@pytest.fixture(scope="module")
def made_up_catalogues(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(languages, "CATALOGUES", folder := tmp_path_factory.mktemp("catalogues"))
        for page, english in english_of(NOTEBOOKS).items():
            catalogues.update("es", page, english, {text: made_up(text) for text in english})
    return folder


@pytest.fixture
def spanish(made_up_catalogues, monkeypatch):
    monkeypatch.setattr(languages, "CATALOGUES", made_up_catalogues)


@pytest.fixture
def copy(spanish, tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "curso"), "--lang", "es"]) == 0
    monkeypatch.chdir(tmp_path / "curso")
    return tmp_path / "curso"


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    found = json.loads(path.read_bytes())["cells"]
    return "\n\n".join("".join(c["source"]) for c in found if c["cell_type"] == "markdown")


def dead_links(folder):
    dead = set()
    for page in [*folder.glob("*.ipynb"), *folder.glob("*.md")]:
        for token in (t for block in MARKDOWN.parse(prose(page)) for t in block.children or []):
            link = unquote(token.attrGet("href") or token.attrGet("src") or "")
            if link and ":" not in link.partition("#")[0]:
                address, _, section = link.partition("#")
                target = folder / address if address else page
                if not target.exists() or (section and not has_section(target, section)):
                    dead.add((page.name, link))
    return dead


def has_section(page, section):
    if section.startswith("cell-id="):
        return f'"id": "{section.removeprefix("cell-id=")}"' in page.read_text("utf-8")
    if page.suffix == ".ipynb" and not section.isascii():
        return False  # JupyterLab would look for it still percent-encoded
    anchors = [jupyter_anchor(p) for p in paragraphs(prose(page)) if p.startswith("#")]
    return section in anchors or page.suffix == ".md" and section in map(str.lower, anchors)


@pytest.mark.parametrize("language", SHIPPED_LANGUAGES)
def test_each_shipped_entry_keeps_its_code_links_numbers_and_emphasis(language):
    found = {
        f"{path.name}: {entry.id[:40]}": problems
        for path in (languages.CATALOGUES / language).glob("*.po")
        for entry in filter(catalogues.is_done, catalogues.entries(catalogues.load(path)))
        if (problems := faults(entry.id, entry.string, catalogues.PROSE in entry.auto_comments))
    }
    assert found == {}
    assert Translator(language).text(NOTICE) != NOTICE


@pytest.mark.parametrize("language", SHIPPED_LANGUAGES)
def test_every_link_in_a_shipped_language_still_jumps(course, language):
    assert dead_links(lessons_folder(course, language)) == set()


@pytest.mark.parametrize(
    ("english", "wrong", "right", "fault"),
    [
        ("Send `tools`.", "Envía `herramientas`.", "Envía `tools`.", "code spans"),
        ("[Go](a.md#B)", "[Ve](a.md#Be)", "[Ve](a.md#B)", "links"),
        ("![A loop](a.svg)", "![Un bucle](b.svg)", "![Un bucle](a.svg)", "links"),
        ("Two of 16.2", "Dos de 16", "2 de 16,2", "number 162"),
        ("**Ask.** Then", "**问。**然后", "**问**。然后", "unrendered"),
        ("The *id* is", "この*「ID」*は", "この「ID」は", "unrendered"),
        ("The _id_ is", "这个_标识_是", "这个标识是", "unrendered"),
        ("## Tools", "##工具", "## 工具", "layout"),
        ("- a\n- b", "- a y b", "- a\n- b", "layout"),
    ],
)
def test_a_fault_in_an_entry_is_found(english, wrong, right, fault):
    assert fault in " ".join(faults(english, wrong, is_markdown=True))
    assert faults(english, right, is_markdown=True) == []


def test_a_hint_keeps_its_names():
    assert faults("Read tool_calls.", "Lee las llamadas.", is_markdown=False)
    assert not faults("Read tool_calls.", "tool_callsを読みます。", is_markdown=False)


def test_prose_is_translated_and_code_is_not():
    fold = "<details><summary>Hint</summary>\n\nTry\nthis.\n\n```python\na\n\nb\n```\n\n</details>"
    assert paragraphs(f"# T\n- a\n- b\n\n{fold}") == ["# T", "- a\n- b", "Hint", "Try this."]
    assert rewrite(fold, str.upper) == fold.replace("Hint", "HINT").replace("Try\nthis", "TRY THIS")


PIECES = ["# h", "a", "- b", "  c", "> d", "```", "| a |", "|-|", "<details>", "---", "", " ", "1."]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("\n".join))
def test_markdown_with_no_translation_comes_back_as_it_was(markdown):
    assert rewrite(markdown, lambda entry: entry) == markdown


def test_init_translates_every_paragraph_and_nothing_else(copy):
    for lesson in NOTEBOOKS:
        for old, new in zip(cells(lesson), cells(copy / "notebooks" / lesson.name), strict=True):
            if old.cell_type != "markdown":
                assert new == old
                continue
            entries = [entry for entry in paragraphs(new.source) if entry != made_up(NOTICE)]
            assert all("¡" in entry or made_up(entry) == entry for entry in entries)
            assert len(entries) == len(paragraphs(old.source))
    for page in [*copy.glob("notebooks/*.ipynb"), copy / "docs/cheat-sheet.md"]:
        assert paragraphs(prose(page))[1] == made_up(NOTICE)
    assert dead_links(copy / "notebooks") == set()


def test_a_link_follows_its_sections_heading(spanish):
    links = "[a](#Key-points) [b](../docs/cheat-sheet.md#common-errors) [c](x.md#Key-points)"
    assert (
        Translator("es")
        .page(links, "03_tools")
        .endswith(
            "[a](#¡Key-points) [b](../docs/cheat-sheet.md#¡Common-errors) [c](x.md#Key-points)"
        )
    )


def test_hints_are_in_the_folders_language(copy, monkeypatch):
    hint = "Write your answer in this cell, then run it again."
    assert translated(hint) == hint
    monkeypatch.chdir(copy / "notebooks")
    assert translated(hint) == f"¡{hint}"
    assert translated("Not in any catalogue.") == "Not in any catalogue."


def test_fresh_and_report_work_on_a_translated_copy(copy, capsys):
    clean = (copy / TOOLS).read_bytes()
    (copy / TOOLS).write_bytes(clean.replace(b'"not yet": [', b'"passed": [', 1))
    assert main(["fresh", "3"]) == main(["report", ".", "--by", "one"]) == 0
    assert (copy / "notebooks/03_tools.fresh.ipynb").read_bytes() == clean
    assert re.search(r"\ncurso .* 1 of \d+\n", capsys.readouterr().out)


@pytest.mark.heavy
@pytest.mark.parametrize("folder", ["notebooks", "notebooks-es"])
def test_check_passes_in_a_translated_copy(spanish, tmp_path, folder):
    if folder != "notebooks":
        main(["init", str(tmp_path)])
    main(["init", str(tmp_path), "--lang", "es"])
    code, output = course_command("check", "3", cwd=tmp_path / folder)
    assert code == 0, output
    assert f"{folder}/03_tools" in output, output


def test_a_second_language_goes_beside_the_first_and_overwrites_no_work(spanish, course):
    (course / TOOLS).write_text("my work")
    assert main(["init", ".", "--lang", "es"]) == 0
    mine = course / "notebooks-es/03_tools.ipynb"
    assert "¡" in prose(mine)
    assert dead_links(mine.parent) == set()
    mine.write_text("mi trabajo")
    for _ in range(2):
        assert lessons_folder(course, "es") == mine.parent
    assert main(["fresh", "3"]) == 0
    assert ((course / TOOLS).read_text(), mine.read_text()) == ("my work", "mi trabajo")
    assert "¡" in prose(mine.with_name("03_tools.fresh.ipynb"))


def test_a_translated_copy_has_its_english_too(copy):
    assert lessons_folder(copy, None) == lessons_folder(copy, "es") == copy / "notebooks"
    english = lessons_folder(copy, "en") / "03_tools.ipynb"
    assert english.read_bytes() == (ROOT / TOOLS).read_bytes()


def reword(path):
    """Add to the lesson's question, whatever it is, and return what it was."""
    notebook = nbformat.read(path, 4)
    old = paragraphs(notebook.cells[0].source)[1]
    notebook.cells[0].source = notebook.cells[0].source.replace(old, f"{old} Think first.")
    nbformat.write(notebook, path)
    return old


def test_an_untouched_lesson_follows_the_english_and_is_never_stale(spanish, course, monkeypatch):
    monkeypatch.setattr(originals, "SHIPPED", source := copy_course(course.with_name("source")))
    lessons_folder(course, "es")
    reword(source / TOOLS)
    entries = paragraphs(prose(lessons_folder(course, "es") / "03_tools.ipynb"))
    assert ["¡" in entry for entry in entries if "Think first." in entry] == [False]


def test_translate_lists_what_is_missing_and_keeps_the_rest(course, tmp_path, monkeypatch, capsys):
    for lesson in set(course.glob("notebooks/*.ipynb")) - {course / TOOLS}:
        lesson.unlink()
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    monkeypatch.setattr(translate, "SHIPPED", course)
    with pytest.raises(SystemExit):
        main(["init", ".", "--lang", "es"])
    assert main(["translate", "es"]) == 1
    assert "es/03_tools.po  # 03 · Tools  (missing)" in capsys.readouterr().out

    for path in tmp_path.glob("catalogues/es/*.po"):
        english = {
            one.id: one.auto_comments[0] for one in catalogues.entries(catalogues.load(path))
        }
        catalogues.update("es", path.stem, english, {text: text for text in english})
    before = catalogues.path_of("es", "03_tools").read_bytes()
    assert main(["translate"]) == 0
    assert catalogues.path_of("es", "03_tools").read_bytes() == before

    old = reword(course / TOOLS)
    assert main(["translate"]) == 0
    assert "left out: 03_tools." in capsys.readouterr().out
    write_lesson(course, cells(course / TOOLS), "03_tools")
    assert main(["translate"]) == 1
    assert capsys.readouterr().out.count("its English has changed") == 1
    assert (
        catalogues.load(catalogues.path_of("es", "03_tools"))[f"{old} Think first."].string == old
    )
    notebook = Translator("es").notebook(nbformat.read(course / TOOLS, 4), "03_tools")
    assert "Think first." in notebook.cells[0].source


def test_translate_takes_only_what_the_site_takes(course, tmp_path, monkeypatch):
    for lesson in course.glob("notebooks/*.ipynb"):
        lesson.unlink()
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    monkeypatch.setattr(translate, "SHIPPED", course)
    notes = new_markdown_cell("Private notes.", metadata={"slideshow": {"slide_type": "notes"}})
    write_lesson(course, [new_markdown_cell("For all. <!-- Private aside. -->"), notes])
    originals.keep_originals(course)
    mine = nbformat.read(course / "notebooks/99_mine.ipynb", 4)
    mine.cells.append(new_markdown_cell("Private question?"))
    for name in ("99_mine", "my notes"):
        nbformat.write(mine, course / f"notebooks/{name}.ipynb")
    (course / "docs/cheat-sheet.md").write_text("# Sheet\n\n<!-- Private reminder. -->")
    main(["translate", "es"])
    written = "".join(path.read_text("utf-8") for path in tmp_path.glob("catalogues/es/*"))
    assert '"For all."' in written
    assert "# Sheet" in written
    assert "Private" not in written

    catalogues.update("es", "99_mine", {"For all.": catalogues.PROSE}, {"For all.": "Para todos."})
    assert "Para todos." in prose(lessons_folder(course, "es") / "99_mine.ipynb")


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("a <!-- x --> b<!--> c", "a b c"),
        ("<!-- x\n\n```\n-->\n`a` <!-- ` x -->", "\n`a`"),
        ("a <!-- x\n\ny --> b", "a b"),
        ("<details>\n    <!-- x -->\n</details>", "<details>\n    \n</details>"),
        ("| a |\n|-|\n| `<!-- b -->` <!-- x --> |", "| a |\n|-|\n| `<!-- b -->` |"),
        ("- a\n\n  <!-- x -->\n- b", "- a\n\n  \n- b"),
        ("a\n\n<!-- x, never closed\n\ny", "a\n\n"),
        ("```html\n<!-- a -->\n```\n\n    <!-- b -->\n\n\\<!-- c --> and <!-- d", None),
    ],
)
def test_a_comment_goes_unless_it_is_shown_as_text(written, left):
    assert without_comments(written) == (left or written)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "<!-- x -->", "`", "<!--", "-->", "\n", "\n"])))
def test_no_comment_reaches_the_html(pieces):
    assert "<!--" not in MARKDOWN.render(without_comments("".join(pieces)))


@pytest.mark.parametrize("installs", [True, False])
def test_labs_menus_follow_the_lessons_if_the_pack_can_be_had(copy, monkeypatch, capsys, installs):
    def pip(command, **options):
        assert command[-1].startswith("jupyterlab_language_pack_es_ES==")
        return subprocess.CompletedProcess(command, 0 if installs else 1)

    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    monkeypatch.setattr(subprocess, "run", pip)
    usual = ROOT / "helpers/commands/learner/lab_settings"
    chosen = (lab.settings_for(copy / "notebooks", usual) / "overrides.json").read_text()
    assert ("es_ES" in chosen) == installs
    assert "fetchNews" in chosen
    assert ("stay in English" in capsys.readouterr().out) != installs
