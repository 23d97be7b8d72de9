"""What `!course fresh 3` does in a browser, which has no shell."""

import importlib
import re
import sys
from pathlib import Path

RECORDINGS = Path(__file__).parents[1] / "data/recordings"
FRESH = re.compile(r"(?:course|python3? +\S*start\.py) +fresh +(\S+)")


def run_command(line: str) -> None:
    if not (asked := FRESH.fullmatch(line.strip())):
        print(
            "A browser has no terminal, and the only command that works here is `!course fresh`, "
            "as in `!course fresh 3`. The Course menu has more.",
            file=sys.stderr,
        )
        return
    wanted = asked[1].removesuffix(".ipynb")
    lessons = [path.stem for path in sorted(RECORDINGS.glob("*.json"))]
    for lesson in lessons:
        if lesson == wanted or lesson.partition("_")[0] == wanted.zfill(2):
            importlib.import_module("browser_host").tellPage("fresh", f"{lesson}.ipynb")
            print(f"Opening a clean copy of {lesson}. Your own stays as you left it.")
            return
    print(f"There is no lesson {wanted}.", file=sys.stderr)
