"""A real Ray head and worker nodes, each a process of its own on loopback."""

import contextlib
import subprocess
import sys
import tempfile

import psutil

from tests.servers import free_port
from tests.support import wait_until

# `ray start`, less the server that asks the cloud's metadata addresses where it runs, two helpers that are slow
# to start, and its refusal to add a node under the setting that keeps every listener on loopback.
_START = """
import types
from ray._private.node import Node
from ray.scripts import scripts
scripts.ray_constants = types.SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
Node.start_api_server = Node.start_monitor = Node.start_log_monitor = lambda *arguments, **options: None
scripts.main()
"""


class RayCluster:
    """The head has no CPUs to offer, so all work lands on the nodes."""

    def __init__(self, commands):
        self._commands, self._processes, self._stack = commands, [], contextlib.ExitStack()
        self.address = f"127.0.0.1:{free_port()}"
        commands.env |= {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "the-token-of-this-test",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # or the other tests would starve its workers
            "GLOO_SOCKET_IFNAME": "lo",
        }

    def __enter__(self):
        self._folder = self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        port = self.address.split(":")[1]
        self._start(
            "--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={self._folder}"
        )
        return self

    def __exit__(self, *error):
        for process in self._processes[::-1]:
            self.kill(process)
        self._stack.close()

    def add_node(self, cpus=2):
        return self._start(f"--address={self.address}", f"--num-cpus={cpus}")

    def kill(self, node):
        with contextlib.suppress(psutil.NoSuchProcess):
            for member in [*psutil.Process(node.pid).children(recursive=True), node]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        node.wait()
        self._processes.remove(node)

    def _start(self, *arguments):
        log = self._commands.folder / f"node-{free_port()}.log"
        ports = ("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0")
        with log.open("w") as output:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-uc",
                    _START,
                    "start",
                    "--block",
                    "--object-store-memory=100000000",
                    *ports,
                    *arguments,
                ],
                cwd=self._folder,
                env=self._commands.env,
                stdout=output,
                stderr=output,
            )
        self._processes.append(process)
        wait_until(lambda: "Ray runtime started" in log.read_text(), process)
        return process
