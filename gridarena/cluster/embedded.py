"""Starting a Ray of our own that contacts nothing outside the machine and listens only on loopback."""

import contextlib
import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from gridarena.files import require_writable
from gridarena.machine import folder_for_sockets
from gridarena.process import environment

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_TOKEN = Path("~/.ray/auth_token")
_OBJECT_STORE_BYTES = 200 * 2**20


def is_running() -> bool:
    """Whether this process has a Ray already."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextlib.contextmanager
def local_ray(cpus: int, gpus: int = 0, object_bytes: int = 0, worker_output: bool = True) -> Iterator[None]:
    """What workers print is shown only with `worker_output`. A Ray that is running already is used, and left so."""
    with contextlib.ExitStack() as stack:
        if not is_running():
            import ray

            stack.enter_context(on_loopback())
            if "RAY_TMPDIR" not in os.environ:  # whoever names one may want Ray's logs
                scratch = tempfile.TemporaryDirectory(prefix="", dir=folder_for_sockets(), ignore_cleanup_errors=True)
                stack.enter_context(environment(RAY_TMPDIR=stack.enter_context(scratch)))
            stack.callback(ray.shutdown)
            start_local_ray(cpus, gpus, object_bytes, worker_output)
        yield


def start_local_ray(cpus: int, gpus: int = 0, object_bytes: int = 0, worker_output: bool = True) -> None:
    import ray

    _make_token()
    # At Ray's usual 15, a worker gets a thirtieth of a core that anything else wants, and takes minutes to start.
    niceness = os.environ.get("RAY_worker_niceness", "0")  # noqa: SIM112
    path = os.pathsep.join(map(os.path.abspath, sys.path))  # so that the workers import what this process can
    with contextlib.ExitStack() as stack:
        stack.enter_context(on_loopback())
        stack.enter_context(bare_node(worker_output))
        stack.enter_context(own_sigterm())
        stack.enter_context(
            environment(RAY_worker_niceness=niceness, PYTHONPATH=path, RAY_ENABLE_MAC_LARGE_OBJECT_STORE="1")
        )
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=gpus,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES + object_bytes,
            logging_level=logging.ERROR,
        )


def _make_token() -> None:
    """As Ray would, but for its announcement."""
    path = _TOKEN.expanduser()
    has_token = os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} or path.exists()
    if not has_token and os.environ.get("RAY_AUTH_MODE") != "disabled":
        require_writable(path.parent, "Ray's token", "set RAY_AUTH_TOKEN to any long secret")
        path.parent.chmod(0o700)
        with contextlib.suppress(FileExistsError):  # another run has been first
            path.touch(0o600, exist_ok=False)
            path.write_text(secrets.token_hex(32))


@contextlib.contextmanager
def bare_node(worker_output: bool = True) -> Iterator[None]:
    """For starting one with only the processes that we need."""
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, the first of these asks the cloud metadata addresses where it
    # runs. The others are the autoscaler and the relay of output, each of which takes seconds to start.
    unwanted = ["start_api_server", "start_ray_client_server", "start_monitor"]
    if not worker_output:
        unwanted.append("start_log_monitor")
    with (
        mock.patch.multiple(Node, **dict.fromkeys(unwanted, mock.DEFAULT)),
        environment(RAY_TMPDIR=os.environ.get("RAY_TMPDIR", folder_for_sockets())),
    ):
        yield


def own_sigterm() -> contextlib.AbstractContextManager[object]:
    """For `ray.init`, which would have SIGTERM end this process with a status of Ray's."""
    return mock.patch("ray._private.utils.set_sigterm_handler")


@contextlib.contextmanager
def quiet_ray() -> Iterator[None]:
    """It sends no statistics, and under `uv run` its workers do not each build the environment again."""
    from ray._private import ray_constants

    with (
        environment(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0"),
        mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        yield


@contextlib.contextmanager
def on_loopback() -> Iterator[None]:
    """Ray takes this machine's address to be 127.0.0.1. The switch for that, despite its name, works on Linux too."""
    from ray._private import ray_constants

    with (
        quiet_ray(),
        environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", GLOO_SOCKET_IFNAME=_LOOPBACK, NCCL_SOCKET_IFNAME=_LOOPBACK),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield
