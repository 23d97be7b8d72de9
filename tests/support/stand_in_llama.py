"""Stands in for llama-server. A GET is told how it was started, and a POST gets its body back.

That comes in two halves, and the second is held back until somebody gets /v1/release.
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

released = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/release":
            released.set()
        self.begin()
        started = {"words": sys.argv, "key": os.environ["LLAMA_API_KEY"]}
        self.wfile.write(json.dumps(started).encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.begin()
        self.wfile.write(b"first " + body + b"\n")
        released.wait()
        self.wfile.write(b"second " + body + b"\n")

    def begin(self):
        self.send_response(200)
        self.send_header("Access-Control-Allow-Origin", "*")  # as the real one allows
        self.end_headers()


if last_words := os.environ.get("LAST_WORDS"):
    sys.exit(f"loading\n{last_words}\ncleaning up")
port = int(sys.argv[sys.argv.index("--port") + 1])
ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
