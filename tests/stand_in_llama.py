"""Stands in for llama-server. It answers every request with how it was started."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        started = {"words": sys.argv, "key": os.environ.get("LLAMA_API_KEY"), "pid": os.getpid()}
        self.wfile.write(json.dumps(started).encode())


if last_words := os.environ.get("LAST_WORDS"):
    sys.exit(f"loading\n{last_words}\ncleaning up")
HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
