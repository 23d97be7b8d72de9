"""The command line: `python -m desk --help`."""

import argparse
import sqlite3
import sys

import openai

from toolcalling import CourseError
from toolcalling.text import printable

from . import wiring
from .database import invite, opened, set_up
from .passages import read_folder
from .search import search


def parser() -> argparse.ArgumentParser:
    desk = argparse.ArgumentParser("python -m desk")
    add = desk.add_subparsers(dest="command", required=True).add_parser
    add("index", help="read documents/ again; a running service sees the change at once")
    add("search", help="show the passages that a query finds").add_argument("query")
    asking = add("ask", help="ask one question, as a customer")
    asking.add_argument("question")
    asking.add_argument("--customer", default="ana")
    inviting = add("invite", help="print a sign-in link, in place of that person's last one")
    inviting.add_argument("name")
    inviting.add_argument("--staff", action="store_true")
    serving = add("serve", help="run the web service, on this machine only")
    serving.add_argument("--workers", type=int, default=1)
    for command in (inviting, serving):
        command.add_argument("--port", type=int, default=8000)
    return desk


def say(text: str) -> None:
    print(printable(text), flush=True)  # a document or a model cannot control the terminal


def index(db: sqlite3.Connection) -> None:
    count = set_up(db, list(read_folder(wiring.DOCUMENTS, say)))
    if not count:
        raise CourseError(f"No text was found in {wiring.DOCUMENTS}. Put your documents there.")
    say(f"Indexed {count:,} passages.")


def ask(db: sqlite3.Connection, customer: str, question: str) -> None:
    try:
        outcome = wiring.desk_maker()(db, customer).ask(question)
    except CourseError:
        if wiring.is_live():
            raise
        raise CourseError(wiring.NOT_RECORDED) from None
    say(f"\n{outcome.text}")
    if outcome.problem:
        say(f"(The model's answer was withheld: {outcome.problem}.)")
    for id, text in outcome.sources.items():
        say(f"\n[{id}]\n{text}")


def main(given: argparse.Namespace) -> None:
    with opened(wiring.DATABASE) as db:
        if given.command == "invite":
            return say(f"http://127.0.0.1:{given.port}/#{invite(db, given.name, given.staff)}")
        index(db)  # every time, so that the index is never out of date
        if given.command == "search":
            for passage in search(db, given.query):
                say(f"\n[{passage.id}] {passage.heading}\n{passage.text}")
        if given.command in ("ask", "serve") and not wiring.is_live():
            say("No model is set up in .env, so replies come from the evaluation's recording.")
        if given.command == "ask":
            ask(db, given.customer, given.question)
    if given.command == "serve":
        import uvicorn

        say("To sign in, open the link that `python -m desk invite ana` prints.")
        uvicorn.run(f"{wiring.__name__}:app", factory=True, port=given.port, workers=given.workers)


if __name__ == "__main__":
    try:
        main(parser().parse_args())
    except (CourseError, openai.OpenAIError, sqlite3.Error, OSError) as error:
        sys.exit(printable(str(error)))
