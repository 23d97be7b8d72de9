"""`course model`: serve the recording model, or another, until Ctrl-C."""

import ipaddress
import os
import socket
from pathlib import Path

from helpers.commands.model.server import Address, new_key, serving
from helpers.commands.on_demand import user_cache


def run(file: Path | None, port: int, host: str) -> int:
    key = os.environ.get("LLAMA_API_KEY") or (_kept_key() if _is_loopback(host) else new_key())
    with serving(file, Address(host, port), key) as server:
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        print("Ready. To use it, put these lines in .env, in place of any with the same names:\n")
        for setting, value in server.settings(name).items():
            print(f"{setting}={value}")
        if not _is_loopback(host):
            print("\nAnyone who has that key can use it. The connection is not encrypted.")
        print("\nCtrl-C stops it.", flush=True)
        try:
            raise server.wait_for_failure()
        except KeyboardInterrupt:
            return 0


def _kept_key() -> str:
    """The same at every start, so that the lines in .env go on working."""
    path = user_cache() / "model-key"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    if not (key := path.read_text().strip()):
        path.write_text(key := new_key())
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
