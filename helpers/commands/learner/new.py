"""`course new`: the help desk of lessons 17 to 19, as a project that stands by itself."""

from importlib.metadata import version
from pathlib import Path

import toolcalling
from helpers.commands.shared.notebooks import files_in
from helpers.replay.folder import PACKAGE, SHIPPED, write_new
from toolcalling import CourseError

DESK = PACKAGE / "desk"
LIBRARY = Path("vendor/toolcalling")
# At the versions in use here, because the recorded requests were made with them.
PINNED = """
    beautifulsoup4 cssselect2 docutils fastapi httpx2 mammoth markdown-it-py openai
    opentelemetry-sdk pydantic pypdfium2 pytest tinycss2 uvicorn
""".split()  # noqa: SIM905


def run(folder: Path) -> int:
    files = _project()
    # A folder may hold a new repository, or what an interrupted run had written.
    if folder.is_file() or any(_is_foreign(path, folder, files) for path in folder.rglob("*")):
        raise CourseError(f"{folder} is already in use, so nothing was written. Name a new folder.")
    for path, content in files.items():
        write_new(folder / path, content)
    print(f"Wrote a help desk project into {folder}. Its README.md says how to go on.")
    print("Go into that folder, make a new virtual environment, and run:")
    print("    pip install -r requirements.txt\n    pytest")
    return 0


def _project() -> dict[Path, bytes]:
    files = {_place_of(path.relative_to(DESK)): path.read_bytes() for path in files_in(DESK)}
    # The library is on no package index, so the project carries its source.
    source = Path(toolcalling.__file__).parent
    for path in files_in(source):
        files[LIBRARY / "src/toolcalling" / path.relative_to(source)] = path.read_bytes()
    for name in ("pyproject.toml", "README.md"):
        files[LIBRARY / name] = (SHIPPED / "toolcalling" / name).read_bytes()
    lines = [f"./{LIBRARY.as_posix()}", *(f"{name}=={version(name)}" for name in PINNED)]
    files[Path("requirements.txt")] = "".join(f"{line}\n" for line in lines).encode()
    return files


def _place_of(path: Path) -> Path:
    """A hidden file is kept as dot-NAME, so that git and the wheel treat it as any other."""
    if path.parts[0] == "project":
        return Path(*(part.replace("dot-", ".") for part in path.parts[1:]))
    return path if path.parts[0] == "documents" else "desk" / path


def _is_foreign(found: Path, folder: Path, files: dict[Path, bytes]) -> bool:
    path = found.relative_to(folder)
    if path.parts[0] in (".git", ".venv", ".DS_Store") or (
        found.is_dir() and not found.is_symlink()
    ):
        return False
    return path not in files or found.read_bytes() != files[path]
