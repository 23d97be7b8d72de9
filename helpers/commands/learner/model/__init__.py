"""`course model`: serve the recording model, or another, until Ctrl-C."""

import os
import socket
from pathlib import Path
from urllib.parse import quote

from helpers.commands.learner.model.front import kept_key, new_key
from helpers.commands.learner.model.server import serving
from helpers.commands.shared.address import Address
from toolcalling import CourseError


def run(file: Path | None, port: int, host: str, site: Path | None = None) -> int:
    if site:
        _require_site(site)
    address = Address(host, port)
    key = os.environ.get("LLAMA_API_KEY") or (kept_key() if address.is_loopback else new_key())
    with serving(file, address, key, site) as server:
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        print("Ready. To use it, put these lines in .env, in place of any with the same names:\n")
        for setting, value in server.settings(name).items():
            print(f"{setting}={value}")
        if site:
            # A browser never sends what follows the #, so the key reaches no log.
            link = f"{Address(name, server.address.port).url}/#key={quote(key, safe='')}"
            print(f"\nOr open this link, which has the lessons and the model:\n\n{link}")
        if not address.is_loopback:
            print("\nAnyone who has that key can use it. The connection is not encrypted.")
        print("\nCtrl-C stops it.", flush=True)
        try:
            raise server.wait_for_failure()
        except KeyboardInterrupt:
            return 0


def _require_site(folder: Path) -> None:
    """Its files are served with no key, so a wrong folder could give away a .env."""
    from helpers.commands.site.folder import MANIFEST  # slow, as it brings in the site's builder

    if not (folder / MANIFEST).is_file():
        raise CourseError(
            f"{folder} is not a site that `course site` built. Build one in a folder of its own, "
            "as `course site site --lite` does, and give that folder to --site."
        )
