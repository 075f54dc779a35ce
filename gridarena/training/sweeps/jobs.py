"""The jobs of a multirun, side by side."""

import io
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray

from gridarena.cluster import workers
from gridarena.errors import InputError
from gridarena.signals import StoppedBySignalError, deferred_signals
from gridarena.training.config import TrainConfig
from gridarena.training.runs.progress import Progress
from gridarena.training.sweeps.home import new_home, opened_anywhere
from gridarena.training.sweeps.placing import RESTARTS, needs_of, portable, ray_for_runs

EXCHANGE_EVERY_SECONDS = 0.5


def run_jobs(configs: Sequence[TrainConfig], progress: Progress) -> list[float]:
    """Their objectives. One that fails does not stop the others, and its error is raised at the end."""
    cluster = configs[0].cluster
    with ray_for_runs(configs, []), deferred_signals() as signals:
        for needs in {tuple(needs_of(config.cluster).items()) for config in configs}:
            workers.wait_for_room(dict(needs), "a job", cluster.patience_seconds)
        home, jobs = new_home(configs), [_spawned(config) for config in configs]
        calls = [job.run.remote(portable(config), home) for job, config in zip(jobs, configs, strict=True)]
        running = dict(zip(calls, jobs, strict=True))
        while running:
            for call in ray.wait(list(running), timeout=EXCHANGE_EVERY_SECONDS)[0]:
                ray.kill(running.pop(call))  # which makes room for the next
            for line in ray.get(home.listen.remote(signals)):
                progress.say(line)
        if signals:
            raise StoppedBySignalError(signals[0])
        return [_objective(config, call) for config, call in zip(configs, calls, strict=True)]


def _objective(config: TrainConfig, call: Any) -> float:
    try:
        return float(workers.answer(call, 0))
    except (InputError, workers.WorkerLostError) as error:
        raise InputError(f"the job in {config.run_dir} has failed: {error}") from None


class _Relayed(Progress):
    """Its lines are shown by the command, each behind the job's number."""

    def __init__(self, number: str, home: Any) -> None:
        self._text, self._number, self._home, self._exchanged_at = io.StringIO(), number, home, -math.inf
        super().__init__(file=self._text)
        self.signals: list[int] = []

    def show(self, metrics: Mapping[str, float], done: float) -> None:
        super().show(metrics, done)
        if time.monotonic() - self._exchanged_at > EXCHANGE_EVERY_SECONDS:
            self.exchange()

    def exchange(self) -> None:
        lines = [f"[{self._number}] {line}".rstrip() for line in self._text.getvalue().splitlines()]
        self._text.seek(0)
        self._text.truncate()
        self.signals[:], self._exchanged_at = ray.get(self._home.say.remote(lines)), time.monotonic()


class _Job:
    """An actor, since a task would give its CPU to the next one whenever it asks its home something."""

    def run(self, config: TrainConfig, home: Any) -> float:
        progress = _Relayed(Path(str(config.run_dir)).name, home)
        progress.exchange()
        if progress.signals:
            return math.nan
        try:
            with opened_anywhere(config, (), home, progress) as trainer:
                trainer.advance(1.0, progress.signals)
                if progress.signals:
                    raise StoppedBySignalError(progress.signals[0])
                trainer.conclude()
                return trainer.objective()
        except StoppedBySignalError:
            return math.nan
        finally:
            progress.exchange()


def _spawned(config: TrainConfig) -> Any:
    jobs: Any = ray.remote(_Job)
    needs = {"num_cpus": config.cluster.cpus or 1, "num_gpus": config.cluster.gpus}
    return jobs.options(**needs, max_restarts=RESTARTS, max_task_retries=RESTARTS).remote()
