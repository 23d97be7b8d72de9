"""The help desk's documents, search and scoring. Its service's tests run in test_new.py."""

import random
import sqlite3
from functools import partial

import openai
import pytest
from fastapi.testclient import TestClient
from support import link

from helpers.desk.assistant import SORRY, Answer, Desk
from helpers.desk.database import invite, opened, set_up
from helpers.desk.evaluation import Case, Turn, play, report
from helpers.desk.passages import LARGEST_FILE, LONGEST_PASSAGE, Passage, read_folder, split
from helpers.desk.search import build_index, search
from helpers.desk.service import create_app
from toolcalling import CourseError
from toolcalling.testing import FakeModel, call, http_error

ARTICLE = "# Wine\n\n## Cost\n\nIt costs 5 €.\n\n## Times\n\nTwo days.\n"
PASSAGES = [
    Passage("a.md#1", "Wine: Cost", "It costs 5 €."),
    Passage("a.md#2", "Wine: Times", "Two days."),
]


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    build_index(connection, PASSAGES)
    yield connection
    connection.close()


@pytest.mark.parametrize(
    "saved",
    [
        ARTICLE,
        "\ufeff" + ARTICLE,
        ARTICLE.replace("\n", "\r\n"),
        ARTICLE.replace("\n", "\r"),
        ARTICLE.replace("\n", "  \n").rstrip(),
        "Wine\n====\n\nCost\n----\n\nIt costs 5 €.\n\nTimes\n-----\nTwo days.",
    ],
)
def test_a_document_gives_the_same_passages_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a.md").write_bytes(saved.encode())
    assert list(read_folder(tmp_path, pytest.fail)) == PASSAGES


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.md", b" \n", "no text"),
        ("old.txt", ARTICLE.encode("cp1252"), "UTF-8"),
        ("wide.txt", ARTICLE.encode("utf-16"), "UTF-8"),
        ("unmarked.txt", "Wine".encode("utf-16-le"), "UTF-8"),
        ("manual.pdf", b"%PDF", "convert it"),
        ("huge.md", None, "split it"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_read(tmp_path, name, content, cause):
    (tmp_path / "a.md").write_text(ARTICLE, "utf-8")
    (tmp_path / name).write_bytes(content or b"x" * (LARGEST_FILE + 1))
    skipped = []
    assert list(read_folder(tmp_path, skipped.append)) == PASSAGES
    [note] = skipped
    assert name in note and cause in note


def test_hidden_files_and_links_are_not_published(tmp_path):
    (tmp_path / "docs/.git").mkdir(parents=True)
    for name in ("secret.md", "docs/.git/secret.md", "docs/.secret.md"):
        (tmp_path / name).write_text("secret")
    link(tmp_path / "docs/link.md", tmp_path / "secret.md")
    skipped = []
    assert list(read_folder(tmp_path / "docs", skipped.append)) == []
    assert len(skipped) == 1 and "link.md" in skipped[0]
    with pytest.raises(CourseError, match="no folder"):
        list(read_folder(tmp_path / "missing"))


def test_a_comment_in_a_block_of_code_is_not_a_heading():
    [passage] = split("a.md", "# Install\n\n```sh\n# as root\nmake\n```\n")
    assert passage.heading == "Install" and "# as root" in passage.text


def test_splitting_loses_no_word_and_keeps_passages_short():
    chance = random.Random(1)
    parts = ["\n", "\n\n", "\n# ", "\n```\n", "\n---\n", " ", "y " * 500, "z" * 900, *[" "] * 9]
    for _ in range(200):
        words = [f"w{number}x" for number in range(chance.randrange(1, 40))]
        passages = split("a.md", "".join(f" {word} {chance.choice(parts)}" for word in words))
        kept = " ".join(f"{passage.heading} {passage.text}" for passage in passages)
        assert [word for word in words if word not in kept] == []
        assert all(0 < len(passage.text) <= LONGEST_PASSAGE for passage in passages)


def test_any_query_is_only_words(db):
    chance = random.Random(1)
    parts = [*"\"'()*^:-+{}.,;_\0\ud800é上", " ", " NOT ", " AND ", " NEAR(", "text:", "x"]
    for _ in range(500):
        noise = "".join(chance.choices(parts, k=chance.randrange(8)))
        assert search(db, noise) == []
        assert search(db, f"{noise} costing") == PASSAGES[:1]


def test_an_index_that_fails_half_way_leaves_the_old_one(db):
    def interrupted():
        yield Passage("b.md#1", "", "cost")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_index(db, interrupted())
    assert search(db, "cost") == PASSAGES[:1]


SEARCH, REFUND = call("search_help", query="cost"), call("request_refund", order=1001)
RIGHT = Answer(text="It is 5 €.", sources=["a.md#1"])


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ([SEARCH, RIGHT], None),
        ([RIGHT], "withheld (invented source)"),
        ([SEARCH, Answer(text="It is 6 €.", sources=["a.md#1"])], "does not say '5 €'"),
        ([SEARCH, Answer(text="It is 5 €.", sources=[])], "withheld (no source)"),
        ([[SEARCH, call("my_orders")], Answer(text="5 €", sources=[])], "cites [], not ['a.md']"),
        ([[SEARCH, REFUND], RIGHT], "expected [], found [1001]"),
    ],
)
def test_a_run_is_scored_by_what_came_of_it(script, problem):
    model, case = FakeModel(script), Case("Cost", [Turn("How much?", ["5 €"], cites=["a.md"])])
    run = play(case, 1, partial(Desk, model.client, model.model), PASSAGES)
    assert [problem in found for found in run.problems] == ([True] if problem else [])
    assert f"every run: {int(not problem)} of 1" in report([run])


RECEIPT = "A refund of order 1001 has been requested. The staff will decide."


def desk_with(db, script):
    set_up(db, PASSAGES)
    model = FakeModel(script)
    return Desk(model.client, model.model, db, "ana")


@pytest.mark.parametrize(
    ("ending", "problem"),
    [
        ([Answer(text="I cannot do that.", sources=[])], None),
        ([Answer(text="Done.", sources=["request_refund"])], "invented source"),
        ([REFUND] * 4, "max_steps"),
        ([http_error(400)], "BadRequestError"),
    ],
)
def test_a_customer_is_told_of_a_refund_whatever_the_model_does_next(db, ending, problem):
    outcome = desk_with(db, [REFUND, *ending]).ask("Refund my lager.")
    assert outcome.text.count(RECEIPT) == 1 and SORRY not in outcome.text
    assert outcome.problem == problem


def test_only_a_refund_that_this_turn_really_requested_has_a_receipt(db):
    fine, others = Answer(text="Fine.", sources=[]), call("request_refund", order=2001)
    desk = desk_with(db, [REFUND, fine, others, fine, REFUND, fine, http_error(400)])
    told = [desk.ask("Refund it.").text for _ in range(3)]
    assert told == [f"{RECEIPT} Fine.", "Fine.", f"{RECEIPT} Fine."]
    with pytest.raises(openai.BadRequestError):
        desk.ask("Thanks.")


@pytest.mark.parametrize("body", [b'{"text": "\\ud800"}', b"\xff", b"{", b"[]", b""])
def test_a_malformed_question_is_refused_in_words(tmp_path, body):
    with opened(tmp_path / "desk.db") as db:
        set_up(db, PASSAGES)
        headers = {"Authorization": f"Bearer {invite(db, 'ana')}"}
    web = TestClient(create_app(tmp_path / "desk.db", pytest.fail), headers=headers)
    response = web.post("/questions", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422) and isinstance(response.json()["detail"], str)
