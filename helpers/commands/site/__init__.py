"""`course site`: pages, slides and the browser version, with nothing loaded from elsewhere."""

from itertools import groupby
from pathlib import Path
from textwrap import fill

from helpers.commands.site.folder import rebuilding
from helpers.commands.site.lite import write_lite
from helpers.commands.site.pages import Site
from helpers.commands.site.sources import Sources
from helpers.commands.translation.languages import NAMES
from toolcalling.text import printable


def run(folder: Path, lite: bool = False, lang: str | None = None) -> int:
    with rebuilding(folder) as draft:
        sources = Sources()
        site = Site(draft, sources, top=lang or sources.language, lite=lite)
        site.write()
        if lite:
            write_lite(draft / "lite", sources)
    _account_for(sources, {*sources.files, *sources.data} if lite else site.files)
    names = ", ".join(NAMES[code] for code in sources.languages)
    print(f"Wrote the course in {names}. Open {folder / 'index.html'}")
    if lite:
        print(f'To run the lessons, serve it: python3 -m http.server --directory "{folder}"')
    return 0


def _account_for(sources: Sources, files: set[str]) -> None:
    """Name every file that was taken or left, so that neither is a surprise."""
    recordings = {name for name in files if name.startswith("data/recordings/")}
    _list("Published", [*sources.pages(), *sorted(files - recordings)])
    if left_out := sources.left_out():
        _list("Left out", left_out)
        print("To add a notebook, record it. To add a page, link to it from README.md or a lesson.")


def _list(title: str, names: list[str]) -> None:
    print(f"{title}:")
    for folder, paths in groupby(sorted(map(Path, names), key=_folder), _folder):
        line = printable(f"{folder}/  {', '.join(path.name for path in paths)}")
        print(
            fill(line, 100, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)
        )


def _folder(path: Path) -> str:
    return path.parent.as_posix()
