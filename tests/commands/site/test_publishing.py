"""What `course site` may publish, on its pages and in the browser version."""

import json
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from support.chat_wire import KEY
from support.course import ROOT
from support.site_lesson import showing, write_lesson
from support.system import link, run

from helpers.commands import site
from helpers.commands.author.starters import as_starters
from helpers.commands.shared.keys import Keys
from helpers.commands.site import kernel, lite
from helpers.commands.site.sources import Sources
from helpers.commands.translation import catalogues, languages

PRIVATE = "Kim failed the term"
TOOLS = "notebooks/03_tools.ipynb"


@pytest.fixture
def small(course, tmp_path, monkeypatch):
    """Lesson 03 alone, in two languages."""
    monkeypatch.setattr(languages, "CATALOGUES", tmp_path / "catalogues")
    catalogues.update("es", "common", {"Run": catalogues.LABEL}, {"Run": "Ejecutar"})
    for path in {*course.glob("notebooks/*.ipynb"), *course.glob("docs/**/*.md")} - {
        course / TOOLS
    }:
        path.unlink()
    return course


def publish(course):
    """The pages, what JupyterLite's file browser is given, and the data that its kernel is."""
    site.run(out := course / "out")
    lite._write_contents(out / "lite", sources := Sources())
    files = {p.relative_to(out).as_posix(): p.read_bytes() for p in out.rglob("*") if p.is_file()}
    return files | {f"kernel/{name}": data for name, data in kernel.course_files(sources).items()}


def holding(text, files):
    return [name for name, content in files.items() if text.encode() in content]


def put(course, files):
    for name, text in files.items():
        (course / name).parent.mkdir(exist_ok=True)
        (course / name).write_text(text)


def test_all_that_the_course_ships_is_published():
    sources = Sources()
    assert [name for name in sources.left_out() if not name.endswith(".py")] == []
    assert "03_tools.ipynb" in sources.readme.short_route


def test_private_files_are_left_out_and_named(small, capsys):
    names = ["docs/class-marks.md", "data/marks.json", "data/recordings/x.json", "notebooks/a.csv"]
    put(small, dict.fromkeys([*names, ".env", "data/.env", "notebooks/notes/a.txt"], PRIVATE))
    nbformat.write(
        new_notebook(cells=[new_markdown_cell(PRIVATE)]), small / "notebooks/my notes.ipynb"
    )
    notes = {"slideshow": {"slide_type": "notes"}}
    cells = [
        new_markdown_cell("[a](my%20notes.ipynb) [b](../.env) [d](../data)"),
        new_markdown_cell(f"{PRIVATE}: [marks](../docs/class-marks.md)", metadata=notes),
        new_code_cell('row["notes"], Path("."), f"../data/{name}.json", "*.csv"\n# open("a.csv")'),
    ]
    write_lesson(small, cells)
    assert holding(PRIVATE, publish(small)) == []
    left_out = capsys.readouterr().out.partition("Left out")[2]
    assert all(name.rpartition("/")[2] in left_out for name in [*names, "notes.ipynb"])


def test_a_symbolic_link_does_not_publish_a_hidden_file(small):
    put(small, {".env": PRIVATE})
    link(small / "notebooks/link.csv", small / ".env")
    write_lesson(small, [new_markdown_cell("[a](link.csv)"), new_code_cell('open("link.csv")')])
    assert holding(PRIVATE, publish(small)) == []


def test_an_html_comment_is_left_out_with_what_it_links_to(small):
    comment = f"<!-- {PRIVATE}: [marks](marks.csv) -->"
    put(small, {"notebooks/marks.csv": PRIVATE, "docs/more.md": f"# More {comment}"})
    prose = f"{comment}\n# Mine\n\n[More](../docs/more.md) {comment} and `<!-- code -->`"
    write_lesson(small, [new_markdown_cell(prose)])
    files = publish(small)
    assert holding(PRIVATE, files) == []
    assert "lite/docs/more.md" in files
    assert "lite/notebooks/99_mine.ipynb" in holding("<!-- code -->", files)


@pytest.mark.skipif(
    not (shutil.which("git") and (ROOT / ".git").exists()), reason="git says what the package holds"
)
def test_the_browser_gets_all_of_the_package_that_a_lesson_can_use(small):
    unused = [f":!helpers/{name}" for name in ("commands", "desk/project", "py.typed")]
    code, tracked = run("git", "ls-files", "helpers", *unused, cwd=ROOT)
    assert code == 0
    assert "helpers/loop.py" in tracked
    assert set(tracked.splitlines()) - kernel.course_files(Sources()).keys() == set()


def test_strays_in_the_package_are_left_out(small, tmp_path, monkeypatch):
    own = kernel.course_files(Sources())
    package = tmp_path / "helpers"
    shutil.copytree(kernel.PACKAGE, package, ignore=shutil.ignore_patterns("commands", "*.p[oy]?"))
    monkeypatch.setattr(kernel, "PACKAGE", package)
    names = [".env", "prod.env", "shop/shop.db", "notes.md", "loop copy.py", "old/answers.py"]
    put(package, dict.fromkeys([*names, "shop/recordings/mine.json"], PRIVATE))
    assert kernel.course_files(Sources()) == own
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    put(package, {"mine.py": f"key = '{KEY}'"})
    assert kernel.course_files(Sources())["helpers/mine.py"] == b"key = '[hidden]'"


def test_a_lessons_own_files_follow_it(small):
    linked = ["images/chart.png", "handout.pdf"]
    read = ["menu.csv", "wines/red.txt", "pricing.py"]
    data = ["data/articles/one.md", "data/prices.json"]
    put(small, {f"notebooks/{name}": name for name in linked + read} | dict.fromkeys(data, ""))
    put(small, {"docs/reading.md": "# Reading\n\n[More](extra/more.md)"})
    put(small, {"docs/extra/more.md": "# More\n\n[Back](../reading.md)"})
    code = 'import pricing\nopen("menu.csv"), f"wines/{kind}.txt"\ndata_file("articles")'
    prose = "![A chart](images/chart.png) [Take](handout.pdf) [Read](../docs/reading.md)"
    write_lesson(small, [new_markdown_cell(prose), new_code_cell(f'{code}\n"../data/prices.json"')])
    files = publish(small)
    wanted = {f"{home}notebooks/{name}" for home in ("", "es/") for name in linked}
    wanted |= {f"lite/notebooks{end}/{name}" for end in ("", "-es") for name in linked + read}
    assert {*wanted, "es/docs/reading.html", *(f"kernel/{name}" for name in data)} <= files.keys()
    assert len(holding('<a href="extra/more.html">', files)) == 2
    assert len(holding('<a href="../reading.html">', files)) == 2
    assert len(holding('<a href="handout.pdf">', files)) == 4  # a page and slides, in each language


def verdict(text):
    return [new_output("display_data", {"text/plain": text})]


def rehearsed():
    notebook = nbformat.read(ROOT / TOOLS, 4)
    places = [n for n, c in enumerate(notebook.cells) if "exercise" in c.metadata.get("tags", [])]
    right, wrong, unchecked = (notebook.cells[n] for n in places[:3])
    right.update(source=f"# {PRIVATE}\n{right.source}", outputs=verdict("Exercise 03.1: passed"))
    wrong.source = f"# my first try\n{wrong.source}"
    unchecked.source = "# my first try"
    again = new_code_cell(right.source, outputs=right.outputs)
    notebook.cells[places[2] + 1 : places[2] + 1] = [new_code_cell("# my first try")]
    notebook.cells.append(again)
    board = next(cell for cell in notebook.cells if 'progress("' in cell.source)
    board.outputs = verdict("03.1 passed, 03.2 to do: 1 of 2 passed")
    return notebook


def with_private_cells():
    notebook = rehearsed()
    error = new_output("error", ename="E", evalue=PRIVATE, traceback=[PRIVATE])
    notebook.cells[2:2] = [new_markdown_cell(PRIVATE), new_code_cell("ask()", outputs=[error])]
    notebook.metadata.note = PRIVATE
    return nbformat.writes(notebook)


def with_no_outputs():
    notebook = nbformat.read(ROOT / TOOLS, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
    return nbformat.writes(notebook)


@pytest.mark.parametrize("working", [with_private_cells, with_no_outputs, lambda: "damaged"])
def test_nothing_that_was_done_to_a_lesson_changes_the_site(small, capsys, working):
    before = publish(small)
    assert "changed since" not in capsys.readouterr().out
    shutil.rmtree(small / "out")
    (small / TOOLS).write_text(working(), "utf-8")
    assert publish(small) == before
    assert "the changes are left out: 03_tools." in capsys.readouterr().out


@pytest.mark.parametrize("is_known", [True, False])
def test_an_answer_that_passes_never_becomes_the_starter(is_known):
    original = nbformat.read(ROOT / TOOLS, 4) if is_known else None
    kept = json.dumps(as_starters(rehearsed(), original))
    assert PRIVATE not in kept
    assert "03.1 passed" not in kept
    assert "my first try" in kept


def test_an_output_that_only_looks_like_a_pass_is_shown(small):
    write_lesson(small, [showing("text/plain", "gpt-4.1 passed 30 of 36")])
    assert "notebooks/99_mine.html" in holding("gpt-4.1 passed 30 of 36", publish(small))


def test_a_key_is_published_nowhere(small, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-shells-own-key-1")
    put(small, {".env": f"OPENAI_API_KEY={KEY}", "notebooks/settings.txt": KEY})
    outputs = [
        *(new_output("stream", text=piece) for piece in (KEY[:9], KEY[9:])),
        new_output("error", ename="E", evalue=KEY, traceback=[f"\x1b[31m{KEY}"]),
        new_output("display_data", {"application/json": {KEY: [KEY]}, "text/plain": KEY}),
    ]
    kinds = ["text/html", "text/markdown", "image/svg+xml"]
    cells = [new_code_cell('open("settings.txt")', outputs=outputs), new_code_cell(f"'{KEY}'")]
    write_lesson(
        small, [*cells, *(showing(kind, f"{KEY} sk-the-shells-own-key-1") for kind in kinds)]
    )
    files = publish(small)
    assert holding(KEY[9:], files) == holding("the-shells-own", files) == []


@pytest.mark.parametrize(
    "shown",
    [
        "pa&ss/word-2026",
        "pa&amp;ss/word-2026",
        "pa%26ss%2Fword-2026",
        "pa&ss/word-\x1b[1;36m2026",
        "pa&amp;ss/</span><span>word-\n2026",
        "in-the-address-1",
        "sk-proj-" + "a" * 40,
    ],
)
def test_a_key_is_found_however_it_is_shown(tmp_path, shown):
    put(tmp_path, {".env": "CLASS_TOKEN='pa&ss/word-2026'\nURL=http://me:in-the-address-1@host"})
    assert Keys(tmp_path).hide(f"({shown})") == "([hidden])"
