"""Starting a Ray of our own that contacts nothing outside the machine and listens only on loopback."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from unittest import mock

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, each worker would build the environment again
}
_SETTINGS = QUIET | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, it binds to 127.0.0.1 on Linux too
_OBJECT_STORE_BYTES = 200 * 2**20


@contextlib.contextmanager
def local_ray(cpus: int, gpus: int = 0, object_bytes: int = 0, worker_output: bool = True) -> Iterator[None]:
    """Enter this before anything imports `ray`. What workers print is shown only with `worker_output`."""
    _settle()
    import ray
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, the first of these asks the cloud metadata addresses where it
    # runs. The others are the autoscaler and the relay of output, each of which takes seconds to start.
    unwanted = ["start_api_server", "start_monitor", *["start_log_monitor"] * (not worker_output)]
    with contextlib.ExitStack() as patches:
        for method in unwanted:
            patches.enter_context(mock.patch.object(Node, method))
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=gpus,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES + object_bytes,
            logging_level=logging.ERROR,
        )
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def unstarted_ray() -> Iterator[None]:
    """For a run in one process, which needs only RLlib's classes. Any call that would start Ray is an error."""
    _settle()
    from ray._private import auto_init_hook

    with mock.patch.object(auto_init_hook, "enable_auto_connect", False):
        yield


def _settle() -> None:
    """Ray reads these settings as it is imported."""
    if "ray" in sys.modules and any(os.environ.get(name) != value for name, value in _SETTINGS.items()):
        raise RuntimeError("ray was imported before local_ray(), and would listen on every network interface")
    os.environ.update(
        _SETTINGS, GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo", NCCL_SOCKET_IFNAME="lo"
    )
    # At Ray's usual 15, a worker gets a thirtieth of a core that anything else wants, and takes minutes to start.
    os.environ.setdefault("RAY_worker_niceness", "0")
