"""Joining a Ray cluster, and sending it the code."""

import contextlib
import importlib.util
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import Field, field_validator

import gridarena
from gridarena.cluster.embedded import own_sigterm, quiet_ray
from gridarena.errors import InputError
from gridarena.imports import is_library
from gridarena.options import Amount, Name, Options
from gridarena.process import environment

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


class Connection(Options):
    address: Name | None = None
    code: list[Name] = Field(default=[])
    connect_seconds: Amount = 20
    patience_seconds: Amount = 300

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str | None) -> str | None:
        if address not in (None, "auto") and not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", address):
            raise ValueError("it should be the head's host:port, such as 10.0.0.1:6379, or auto")
        return address


@contextlib.contextmanager
def joined(cluster: Connection, targets: Iterable[str]) -> Iterator[None]:
    """A Ray that is running already is used, with the code that it was started with, and left so."""
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            join(cluster, targets)
            stack.callback(ray.shutdown)
        yield


def join(cluster: Connection, targets: Iterable[str]) -> None:
    """`targets` are dotted paths that the workers will import."""
    import ray

    ours = {"py_modules": [str(path) for path in code_to_send(cluster, targets)], "excludes": ["__pycache__"]}
    # Under `ray job submit`, Ray refuses a field that the job has too, or on request lets ours replace it.
    jobs = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env") or {}
    runtime_env = {field: [*(jobs.get(field) or ()), *values] for field, values in ours.items()}
    with quiet_ray(), own_sigterm(), environment(RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
        _knock(cluster)
        try:
            ray.init(cluster.address, runtime_env=runtime_env, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(
                f"cluster.address: cannot join {cluster.address} ({error}). "
                "The command has to run on one of the cluster's nodes, as 'ray job submit' does"
            ) from None


def code_to_send(cluster: Connection, targets: Iterable[str]) -> list[Path]:
    """This package, `cluster.code`, and the modules behind `targets` that are not installed as libraries."""
    paths = [Path(gridarena.__file__).parent]
    for name in cluster.code:
        if not ((path := Path(name).expanduser()).is_dir() or (path.is_file() and path.suffix == ".py")):
            raise InputError(f"cluster.code: {name} should be a package's folder or a .py file")
        paths.append(path)
    for target in targets:
        if (package := target.partition(".")[0]) != "__main__" and (spec := importlib.util.find_spec(package)):
            path = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
            if not is_library(path):
                paths.append(path)
    return list(dict.fromkeys(path.absolute() for path in paths))


def _knock(cluster: Connection) -> None:
    address, seconds = str(cluster.address), cluster.connect_seconds
    try:
        done = subprocess.run([sys.executable, "-c", _KNOCK, address], capture_output=True, text=True, timeout=seconds)
        if done.returncode == 0:
            return
        said = done.stdout + done.stderr
    except subprocess.TimeoutExpired as error:
        said = (error.stderr or b"").decode(errors="replace")
    token = "put the head's token in RAY_AUTH_TOKEN or ~/.ray/auth_token, with RAY_AUTH_MODE=token"
    if "InvalidAuthToken" in said:
        raise InputError(f"cluster.address: {address} needs its own token, and ours is wrong or missing: {token}")
    if "authenticat" in said.lower():  # Ray does not say which of the two it is
        raise InputError(
            f"cluster.address: if {address} has authentication off, set RAY_AUTH_MODE=disabled here too. "
            f"If it is on, {token}"
        )
    raise InputError(
        f"cluster.address: no Ray head answered at {address} within cluster.connect_seconds={seconds:g}. "
        "Check that it is running, and give the address that 'ray start --head' printed"
    )
