"""The help desk's readers, its passages and its search."""

import random
import sqlite3
from contextlib import closing

import pytest
from support.office_files import docx, pdf
from support.system import link

from helpers.desk import readers
from helpers.desk import search as searching
from helpers.desk.passages import LONGEST_PASSAGE, Passage, read_folder, split
from helpers.desk.search import build_index, search, update_index
from toolcalling import CourseError

ARTICLE = "# Wine\n\n## Cost\n\nIt costs 5 €.\n\n## Times\n\nTwo days.\n"
PASSAGES = [
    Passage("a.md#cost", "Wine > Cost", "It costs 5 €."),
    Passage("a.md#times", "Wine > Times", "Two days."),
]
PAGE = "<h1>Wine</h1><h2>Cost</h2><p>It costs 5&nbsp;&euro;.<h2>Times</h2><p>Two <b>days</b>."
IN_WORD = [
    ("Heading1", "Wine"),
    ("Heading2", "Cost"),
    ("Normal", "It costs 5 €."),
    ("Heading2", "Times"),
    ("Normal", "Two days."),
]


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(one.heading, one.text) for one in read_folder(tmp_path, pytest.fail)]

    return read


SAME_ARTICLE = {
    "plain.md": ARTICLE,
    "mark.MD": "\ufeff" + ARTICLE,
    "windows.md": ARTICLE.replace("\n", "\r\n"),
    "old mac.md": ARTICLE.replace("\n", "\r"),
    "pasted.md": ARTICLE.replace(" ", "\xa0"),
    "spaces.md": ARTICLE.replace("\n", "  \n").rstrip(),
    "underlined.md": "Wine\n====\n\nCost\n----\n\nIt costs 5 €.\n\nTimes\n-----\nTwo **days**.",
    "front.md": "---\ntitle: 'Wine'\nowner: X99\n---\n" + ARTICLE.removeprefix("# Wine"),
    "toml.md": '+++\nowner = "X99"\n+++\n' + ARTICLE,
    "comments.md": ARTICLE.replace("Two", "<!-- X99\n\nX99 -->\n\nTwo <!-- X99 -->~~X99~~"),
    "hidden.md": ARTICLE + "\n<div hidden>\n\nX99\n\n</div>",
    "a.rst": "Wine\n====\n\nCost\n~~~~\n\nIt costs 5 €.\n\n.. X99\n\nTimes\n~~~~~\n\nTwo days.",
    "sphinx.rst": "Wine\n====\n\nCost\n----\n\n.. seealso:: It costs 5 €.\n\n.. todo:: X99\n\n"
    ".. only:: staff\n\n   X99\n\n"
    "Times\n-----\n\nTwo :term:`days`.\n\n.. include:: sphinx.rst\n   :literal:\n",
    "bare.html": PAGE,
    "whole.htm": "<html><head><title>Wine | Shop</title><style>X99</style></head><body>X99<nav>X99"
    f'</nav><main>{PAGE}<p style="display: none">X99<script>X99</script></main><footer>X99',
    "a.docx": docx(*IN_WORD, ("hidden", "X99"), ("Secret", "X99")),
}


@pytest.mark.parametrize("name", SAME_ARTICLE)
def test_a_document_gives_the_same_passages_however_it_was_saved(read, name):
    assert read(name, SAME_ARTICLE[name]) == [(one.heading, one.text) for one in PASSAGES]


def test_a_pdf_gives_its_bookmarks_and_pages(read):
    pages = [["Welcome.", "1.1 Cost", "It costs 5."], ["Or 6.", "1.2 Times", "Two days."], []]
    assert read("wine.pdf", pdf(pages, [("Cost", 1), ("Times", 2)])) == [
        ("wine (page 1)", "Welcome."),
        ("wine > Cost (page 1)", "It costs 5."),
        ("wine > Cost (page 2)", "Or 6."),
        ("wine > Times (page 2)", "Two days."),
    ]


def test_plain_text_has_no_markup(read):
    text = "# of bottles: 6\n~~~~\n<b> and *stars*"
    assert read("my_notes.txt", text) == [("my notes", text)]


def test_a_comment_in_a_block_of_code_is_not_a_heading():
    [passage] = split("a.md", "# Install\n\n```sh\n# as root\n  make\n```\n")
    assert passage == ("a.md#install", "Install", "# as root\n  make")


def test_a_passage_has_its_whole_chain_of_headings():
    document = "# Shipping\n## Chile\n### Cost\n5\n## Peru\n### Cost\n9\n## Not by air\n- Kegs"
    assert split("a.md", document) == [
        ("a.md#chile/cost", "Shipping > Chile > Cost", "5"),
        ("a.md#peru/cost", "Shipping > Peru > Cost", "9"),
        ("a.md#not-by-air", "Shipping > Not by air", "- Kegs"),
    ]


def test_a_new_section_leaves_the_other_ids_alone():
    assert split("a.md", ARTICLE.replace("## Cost", "## New\n\nHello.\n\n## Cost"))[1:] == PASSAGES


@pytest.mark.parametrize(
    ("start", "row", "lead", "kept"),
    [
        ("| City | Days |\n|--|--|", "| Town {} | 3 |", "City | Days", "Town {} | 3"),
        ("We never ship to:\n", "- Town {}", "We never ship to:", "- Town {}"),
    ],
    ids=["table", "list"],
)
def test_each_part_of_a_long_table_or_list_says_what_it_is(start, row, lead, kept):
    passages = split("a.md", "\n".join([start, *map(row.format, range(300))]))
    lines = [passage.text.split("\n") for passage in passages]
    assert len(lines) > 2
    assert {one[0] for one in lines} == {lead}
    assert [line for one in lines for line in one[1:]] == list(map(kept.format, range(300)))


def test_steps_keep_their_numbers_and_links_their_addresses():
    [passage] = split("a.md", "3. Open [the form](https://example.com/f)\n   - now\n4. Send it")
    assert passage.text == "3. Open the form (https://example.com/f)\n  - now\n4. Send it"


UNREADABLE = {
    "empty.md": (b" \n", "no text"),
    "old.txt": (ARTICLE.encode("cp1252"), "UTF-8"),
    "wide.txt": (ARTICLE.encode("utf-16"), "UTF-8"),
    "unmarked.txt": ("Wine".encode("utf-16-le"), "UTF-8"),
    "scan.pdf": (pdf([[], []], [("Cost", 1)]), "scan"),
    "half.pdf": (b"%PDF", "damaged"),
    "half.docx": (docx(*IN_WORD)[:200], "damaged"),
    "sheet.xlsx": (b"PK", "only these"),
    "huge.md": (b"x" * 2001, "split it"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(readers, "LARGEST_TEXT", 2000)
    (tmp_path / "a.md").write_text(ARTICLE, "utf-8")
    (tmp_path / name).write_bytes(UNREADABLE[name][0])
    skipped = []
    assert list(read_folder(tmp_path, skipped.append)) == PASSAGES
    [note] = skipped
    assert name in note
    assert UNREADABLE[name][1] in note


STAFF_NOTE = (
    '<h1>Wine</h1>\n<p>It costs 5 €.</p><div id="staff"><p class="a note">Secret.</p></div>'
)


@pytest.mark.parametrize(
    ("css", "is_hidden"),
    [
        (".note { display: none }", True),
        ("h9,\n#staff > p { COLOR: red; Display : NONE !important; }", True),
        ("/* } */ p::before, [class~='note'] { visibility: hidden }", True),
        ("@media only screen { @layer base { div .a { display: none } } }", True),
        ("#staff { color: red; .note { display: none } }", True),
        ("p:no-such-thing { display: none } } .x {} .note { display: none }", True),
        ("@media print { .note { display: none } }", False),
        ("@media screen and (max-width: 600px) { .note { display: none } }", False),
        (".note::after { display: none } .notes { display: none }", False),
        ("/* .note { display: none } */ .note { display: block }", False),
        (".a.note { display: block } .a { display: none }", False),  # as an open tab is
        (".a { display: none } .note { display: flex }", False),
        (".a { display: block !important } #staff .a { display: none }", False),
        (".a { visibility: hidden } @media screen { p.a { visibility: visible } }", False),
        (".note { display: block } .a { display: none }", True),
        ("#staff .a { display: none } p.a.note { display: block }", True),
        (".a { display: none !important } #staff .a { display: block }", True),
        (".a { display: none } .a:hover, .a.open { display: block }", True),
        (".a { display: none } p.a { visibility: visible; display: var(--x) }", True),
        (".a { display: none } @layer x { p.a { display: block } }", True),
        (".a { display: none } @media print { p.a { display: block } }", True),
        (".a { display: none } @media (min-width: 768px) { .a { display: block } }", False),
        (".a { display: none } @media screen and (max-width:40em) { .a { display: flex } }", False),
        (".a { display: none } @media (min-width: 768px) { p { display: block } }", True),
        (".a { display: none } @media print and (min-width: 1px) { .a { display: block } }", True),
        ("#staff { display: none } #staff .a { display: block }", True),
    ],
)
@pytest.mark.parametrize(
    "head",
    [
        "<style>CSS</style>",
        '<link rel="Stylesheet" href="../my%20styles/site.css?v=2">',
        '<link rel="stylesheet" href="/my styles/imports.css">',
    ],
)
def test_what_a_stylesheet_hides_is_left_out(tmp_path, css, is_hidden, head):
    for folder in ("my styles", "help"):
        (tmp_path / folder).mkdir()
    (tmp_path / "my styles/site.css").write_text(css)
    (tmp_path / "my styles/imports.css").write_text('@import "imports.css"; @import url(site.css);')
    (tmp_path / "help/a.html").write_text(head.replace("CSS", css) + STAFF_NOTE, "utf-8")
    [passage] = read_folder(tmp_path, lambda problem: None)
    assert "It costs 5 €." in passage.text
    assert ("Secret." not in passage.text) == is_hidden


@pytest.mark.parametrize(
    "head",
    [
        '<link rel="stylesheet" href="https://cdn.invalid/v5/site.min.css">',
        '<style>@import "//cdn.invalid/site.min.css";</style>',
    ],
)
def test_a_page_waits_for_a_copy_of_a_stylesheet_that_is_on_the_web(tmp_path, head):
    (tmp_path / "help").mkdir()
    (tmp_path / "help/a.html").write_text(head + STAFF_NOTE, "utf-8")
    skipped = []
    assert list(read_folder(tmp_path, skipped.append)) == []
    assert "'site.min.css'" in skipped[0]
    (tmp_path / "site.min.css").write_text(".note { display: none }")
    [passage] = read_folder(tmp_path, skipped.append)
    assert passage.text == "It costs 5 €."


@pytest.mark.parametrize(
    ("head", "style", "is_hidden"),
    [
        ("<style>p { display: none }</style>", "display: block", False),
        ("<style>p { display: none !important }</style>", "display: block", True),
        ('<style>p { display: none }</style><link rel="stylesheet" href="show.css">', "", False),
        ('<style>@import "show.css"; p { display: none }</style>', "", True),
        ('<style>p { display: none }</style><style>@import "show.css" print;</style>', "", True),
        ('<style>p{display:none}</style><link rel="alternate stylesheet" href=show.css>', "", True),
    ],
)
def test_the_rule_that_a_browser_would_obey_decides(tmp_path, head, style, is_hidden):
    (tmp_path / "show.css").write_text("p { display: block }")
    (tmp_path / "a.html").write_text(f'{head}<div>Wine.</div><p style="{style}">Tab.</p>')
    [passage] = read_folder(tmp_path, lambda problem: None)
    assert ("Tab." not in passage.text) == is_hidden


def test_a_font_from_the_web_hides_nothing_and_an_inline_style_may(tmp_path):
    font = '<link rel="stylesheet" href="https://fonts.googleapis.com/css2?family=Lato">'
    page = f'{font}<p>Shown.</p><p style="visibility: collapse">Secret.</p>'
    (tmp_path / "a.html").write_text(page)
    assert [passage.text for passage in read_folder(tmp_path)] == ["Shown."]


def test_a_page_is_read_again_when_its_stylesheet_changes(tmp_path, db):
    (tmp_path / "a.html").write_text('<link rel="stylesheet" href="a.css">' + STAFF_NOTE, "utf-8")
    for css, found in [("", 1), (".note { display: none }", 0)]:
        (tmp_path / "a.css").write_text(css)
        update_index(db, tmp_path, lambda problem: None)
        assert len(search(db, "secret")) == found


def test_hidden_files_and_links_are_not_published(tmp_path):
    (tmp_path / "docs/.git").mkdir(parents=True)
    for name in ("secret.md", "docs/.git/secret.md", "docs/.secret.md"):
        (tmp_path / name).write_text("secret")
    link(tmp_path / "docs/link.md", tmp_path / "secret.md")
    skipped = []
    assert list(read_folder(tmp_path / "docs", skipped.append)) == []
    assert len(skipped) == 1
    assert "link.md" in skipped[0]
    with pytest.raises(CourseError, match="no folder"):
        list(read_folder(tmp_path / "missing"))


def test_splitting_loses_no_word_and_keeps_passages_short_and_ids_apart():
    chance = random.Random(1)
    parts = ["\n", "\n\n", "\n# ", "\n### ", "\n```\n", "\n---\n", "\n- ", "\n> ", ":\n\n1. "]
    parts += ["y " * 700, "酒" * 500, "<p>", "</div>", "<td>", "<tr>", "<dd>", "<h2>", *[" "] * 9]
    for _ in range(200):
        words = [f"w{number}x" for number in range(chance.randrange(1, 40))]
        passages = split("a.md", "".join(f" {word} {chance.choice(parts)}" for word in words))
        kept = " ".join(f"{passage.heading} {passage.text}" for passage in passages)
        assert [word for word in words if word not in kept] == []
        assert all(0 < len(passage.text.encode()) <= LONGEST_PASSAGE for passage in passages)
        assert len({passage.id for passage in passages}) == len(passages)


@pytest.mark.parametrize(
    ("query", "right", "other"),
    [
        ("运费是多少？", "每单的运费为五元。", "商店周日休息。"),
        ("酒", "我们卖啤酒和水。", "商店周日休息。"),
        ("usb", "请使用USB接口。", "商店周日休息。"),
        ("返品できますか", "未開封の商品は返品を承ります。", "日曜日は休みです。"),
        ("ﾜｲﾝ", "ワインの配送", "ビールの配送"),
        ("배송비가 얼마예요?", "배송비는 오천 원입니다.", "일요일은 쉽니다."),
        ("ค่าส่งเท่าไร", "ค่าส่งห้าสิบบาท", "ร้านปิดวันอาทิตย์"),
        ("वापसी", "सामान की वापसी सात दिन में", "दुकान रविवार को बंद है"),
        ("valparaiso", "Three days to Valparaíso", "One day to Santiago"),
        ("A-12/x", "The part A-12/x is a valve for the tap", "B-12/x"),
    ],
)
def test_any_script_and_any_code_is_found(db, query, right, other):
    fillers = [f"Filler {n}" for n in range(5)]
    build_index(db, [Passage(text, "", text) for text in (other, right, *fillers)])
    assert search(db, query)[0].text == right


def test_any_query_is_only_words(db):
    build_index(db, PASSAGES)
    chance = random.Random(1)
    parts = [*"\"'()*^:-+{}.,;_\0\ud800é上\u0301", " ", " NOT ", " AND ", " NEAR(", "text:", "x"]
    for _ in range(500):
        noise = "".join(chance.choices(parts, k=chance.randrange(8)))
        assert search(db, noise) == []
        assert search(db, f"{noise} costing") == PASSAGES[:1]


def test_only_changed_files_are_read_again(db, tmp_path, monkeypatch):
    opened, read_file, skipped = [], searching.read_file, []
    monkeypatch.setattr(searching, "read_file", lambda *a: opened.append(a[1]) or read_file(*a))
    build_index(db, PASSAGES)  # as an older desk left it
    for name in ("a.md", "b.md", "c.md", "bad.pdf"):
        (tmp_path / name).write_text(f"wine {name}")
    assert [update_index(db, tmp_path, skipped.append) for _ in range(2)] == [3, 3]
    assert len(opened) == 4
    assert len(skipped) == 2
    (tmp_path / "a.md").write_text("wine, changed")
    (tmp_path / "c.md").unlink()
    assert update_index(db, tmp_path, skipped.append) == 2
    assert opened[4:] == ["a.md"]
    assert {one.text for one in search(db, "wine", 9)} == {"wine, changed", "wine b.md"}


def test_many_files_are_read_on_several_cores_with_the_same_result(db, tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "WORTH_MORE_CORES", 0)
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text(ARTICLE, "utf-8")
    assert update_index(db, tmp_path, pytest.fail) == 4
    assert set(search(db, "wine", 9)) == set(read_folder(tmp_path))


def test_the_old_index_serves_and_others_can_write_until_the_new_one_is_whole(
    tmp_path, monkeypatch
):
    (folder := tmp_path / "documents").mkdir()
    (folder / "a.md").write_text(ARTICLE, "utf-8")

    def interrupted(*given):
        with closing(sqlite3.connect(tmp_path / "desk.db", timeout=0)) as other:
            other.execute("CREATE TABLE answers (text)")
        raise KeyboardInterrupt

    with closing(sqlite3.connect(tmp_path / "desk.db")) as db:
        update_index(db, folder, pytest.fail)
        (folder / "a.md").write_text("")
        with pytest.raises(CourseError, match="No text"):
            update_index(db, folder, print)
        monkeypatch.setattr(searching, "read_file", interrupted)
        with pytest.raises(KeyboardInterrupt):
            update_index(db, folder, print)
        assert search(db, "cost") == PASSAGES[:1]
