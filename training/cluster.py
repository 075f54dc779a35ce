"""Getting a Ray to work on: a private one, or a cluster that is joined and sent the code."""

import contextlib
import importlib.util
import logging
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import gridarena
from gridarena.envs.errors import InputError
from gridarena.training.checks import rollout_bytes
from gridarena.training.config import Cluster, TrainConfig
from gridarena.training.embedded_ray import QUIET, local_ray
from gridarena.training.plan import Plan

# Ray's own attempt goes on for many minutes and cannot be interrupted, so another process tries first.
_KNOCK = """
import sys
from ray._private import services
from ray._raylet import GcsClient
try:
    GcsClient(address=services.canonicalize_bootstrap_address_or_die(sys.argv[1])).get_all_node_info(timeout=10)
except Exception as error:
    print(type(error).__name__, error)
    sys.exit(1)
"""


def ray_for(plan: Plan) -> contextlib.AbstractContextManager[None]:
    """For one run. Enter it before anything imports `ray`."""
    cluster = plan.config.cluster
    if cluster.address:
        return joined(plan.config)
    cpus = plan.threads + cluster.runners + cluster.learners * (cluster.cpus or 1)
    is_sending = bool(cluster.runners or cluster.learners)
    return local_ray(cpus, cluster.gpus * max(1, cluster.learners), 4 * rollout_bytes(plan) * is_sending)


@contextlib.contextmanager
def joined(config: TrainConfig) -> Iterator[None]:
    os.environ.update(QUIET)
    runtime_env = {"py_modules": [str(path) for path in code_to_send(config)], "excludes": ["__pycache__"]}
    _knock(config.cluster)
    import ray

    try:
        ray.init(config.cluster.address, runtime_env=runtime_env, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(
            f"cluster.address: cannot join {config.cluster.address} ({error}). "
            "The command has to run on one of the cluster's nodes, as 'ray job submit' does"
        ) from None
    logging.getLogger("ray.rllib").setLevel(logging.ERROR)
    try:
        yield
    finally:
        ray.shutdown()


def code_to_send(config: TrainConfig) -> list[Path]:
    """This package, `cluster.code`, and the modules behind `_target_`s that are not installed as libraries."""
    paths = [Path(gridarena.__file__).parent]
    for name in config.cluster.code:
        if not ((path := Path(name).expanduser()).is_dir() or (path.is_file() and path.suffix == ".py")):
            raise InputError(f"cluster.code: {name} should be a package's folder or a .py file")
        paths.append(path)
    libraries = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    for target in (config.env.get("_target_"), config.model["_target_"]):
        if target and (spec := importlib.util.find_spec(target.partition(".")[0])):
            path = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
            if not any(path.is_relative_to(library) for library in libraries):
                paths.append(path)
    return list(dict.fromkeys(path.absolute() for path in paths))


def _knock(cluster: Cluster) -> None:
    address, seconds = str(cluster.address), cluster.connect_seconds
    try:
        done = subprocess.run([sys.executable, "-c", _KNOCK, address], capture_output=True, text=True, timeout=seconds)
        if done.returncode == 0:
            return
        said = done.stdout + done.stderr
    except subprocess.TimeoutExpired as error:
        said = (error.stderr or b"").decode(errors="replace")
    if "authenticat" in said.lower():
        raise InputError(
            f"cluster.address: {address} needs its own token, and ours is wrong or missing. Set RAY_AUTH_MODE=token, "
            "and put the head's token in RAY_AUTH_TOKEN or ~/.ray/auth_token"
        )
    raise InputError(
        f"cluster.address: no Ray head answered at {address} within cluster.connect_seconds={seconds:g}. "
        "Check that it is running, and give the address that 'ray start --head' printed"
    )
