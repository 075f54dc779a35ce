"""Starting a Ray of our own that contacts nothing outside the machine and listens only on loopback."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from unittest import mock

from gridarena.process import environment

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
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
            stack.callback(ray.shutdown)
            start_local_ray(cpus, gpus, object_bytes, worker_output)
        yield


def start_local_ray(cpus: int, gpus: int = 0, object_bytes: int = 0, worker_output: bool = True) -> None:
    import ray
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, the first of these asks the cloud metadata addresses where it
    # runs. The others are the autoscaler and the relay of output, each of which takes seconds to start.
    unwanted = ["start_api_server", "start_monitor", *["start_log_monitor"] * (not worker_output)]
    # At Ray's usual 15, a worker gets a thirtieth of a core that anything else wants, and takes minutes to start.
    niceness = os.environ.get("RAY_worker_niceness", "0")  # noqa: SIM112
    path = os.pathsep.join(map(os.path.abspath, sys.path))  # so that the workers import what this process can
    with contextlib.ExitStack() as stack:
        stack.enter_context(on_loopback())
        stack.enter_context(environment(RAY_worker_niceness=niceness, PYTHONPATH=path))
        for method in unwanted:
            stack.enter_context(mock.patch.object(Node, method))
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=gpus,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES + object_bytes,
            logging_level=logging.ERROR,
        )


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
