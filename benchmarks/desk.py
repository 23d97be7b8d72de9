"""Measure a project from `course new` on a file in XQuAD's format.

    python benchmarks/desk.py search xquad.en.json
    python benchmarks/desk.py index xquad.en.json
    python benchmarks/desk.py answers xquad.en.json --log answers.jsonl

`answers` needs a model, named in the environment. The first, third, fifth… articles are for
tuning (`--tune`), and the others for the report. All of them are always indexed.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from helpers.desk.evaluation import holds, wilson

Json = dict[str, Any]

PAGE = 3000  # characters
# Run inside the project: for each question on standard input, the texts that a model would get.
SEARCH = """
import json, sqlite3, sys
from desk.assistant import search_help
db = sqlite3.connect("desk.db")
print(json.dumps([[one["text"] for one in search_help(db, q)] for q in json.load(sys.stdin)]))
"""


def python(project: Path, *words: str, given: str = "") -> str:
    command = [sys.executable, *words]
    done = subprocess.run(command, cwd=project, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def fill(project: Path, documents: dict[str, list[str]]) -> None:
    """A Markdown file for each title, in place of whatever was there."""
    shutil.rmtree(project / "documents")
    (project / "documents").mkdir()
    for number, (title, paragraphs) in enumerate(documents.items()):
        text = "\n\n".join([f"# {title.replace('_', ' ')}", *paragraphs])
        (project / f"documents/{number}.md").write_text(text, "utf-8")


def share(name: str, results: list[bool]) -> None:
    hits, (low, high) = sum(results), wilson(sum(results), len(results))
    print(f"{name}: {hits} of {len(results)}, {hits / len(results):.1%} ({low:.0%} to {high:.0%})")


def is_in(text: str, question: Json) -> bool:
    return any(holds(text, answer["text"]) for answer in question["answers"])


def measure_search(project: Path, articles: list[Json], given: argparse.Namespace) -> None:
    fill(project, {one["title"]: [p["context"] for p in one["paragraphs"]] for one in articles})
    python(project, "-m", "desk", "index")
    asked = [q for one in articles[given.first :: 2] for p in one["paragraphs"] for q in p["qas"]]
    found = python(project, "-c", SEARCH, given=json.dumps([q["question"] for q in asked]))
    pairs = zip(asked, json.loads(found), strict=True)
    share("The answer is in the passages", [is_in("\n".join(texts), q) for q, texts in pairs])


def measure_answers(project: Path, articles: list[Json], given: argparse.Namespace) -> None:
    """One paragraph of each article is left out, so its questions have no answer."""
    documents: dict[str, list[str]] = {}
    answerable: list[Json] = []
    unanswerable: list[Json] = []
    for number, article in enumerate(articles):
        kept = list(article["paragraphs"])
        left_out = kept.pop(number % len(kept))
        documents[article["title"]] = [paragraph["context"] for paragraph in kept]
        if number % 2 == given.first:
            answerable += [question for paragraph in kept for question in paragraph["qas"]]
            unanswerable += left_out["qas"]
    fill(project, documents)
    for questions in (answerable, unanswerable):
        random.Random(1).shuffle(questions)
    answerable, unanswerable = answerable[: given.answerable], unanswerable[: given.unanswerable]

    lines = given.log.read_text("utf-8").splitlines() if given.log.exists() else []
    got = {row["id"]: row for row in map(json.loads, lines)}
    asked = answerable + unanswerable
    for place, question in enumerate(asked, 1):
        if question["id"] not in got:
            print(f"{place} of {len(asked)}", end="\r", file=sys.stderr)
            start = time.perf_counter()
            said = python(project, "-m", "desk", "ask", "--json", "--", question["question"])
            row = question | json.loads(said) | {"seconds": time.perf_counter() - start}
            got[question["id"]] = row
            with given.log.open("a", encoding="utf-8") as log:
                print(json.dumps(row), file=log)

    with_one, with_none = ([got[q["id"]] for q in some] for some in (answerable, unanswerable))
    right = [row["kind"] == "answer" and is_in(row["text"], row) for row in with_one]
    share("The answer shown holds the labelled one", right)
    share("A question with no answer gets none", [row["kind"] != "answer" for row in with_none])
    for name, rows in {
        "an answer": with_one,
        "none": with_none,
        "all": with_one + with_none,
    }.items():
        means = {
            key: round(sum(row[key] or 0 for row in rows) / len(rows), 2)
            for key in ("requests", "tokens", "seconds")
        }
        print(f"Means, for {name}: {means}")


def measure_index(project: Path, articles: list[Json], given: argparse.Namespace) -> None:
    paragraphs = [p["context"] for article in articles for p in article["paragraphs"]]
    each = round(PAGE * len(paragraphs) / sum(map(len, paragraphs)))
    source = cycle(paragraphs)

    def seconds(*words: str) -> str:
        start = time.perf_counter()
        python(project, "-m", "desk", *words)
        return f"{time.perf_counter() - start:.1f} s"

    for pages in (5_000, 50_000):
        fill(project, {f"Page {number}": list(islice(source, each)) for number in range(pages)})
        (project / "desk.db").unlink(missing_ok=True)
        print(f"{pages:,} pages: index {seconds('index')}, then search {seconds('search', 'war')}")


if __name__ == "__main__":
    measures = {"search": measure_search, "answers": measure_answers, "index": measure_index}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", type=Path)
    parser.add_argument("--tune", dest="first", action="store_const", const=0, default=1)
    parser.add_argument("--answerable", type=int, default=60)
    parser.add_argument("--unanswerable", type=int, default=30)
    parser.add_argument("--log", type=Path, help="keeps each answer, so that a run can resume")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        arguments.log = arguments.log or Path(scratch, "answers.jsonl")
        python(Path(scratch), "-m", "helpers.commands", "new", "project")
        data = json.loads(arguments.file.read_bytes())["data"]
        measures[arguments.measure](Path(scratch, "project"), data, arguments)
