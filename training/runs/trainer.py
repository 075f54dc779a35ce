"""The training loop."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import psutil

from gridarena.errors import InputError
from gridarena.evaluation.report.files import write_results
from gridarena.evaluation.report.tables import figures_table, print_table
from gridarena.evaluation.tournament.matches import StoppedError
from gridarena.models.places import EVALUATION_FILE
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.signals import deferred_signals
from gridarena.training.distributed.driver import METRICS, Driver
from gridarena.training.distributed.learner_group import LearnerLostError
from gridarena.training.distributed.runner_group import NoRunnerError
from gridarena.training.runs.assessment import as_metrics, assess, film
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import Mirror, Stamp
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.tracking import TABLE, Tracker
from gridarena.training.seeds import Stream
from gridarena.training.task import Task

MOST_LOSSES_IN_A_ROW = 3


@dataclasses.dataclass
class RunState:
    """What a run remembers besides the driver's state."""

    run_id: str
    seconds: float = 0.0
    """Of training: start-up, evaluation and saving are not counted."""
    assessed_at: float = 0.0
    filmed_at: float = 0.0


class Trainer:
    def __init__(
        self,
        task: Task,
        folder: RunFolder,
        driver: Driver,
        checkpoint: dict[str, Any],
        progress: Progress,
        tracker: Tracker,
        mirror: Mirror | None,
    ) -> None:
        """`checkpoint` is where to start, also for a new run."""
        self.task, self.folder, self.driver = task, folder, driver
        self.progress, self.tracker, self.mirror = progress, tracker, mirror
        self._checkpoint, self._furthest, self._losses = checkpoint, 0, 0
        self._restore()

    def train(self) -> int | None:
        """Train until the budget is spent. Returns the signal that ended it sooner, if one did."""
        with deferred_signals() as signals, self.progress.running():
            self.advance(1.0, signals)
        return signals[0] if signals else None

    def advance(self, goal: float, signals: Sequence[int] = ()) -> dict[str, float]:
        """Train until that share of the budget is spent, and save. Returns the last iteration's metrics."""
        while True:
            try:
                return self._advance(goal, signals)
            except LearnerLostError as error:
                self._note_loss(error)
                self._restore()

    def _advance(self, goal: float, signals: Sequence[int]) -> dict[str, float]:
        saved_at, metrics = self.state.seconds, dict[str, float]()
        if not self.folder.has_checkpoints:
            self.save()  # from its first moment a run can be resumed, under the same W&B id
        while self.spent() < goal and not signals:
            if not (metrics := self._iterate(signals)):
                break
            if self._is_assessment_due(goal) and not signals:
                with contextlib.suppress(StoppedError):
                    metrics |= self.assess(lambda: bool(signals))
            self.progress.warn_once(self.task.warnings)
            self.folder.append_metrics(metrics)
            self.tracker.log(metrics)
            self.progress.show(metrics, self.spent())
            if _is_due(self.task.config.wandb.video_every_seconds, self.state.seconds - self.state.filmed_at):
                self._film()
            if _is_due(self.task.config.checkpoint.every_seconds, self.state.seconds - saved_at):
                self.save()
                saved_at = self.state.seconds
        self.save()
        return metrics

    def _restore(self) -> None:
        """Go to the last checkpoint, with the Learners that there are."""
        while True:
            try:
                self.driver.load_state(self._checkpoint["algorithm"])
                break
            except LearnerLostError as error:
                self._note_loss(error)
        self.state = RunState(**self._checkpoint["ledger"])
        self.folder.rewind_metrics(self.driver.counters.updates)

    def _note_loss(self, error: LearnerLostError) -> None:
        """A failure that keeps the run from getting any further is not a lost node."""
        updates = self.driver.counters.updates
        self._losses, self._furthest = 1 if updates > self._furthest else self._losses + 1, max(updates, self._furthest)
        if self._losses >= MOST_LOSSES_IN_A_ROW:
            raise InputError(f"cluster.learners: the group has failed {self._losses} times in a row: {error}") from None
        self.progress.warn(f"a Learner is lost ({error}); going on from the last checkpoint")

    def spent(self) -> float:
        return self.task.config.stop.progress(self.driver.counters.agent_steps, self.state.seconds)

    def save(self) -> None:
        self._checkpoint = {
            "config": self.task.config.plain(),
            "ledger": dataclasses.asdict(self.state),
            "algorithm": self.driver.plain_state(),
        }
        self.folder.save_checkpoint(self._checkpoint, self.driver.counters.updates, self.task.config.checkpoint.keep)
        save_policy(self._policy(), self.folder.policy)
        self._send_to_mirror()

    def conclude(self) -> dict[str, float]:
        """Publish the last policy, and judge it on games that have had no part in training or in choosing anything."""
        task, games, agent_steps = self.task, self.task.config.evaluation.games, self.driver.counters.agent_steps
        self.tracker.policy(self.folder.policy, agent_steps)
        if task.config.wandb.video_every_seconds is not None:
            self._film()
        rows = (
            assess(task, self._policy(), games, Stream.FINAL_EVALUATION.of(task.config.seed), baselines=True)
            if games
            else []
        )
        self.progress.warn_once(task.warnings)
        if not rows:
            return {}
        is_contest, metrics = task.judged_on.team_count > 1, as_metrics(task, rows, "final")
        content: dict[str, Any] = {"against" if is_contest else "players": rows}
        write_results(self.folder.path / EVALUATION_FILE, agent_steps=agent_steps, **content)
        self._send_to_mirror()
        self.tracker.table("final/table", rows, agent_steps)
        self.tracker.log({"agent_steps": agent_steps, **metrics})
        self.progress.say("")
        title = "The trained policy, with 95% intervals"
        print_table(self.progress.console, figures_table(rows, title, "against" if is_contest else "player"))
        return metrics

    def _send_to_mirror(self) -> None:
        if self.mirror is not None:
            self.mirror.send(Stamp(self.state.run_id, self.driver.counters.updates), self.folder.files())

    def _film(self) -> None:
        self.state.filmed_at = self.state.seconds
        self.tracker.video(
            lambda: film(self.task, self._policy(), self.driver.counters.updates), self.driver.counters.agent_steps
        )

    def _iterate(self, signals: Sequence[int]) -> dict[str, float]:
        """Time without any runner is not training time. Empty if a signal ends the wait for one."""
        steps, patience = self.driver.counters.agent_steps, self.task.config.cluster.patience_seconds
        deadline = None
        while True:
            started = time.perf_counter()
            try:
                figures = self.driver.train()[METRICS]  # type: ignore[no-untyped-call]
                break
            except NoRunnerError as room:
                if signals:
                    return {}
                if time.monotonic() > (deadline := deadline or time.monotonic() + patience):
                    self.save()
                    raise InputError(
                        f"cluster: no runner has come back within cluster.patience_seconds={patience:g}. {room}. "
                        "The run is saved, and the same command resumes it"
                    ) from None
        seconds = time.perf_counter() - started
        self.state.seconds += seconds
        return {
            "iteration": self.driver.counters.updates,
            "agent_steps": self.driver.counters.agent_steps,
            "seconds": self.state.seconds,
            "time": time.time(),
            "speed/agent_steps_per_second": (self.driver.counters.agent_steps - steps) / seconds,
            "speed/memory_gb": psutil.Process().memory_info().rss / 1e9,
            **figures,
        }

    def _is_assessment_due(self, goal: float) -> bool:
        since = math.inf if self.spent() >= goal else self.state.seconds - self.state.assessed_at
        return _is_due(self.task.config.evaluation.every_seconds, since)

    def assess(self, stop: Callable[[], bool] = bool) -> dict[str, float]:
        task, state, policy = self.task, self.state, self._policy()
        games, seed = task.config.evaluation.interim_games, Stream.INTERIM_EVALUATION.of(task.config.seed)
        rows = assess(task, policy, games, seed, baselines=False, stop=stop)
        metrics = as_metrics(task, rows, "eval")
        self.tracker.table(TABLE, rows, self.driver.counters.agent_steps)
        state.assessed_at = state.seconds
        if "eval/strength" in metrics:
            yardstick = {
                "env": task.judged_on.config(),
                "opponents": list(task.yardsticks),
                "sample": task.config.evaluation.sample,
            }
            self._keep_if_best(policy, metrics["eval/strength"], yardstick)
        return metrics

    def _keep_if_best(self, policy: Policy, strength: float, yardstick: dict[str, Any]) -> None:
        """The mark lies beside its policy, not in a checkpoint, which a kill can leave behind both."""
        path = self.folder.best / "strength.json"
        with contextlib.suppress(FileNotFoundError, ValueError):
            mark = json.loads(path.read_bytes())
            if mark["yardstick"] == yardstick and mark["strength"] > strength:
                return
        save_policy(policy, self.folder.best)
        write_results(path, strength=strength, agent_steps=self.driver.counters.agent_steps, yardstick=yardstick)

    def _policy(self) -> Policy:
        cluster = self.task.config.cluster
        device = "cuda" if cluster.gpus and cluster.has_local_learner else "cpu"
        return Policy(self.task.description, self.driver.weights(), device)


def _is_due(every: float | None, since: float) -> bool:
    return every is not None and since >= every
