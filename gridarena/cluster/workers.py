"""Placing workers on Ray, and telling when one is lost."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from gridarena.errors import InputError


class WorkerLostError(Exception):
    """A worker's process or node has gone, or does not answer."""


def spawn(kind: type, cpus: int, gpus: int, *arguments: Any) -> Any:
    """An actor, which waits for room if there is none. They are spread, so that no node holds all of one kind."""
    actors: Any = ray.remote(kind)
    strategy = "DEFAULT" if ray.util.get_current_placement_group() else "SPREAD"  # a Tune trial keeps to its bundles
    return actors.options(num_cpus=cpus, num_gpus=gpus, scheduling_strategy=strategy).remote(*arguments)


def done_among(calls: Sequence[Any], count: int, seconds: float) -> list[Any]:
    """Those that are done once `count` are, or when the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        done, _ = ray.wait(list(calls), num_returns=count, timeout=min(1.0, max(0.0, deadline - time.monotonic())))
        _require_ray()  # even if they are done: to fetch a result from a dead store ends this process without a word
        if len(done) == count or time.monotonic() >= deadline:
            return list(done)


def _require_ray() -> None:
    """If it is our own, no worker can come or answer once one of its processes has gone."""
    node: Any = ray._private.worker._global_node
    if dead := [name for name, _ in node.dead_processes()] if node else []:
        raise InputError(
            f"cluster: this machine's Ray has died: its {dead[0]} has gone, perhaps killed for lack of memory. "
            "What was saved is whole, and the same command goes on from there"
        )


def answer(call: Any, seconds: float) -> Any:
    """The call's result."""
    try:
        if not done_among([call], 1, seconds):
            raise WorkerLostError("it did not answer in time")
        return ray.get(call)
    except RayTaskError as error:
        raise (error.cause if isinstance(error.cause, InputError) else error) from None
    except RayError as error:
        raise WorkerLostError(type(error).__name__) from None


def require_placed(calls: list[Any], what: str, seconds: float) -> None:
    """Wait for actors' first calls, even where there is plainly no room, because a cluster may grow to make some."""
    if len(done_among(calls, len(calls), seconds)) < len(calls):
        raise _no_room(what, seconds)
    try:
        ray.get(calls)
    except RayError as error:
        cause = str(error).strip().splitlines()[-1]
        if InputError.__name__ in cause:  # Ray keeps only the text of what an actor's constructor raises
            raise InputError(cause.partition(": ")[2]) from None
        raise InputError(
            f"cluster: a worker could not start: {cause}. Its node needs the same "
            "libraries as this one, and cluster.code has to name any of your modules that the game or the model imports"
        ) from None


def require_room(bundles: list[Any], what: str, seconds: float) -> None:
    """For actors that another library starts, and would wait for for ever."""
    demand = ray.util.placement_group(bundles)
    try:
        require_placed([demand.ready()], what, seconds)
    finally:
        ray.util.remove_placement_group(demand)


def _no_room(what: str, seconds: float) -> InputError:
    return InputError(
        f"cluster: no room for {what} within cluster.patience_seconds={seconds:g}. {describe_room()}. "
        "Ask for less, add nodes, or stop what holds them, such as another Algorithm"
    )


def free_cpus() -> int:
    return int(ray.available_resources().get("CPU", 0))


def room_beside_us() -> int:
    """The CPUs on which this process may start workers. Within someone's Tune trial or task, none are known to be."""
    return 0 if ray.get_runtime_context().worker.mode == ray.WORKER_MODE else free_cpus()


def describe_room() -> str:
    nodes = _living_nodes()
    cpus, gpus = ([node.get(kind, 0) for node in nodes] for kind in ("CPU", "GPU"))
    return f"It has {sum(cpus):g} CPUs (at most {max(cpus, default=0):g} on a node) and {sum(gpus):g} GPUs"


def wait_for_room(needs: Mapping[str, float], what: str, seconds: float) -> int:
    """How many workers with these needs the cluster holds, once it holds any. Ray itself would wait for ever."""
    needs, deadline = {kind: count for kind, count in needs.items() if count}, time.monotonic() + seconds

    def room() -> int:
        _require_ray()
        return int(sum(min(node.get(kind, 0) // count for kind, count in needs.items()) for node in _living_nodes()))

    if found := room():
        return found
    demand = ray.util.placement_group([needs])  # which an autoscaler sees
    try:
        while not (found := room()):
            if time.monotonic() > deadline:
                raise _no_room(what, seconds)
            time.sleep(1)
        return found
    finally:
        ray.util.remove_placement_group(demand)


def _living_nodes() -> list[dict[str, float]]:
    """Each one's resources."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]
