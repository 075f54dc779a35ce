"""Many runs side by side, on Ray Tune: the trials of a sweep, or the jobs of a multirun."""

import contextlib
import logging
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import ray
from ray import tune
from ray.tune.search import Searcher

from gridarena.cluster import workers
from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.machine import available_cpus
from gridarena.signals import deferred_signals
from gridarena.training.config import Cluster, TrainConfig
from gridarena.training.sweeps.relay import EXCHANGE_EVERY_SECONDS, Relay
from gridarena.training.sweeps.trial import OBJECTIVE, Assignment, Result, TrialRun

RESTARTS = 2  # of a run whose process or node dies; it goes on from its last checkpoint
ROOM_EVERY_SECONDS = 10


class Work(NamedTuple):
    assignment: Assignment
    cluster: Cluster
    on_result: Callable[[Result], None]
    """For each report. The last is `done`, and a failure has an `error`."""


def run_all(
    work: Iterator[Work | None],
    cluster: Cluster,
    configs: Sequence[TrainConfig],
    code: Sequence[str],
    say: Callable[[str], None],
    at_once: int | None = None,
    early_stopping: Any = None,
) -> None:
    """The next is asked for when there is room, and None means not yet. `configs` tell what the runs will need."""
    os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_DISABLE_SIGINT_HANDLER="1", RAY_AIR_NEW_OUTPUT="0")
    os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"  # the user's relative paths would lead into Tune's own folder
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    gpus = 0
    if any(config.cluster.gpus for config in configs):
        import torch

        gpus = torch.cuda.device_count()
    with contextlib.ExitStack() as stack:
        stack.enter_context(joined(cluster, code) if cluster.address else local_ray(available_cpus(), gpus))
        room, relay = _room_for(configs), Relay.spawn(configs)
        signals = stack.enter_context(deferred_signals())
        watch = _Watch(relay, signals, configs, say)
        stack.callback(watch.exchange)
        # A cluster may grow, so there a few trials always wait for room. They are proposed with less known.
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(min(room, 4))
        tune.Tuner(
            tune.with_resources(TrialRun, lambda config: config["needs"]),
            tune_config=tune.TuneConfig(
                search_alg=_Handout(work, relay, signals),
                scheduler=early_stopping,
                num_samples=-1,
                max_concurrent_trials=at_once or (None if cluster.address else room),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                storage_path=stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
                verbose=0,
                stop=watch,
                failure_config=tune.FailureConfig(max_failures=RESTARTS),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()


def _needs(cluster: Cluster) -> dict[str, float]:
    return {"CPU": cluster.cpus or 1, "GPU": cluster.gpus}


def _room_for(configs: Sequence[TrainConfig]) -> int:
    """How many of the smallest fit, once there is room for one of each size."""
    sizes, patience = {tuple(_needs(each.cluster).items()) for each in configs}, configs[0].cluster.patience_seconds
    return max(
        workers.wait_for_room(needs, f"a run of {needs['CPU']} CPUs and {needs['GPU']} GPUs", patience)
        for needs in map(dict, sizes)
    )


class _Handout(Searcher):
    def __init__(self, work: Iterator[Work | None], relay: Any, signals: Sequence[int]) -> None:
        super().__init__(OBJECTIVE, "max")
        self._work, self._relay, self._signals = work, relay, signals
        self._given: dict[str, Work] = {}

    def suggest(self, trial_id: str) -> Any:
        work = Searcher.FINISHED if self._signals else next(self._work, Searcher.FINISHED)
        if not isinstance(work, Work):
            return work
        self._given[trial_id], given = work, (work.assignment, self._relay)
        return {"given": lambda: given, "needs": _needs(work.cluster)}

    def on_trial_result(self, trial_id: str, result: Result) -> None:
        self._given[trial_id].on_result(result)

    def on_trial_complete(self, trial_id: str, result: Result | None = None, error: bool = False) -> None:
        last = {"error": "its process died"} if error or result is None else result
        if "is_interrupted" not in last:
            self._given[trial_id].on_result(last | {"done": True})

    def save(self, checkpoint_path: str) -> None:
        """Tune's own resume is never used."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Watch(tune.Stopper):
    """It stops nothing, but Tune calls `stop_all` many times a second."""

    def __init__(
        self, relay: Any, signals: list[int], configs: Sequence[TrainConfig], say: Callable[[str], None]
    ) -> None:
        self._relay, self._signals, self._configs, self._say = relay, signals, configs, say
        self._exchanged_at, self._looked_at = -math.inf, time.monotonic()

    def __call__(self, trial_id: str, result: Result) -> bool:
        return False

    def stop_all(self) -> bool:
        if time.monotonic() - self._exchanged_at > EXCHANGE_EVERY_SECONDS:
            self.exchange()
        if time.monotonic() - self._looked_at > ROOM_EVERY_SECONDS:
            _room_for(self._configs)
            self._looked_at = time.monotonic()
        return False

    def exchange(self) -> None:
        for line in ray.get(self._relay.listen.remote(self._signals)):
            self._say(line)
        self._exchanged_at = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {}
