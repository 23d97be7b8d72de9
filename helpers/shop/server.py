"""Runs the service on this machine, until Ctrl-C."""

import os
import socket
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI

STOPPING = "Stopping, once any answer in progress is finished. Press Ctrl-C again to stop now."


class StoppableServer(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:
            # As safe as a crash, which the service is built to survive, and with no traceback.
            print("\nStopped. The page offers any unanswered question again.", flush=True)
            os._exit(130)
        super().handle_exit(sig, frame)
        print(f"\n{STOPPING}", flush=True)


def serve(app: FastAPI, listener: socket.socket | None = None, log_level: str = "info") -> None:
    with suppress(KeyboardInterrupt):  # the usual way to stop
        StoppableServer(uvicorn.Config(app, log_level=log_level)).run(
            [listener] if listener else None
        )
