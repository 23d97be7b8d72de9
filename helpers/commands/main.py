"""Read the command line, and run that command's module."""

import argparse
import io
import sys
from importlib import import_module
from pathlib import Path

from helpers.commands.translation.languages import available
from toolcalling import CourseError
from toolcalling.text import printable

MODULES = {
    "lab": "learner.lab",
    "model": "learner.model",
    "doctor": "learner.doctor",
    "chat": "learner.chat",
    "serve": "learner.serve",
    "fresh": "learner.fresh",
    "init": "learner.init",
    "new": "learner.new",
    "report": "teacher.report",
    "check": "author.check",
    "record": "author.record",
    "translate": "author.translate",
    "site": "site",
}


def parser() -> argparse.ArgumentParser:
    course = argparse.ArgumentParser("course", description="A course on LLM function calling.")
    commands = course.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, does: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=does, allow_abbrev=False)

    which = "a number such as 3, or a name; all of them if left out"
    lab = add("lab", "open JupyterLab on lesson 00; other options go to JupyterLab")
    lab.add_argument("--model", action="store_true", help="explore, on the recording model")
    model = add("model", "fetch the recording model, and serve it")
    for serves in (lab, model):
        serves.add_argument("--file", metavar="GGUF", type=Path, help="serve this model instead")
    model.add_argument("--port", metavar="N", type=int, default=8080, help="8080 if left out")
    model.add_argument(
        "--host", metavar="ADDRESS", default="127.0.0.1", help="0.0.0.0 serves a class"
    )
    model.add_argument("--site", metavar="DIR", type=Path, help="also serve this built site")

    check = add("check", "run lessons with nbval, and compare their outputs with the saved ones")
    check.add_argument("lessons", nargs="*", metavar="LESSON", help=which)
    check.add_argument("--live", action="store_true", help="use the server; compare nothing")

    record = add("record", "run lessons live, then replace their recordings and saved outputs")
    record.add_argument("lessons", nargs="*", metavar="LESSON", help=f"{which}; or chat")
    record.add_argument("--missing", action="store_true", help="send only what is not recorded")
    record.add_argument("--keep-weather", action="store_true", help="replay the weather")
    record.add_argument("--offline", action="store_true", help="refresh saved outputs only")
    record.add_argument("--prune", action="store_true", help="drop exchanges that no cell uses")

    add("doctor", "check the set-up; the output is safe to paste in public")
    add("chat", "talk to the liquor-store assistant")
    serve = add("serve", "run lesson 15's liquor-store service, with a page to chat on")
    serve.add_argument("--port", metavar="N", type=int, default=8000, help="8000 if left out")
    serve.add_argument(
        "--database", metavar="FILE", type=Path, default="shop.db", help="shop.db if left out"
    )
    fresh = add("fresh", "make a clean copy of a lesson, beside your own")
    fresh.add_argument("lesson", metavar="LESSON")
    site = add("site", "write static pages and slides")
    site.add_argument("folder", metavar="DIR", type=Path)
    site.add_argument("--lite", action="store_true", help="add DIR/lite, which runs in a browser")
    init = add("init", "copy the course into a folder, overwriting nothing")
    init.add_argument("folder", metavar="DIR", type=Path)
    new = add("new", "start a project of your own, from the help desk of lessons 17 to 19")
    new.add_argument("folder", metavar="DIR", type=Path)
    report = add("report", "say who passed which exercise, from a folder of handed-in notebooks")
    report.add_argument("folder", metavar="DIR", type=Path)
    report.add_argument("--csv", metavar="FILE", type=Path, help="also write a gradebook")
    report.add_argument(
        "--by", metavar="LAYOUT", help="where the names are: folder, file, moodle..."
    )
    translate = add("translate", "update the translations' catalogues, and list what is missing")
    translate.add_argument("languages", nargs="*", metavar="LANG", help="es, ja or zh")
    if languages := available():
        for name in ("init", "lab", "site"):
            commands.choices[name].add_argument(
                "--lang", choices=["en", *languages], help="the language of the lessons"
            )
    return course


def main(words: list[str] | None = None) -> int:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every terminal has a letter for 上海
    course = parser()
    known, rest = course.parse_known_args(words)
    options = vars(known)
    command = options.pop("command")
    if command == "lab":
        options["extra"] = rest
    elif rest:
        course.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        module = import_module(f"helpers.commands.{MODULES[command]}")
        return int(module.run(**options))
    except (CourseError, OSError) as error:
        print(printable(f"course {command}: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\ncourse {command}: interrupted.", file=sys.stderr)
        return 130
