"""Servers that tests start on loopback."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import threading

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as door:
        return door.getsockname()[1]


def is_listening(port):
    with socket.socket() as door:
        return door.connect_ex(("127.0.0.1", port)) == 0


def program(*names):
    """A test that needs a missing program is skipped, except under .ci/run, which installs them all."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")


@contextlib.contextmanager
def json_server(answer):
    """`answer(request)` returns a status and a body, and perhaps headers. Yields the server's URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(ConnectionError):  # the client has stopped waiting
                self.send_response(status)
                for header in {
                    "Content-Type": "application/json",
                    "Content-Length": len(content),
                    **dict(*headers),
                }.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *arguments):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
