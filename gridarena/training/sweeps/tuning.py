"""Handing a sweep's trials to Ray Tune, and taking down what it reports."""

import contextlib
import functools
import logging
import os
import tempfile
import time
import types
from collections.abc import Callable, Sequence
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from gridarena.cluster import workers
from gridarena.training.config import Cluster
from gridarena.training.sweeps.home import new_home
from gridarena.training.sweeps.placing import RESTARTS, needs_of
from gridarena.training.sweeps.record import Trial
from gridarena.training.sweeps.study import Study
from gridarena.training.sweeps.trial import OBJECTIVE, REPORT, Assignment, TrialRun

ROOM_EVERY_SECONDS = 10


class _FromTheStudy(Searcher):
    """Hands out the unfinished trials, and then new ones."""

    def __init__(self, study: Study, callbacks: Sequence[Any]) -> None:
        super().__init__(OBJECTIVE, study.sweep.mode)
        self._study, self._callbacks, self._trials = study, callbacks, study.open_trials()
        self._home = new_home([study.config])
        self._given: dict[str, Trial] = {}

    def suggest(self, trial_id: str) -> Any:
        if not isinstance(trial := next(self._trials, Searcher.FINISHED), Trial):
            return trial
        self._given[trial_id] = trial
        assignment = Assignment(self._study.leg_of(trial), self._study.sweep, self._callbacks, self._home)
        return {"assignment": lambda: assignment}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._study.report(
            self._given[trial_id], *(result[key] for key in (REPORT, OBJECTIVE, "agent_steps", "by_seed"))
        )

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if error or result is None or "error" in result:
            self._study.close(self._given[trial_id], error=(result or {}).get("error", "its process died"))
            return
        self.on_trial_result(trial_id, result)
        if not result["goes_on"]:
            self._study.close(self._given[trial_id], confirmed=result.get("confirmed"), has_ended="confirmed" in result)

    def save(self, checkpoint_path: str) -> None:
        """The study is saved already."""

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its settings for a resume of its own, which is never used."""
        return {}


class _Watch(tune.Stopper):
    """Tune calls `stop_all` many times a second. It raises, since to return true would mark trials as complete."""

    def __init__(self, signals: Sequence[int], wait_for_room: Callable[[], int]) -> None:
        self._signals, self._wait_for_room, self._looked_at = signals, wait_for_room, time.monotonic()

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        if self._signals:
            raise KeyboardInterrupt
        if time.monotonic() - self._looked_at > ROOM_EVERY_SECONDS:
            self._wait_for_room()
            self._looked_at = time.monotonic()
        return False


def run_trials(study: Study, cluster: Cluster, callbacks: Sequence[Any], signals: Sequence[int]) -> None:
    """Returns when all trials have ended, or when `signals` has gained one."""
    os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_DISABLE_SIGINT_HANDLER="1", RAY_AIR_NEW_OUTPUT="0")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    needs = needs_of(cluster)
    what = f"a trial of {needs['CPU']} CPUs and {needs['GPU']} GPUs"
    wait_for_room = functools.partial(workers.wait_for_room, needs, what, cluster.patience_seconds)
    room = wait_for_room()
    # A cluster may grow, so there a few trials always wait for room. They are proposed with less known.
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(min(room, 4))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, contextlib.suppress(KeyboardInterrupt):
        tune.Tuner(
            tune.with_resources(TrialRun, needs),
            tune_config=tune.TuneConfig(
                search_alg=_FromTheStudy(study, callbacks),
                scheduler=_scheduler(study),
                num_samples=-1,
                max_concurrent_trials=study.sweep.side_by_side or (None if cluster.address else room),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                stop=_Watch(signals, wait_for_room),
                failure_config=tune.FailureConfig(max_failures=RESTARTS),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()


def _scheduler(study: Study) -> Any:
    """It is told the reports of the trials that ended before a resume, so that its bars stand where they stood."""
    sweep = study.sweep
    if sweep.asha is None:
        return None
    scheduler: Any = ASHAScheduler(
        time_attr=REPORT,
        metric=OBJECTIVE,
        mode=sweep.mode,
        max_t=sweep.reports,
        grace_period=sweep.asha.grace,
        reduction_factor=sweep.asha.reduction,
    )
    for trial in study.record.trials:
        if trial.status != "running":
            stand_in = types.SimpleNamespace(trial_id=f"earlier {trial.number}")
            scheduler.on_trial_add(None, stand_in)
            for report, objective in trial.objectives.items():
                scheduler.on_trial_result(None, stand_in, {REPORT: report, OBJECTIVE: objective})
    return scheduler
