"""The command line: `python -m desk --help`."""

import argparse
import json
import sqlite3
import sys
from collections.abc import Iterable
from typing import TextIO

from toolcalling import CourseError
from toolcalling.text import printable

from .database import LINK_DAYS, abandon_questions, create_tables, invite, opened, revoke
from .passages import Passage
from .places import DOCUMENTS, data_folder
from .search import search, update_index


def parser() -> argparse.ArgumentParser:
    desk = argparse.ArgumentParser("python -m desk")
    add = desk.add_subparsers(dest="command", required=True).add_parser
    add("index", help="read the documents that have changed; a running service sees them at once")
    add("search", help="show the passages that a query finds").add_argument("query")
    asking = add("ask", help="ask one question, as a customer")
    asking.add_argument("question")
    asking.add_argument("--customer", default="ana")
    asking.add_argument("--json", action="store_true", help="print one JSON object")
    inviting = add("invite", help="print a sign-in link, in place of that person's last one")
    inviting.add_argument("name")
    inviting.add_argument("--staff", action="store_true")
    inviting.add_argument("--days", type=days, default=LINK_DAYS, help="until the link expires")
    inviting.add_argument("--url", help="the address at which people reach the desk")
    add("revoke", help="end a person's sign-in link").add_argument("name")
    serving = add("serve", help="run the web service")
    serving.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in")
    serving.add_argument("--workers", type=int, default=1)
    for command in (inviting, serving):
        command.add_argument("--port", type=int, default=8000)
    return desk


def days(text: str) -> float:
    if not 0 < float(text) <= 3650:
        raise argparse.ArgumentTypeError("give a number over 0, and up to 3650")
    return float(text)


def say(text: str, to: TextIO | None = None) -> None:
    print(printable(text), file=to, flush=True)  # no document or model can control the terminal


def note(text: str) -> None:
    say(text, sys.stderr)


def show(passages: Iterable[Passage]) -> None:
    for passage in passages:
        say(f"\n[{passage.id}] {passage.heading}\n{passage.text}")


def ask(db: sqlite3.Connection, given: argparse.Namespace) -> None:
    import openai  # slow to import, and `search` does without it

    from .wiring import desk_maker

    try:
        outcome = desk_maker()(db, given.customer).ask(given.question)
    except openai.OpenAIError as error:
        raise CourseError(str(error)) from None
    if given.json:
        said, fields = outcome.as_json(), ("kind", "text", "sources", "requests", "tokens")
        return print(json.dumps({name: said[name] for name in fields}))
    say(f"\n{outcome.text}")
    if outcome.problem:
        say(f"(The model's answer was withheld: {outcome.problem}.)")
    if outcome.waiting:
        say("(Nothing was filed. A customer confirms this on the web page.)")
    show(outcome.sources)


def serve(db: sqlite3.Connection, given: argparse.Namespace) -> None:
    import uvicorn

    abandon_questions(db)
    say("To sign in, open the link that `python -m desk invite ana` prints.")
    app = f"{__package__}.wiring:app"
    uvicorn.run(app, factory=True, host=given.host, port=given.port, workers=given.workers)


def main(db: sqlite3.Connection, given: argparse.Namespace) -> None:
    create_tables(db)
    if given.command == "invite":
        url = (given.url or f"http://127.0.0.1:{given.port}").rstrip("/")
        return say(f"{url}/#{invite(db, given.name, given.staff, given.days)}")
    if given.command == "revoke":
        if not revoke(db, given.name):
            raise CourseError(f"Nobody called {given.name!r} has been invited.")
        return say(f"The link of {given.name} no longer works.")
    count = update_index(db, DOCUMENTS, note)  # every time, so that the index is never out of date
    if given.command == "index":
        return say(f"Indexed {count:,} passages.")
    if given.command == "search":
        return show(found) if (found := search(db, given.query)) else say("Nothing was found.")

    from .wiring import is_live

    if not is_live():
        note("No model is set up in .env, so replies come from the evaluation's recordings.")
    ask(db, given) if given.command == "ask" else serve(db, given)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = parser().parse_args()
    try:
        with opened(data_folder() / "desk.db") as database:
            main(database, arguments)
    except (CourseError, sqlite3.Error, OSError) as error:
        sys.exit(printable(str(error)))
