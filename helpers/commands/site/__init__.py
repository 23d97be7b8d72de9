"""`course site`: pages, slides and the browser version, with nothing loaded from elsewhere."""

from pathlib import Path

from helpers.commands.site.folder import rebuilding
from helpers.commands.site.lite import write_lite
from helpers.commands.site.pages import Site
from helpers.commands.site.sources import Sources
from helpers.languages import NAMES


def run(folder: Path, lite: bool = False, lang: str | None = None) -> int:
    sources = Sources()
    with rebuilding(folder) as draft:
        site = Site(draft, sources, front=lang or sources.language, lite=lite)
        site.write()
        if lite:
            write_lite(draft / "lite", sources, site.pictures)
    names = ", ".join(NAMES[code] for code in sources.languages)
    print(f"Wrote the course in {names}. Open {folder / 'index.html'}")
    if lite:
        print(f'To run the lessons, serve it: python3 -m http.server --directory "{folder}"')
    return 0
