"""`course model`: serve the recording model, or another, until Ctrl-C."""

import ipaddress
import os
import socket
from pathlib import Path

from helpers.commands.model.server import Address, new_key, serving


def run(file: Path | None, port: int, host: str) -> int:
    key = os.environ.get("LLAMA_API_KEY") or (None if _is_loopback(host) else new_key())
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


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
