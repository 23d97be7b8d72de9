"""Where the project's files are."""

import os
from pathlib import Path

from toolcalling.plumbing import read_dotenv

PROJECT = Path(__file__).resolve().parent.parent
DOCUMENTS = PROJECT / "documents"
RECORDINGS = PROJECT / "tests/recordings/evaluation"


def data_folder() -> Path:
    """For the database and the traces: DESK_DATA, from the environment or else from `.env`."""
    lines = read_dotenv(PROJECT / ".env", ["DESK_DATA"], os.environ)
    in_file = {line.name: line.value for line in lines}.get("DESK_DATA", "")
    folder = PROJECT / Path(os.environ.get("DESK_DATA") or in_file).expanduser()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder
