"""Servers that tests start on loopback."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest

from tests.support import wait_until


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


def start_s3(commands):
    """MinIO, with the bucket `bucket`. It refuses what is signed for another region than its own."""
    port, user, secret = free_port(), "tester", "a-secret-of-this-test"
    (commands.folder / "s3/bucket").mkdir(parents=True)
    commands.env |= {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": secret, "MINIO_SITE_REGION": "eu-west-3"}
    commands.env |= {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": secret, "AWS_DEFAULT_REGION": "eu-west-3"}
    commands.env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    commands.env |= {"AWS_RETRY_MODE": "standard", "AWS_MAX_ATTEMPTS": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = commands.start("server", "s3", "--address", f"127.0.0.1:{port}", program=[program("minio")], **quiet)
    wait_until(lambda: is_listening(port), server)
    return server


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

        def do_PUT(self):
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
