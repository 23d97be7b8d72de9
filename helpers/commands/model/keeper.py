"""Run a program for as long as this process's standard input stays open.

Whoever holds the other end may exit, crash or be killed: the system closes the pipe all the same.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading

_PR_SET_PDEATHSIG = 1


def main(command: list[str]) -> int:
    on_linux = sys.platform == "linux"
    program = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, preexec_fn=_die_with_keeper if on_linux else None
    )
    signal.signal(signal.SIGTERM, lambda *_: program.kill())

    def watch() -> None:
        os.read(0, 1)
        program.kill()  # it has nothing to save, and a polite request waits for the reply in hand

    threading.Thread(target=watch, daemon=True).start()
    code = program.wait()
    return code if code >= 0 else 128 - code  # as a shell reports a signal


def _die_with_keeper() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
