"""A real Ray head and worker nodes, each a process of its own on loopback."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.servers import free_port
from tests.support import wait_until

ON_LOOPBACK = {
    "RAY_AUTH_TOKEN": "the-token-of-this-test",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # or the other tests would starve its workers
}


def kill_all(process):
    """With all that it has started."""
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class RayCluster:
    """The head has no CPUs to offer, so all work lands on the nodes."""

    def __init__(self, commands, authentication="token"):
        self._commands, self._stack = commands, contextlib.ExitStack()
        commands.env |= ON_LOOPBACK | {"RAY_AUTH_MODE": authentication}

    def __enter__(self):
        self.folder = self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        head = self._start("--head", "--num-cpus=0", f"--temp-dir={self.folder}")
        wait_until(lambda: (path := Path(self.folder, "ray_current_cluster")).exists() and path.stat().st_size, head)
        self.address = Path(self.folder, "ray_current_cluster").read_text()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def add_node(self, cpus=2):
        return self._start(f"--address={self.address}", f"--num-cpus={cpus}")

    def _start(self, *arguments):
        log = self._commands.folder / f"node-{free_port()}.log"
        command = [sys.executable, "-um", "gridarena.cluster.node", "--object-store-memory=100000000", *arguments]
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=self.folder, env=self._commands.env, stdout=output, stderr=output)
        self._stack.callback(kill_all, process)
        wait_until(lambda: "Ray runtime started" in log.read_text(), process)
        return process
