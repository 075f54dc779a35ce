"""The training loop."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gridarena.errors import InputError
from gridarena.evaluation.report.files import write_results
from gridarena.evaluation.report.tables import figures_table, print_table
from gridarena.evaluation.tournament.matches import StoppedError
from gridarena.models.places import EVALUATION_FILE
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.signals import StoppedBySignalError, deferred_signals
from gridarena.training.assessment import film, games_to_assess
from gridarena.training.distributed.launch import Workers
from gridarena.training.distributed.learner_group import LearnerLostError
from gridarena.training.distributed.runner_group import NoRunnerError
from gridarena.training.rllib.algorithm import Gridarena
from gridarena.training.rllib.config import GridarenaConfig
from gridarena.training.rllib.results import OURS
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import Mirror, Stamp
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.tracking import TABLE, Tracker

if TYPE_CHECKING:
    from gridarena.training.runs.tensorboard import TensorBoard

MOST_LOSSES_IN_A_ROW = 3


@dataclasses.dataclass
class RunState:
    """What a run remembers besides the algorithm's state. Its times are seconds of training."""

    run_id: str
    assessed_at: float = 0.0
    filmed_at: float = 0.0
    inherited_at: int = 0
    """The report at which it last took over from another run of its population."""


class Trainer:
    def __init__(
        self,
        workers: Workers,
        folder: RunFolder,
        checkpoint: dict[str, Any],
        progress: Progress,
        tracker: Tracker,
        mirror: Mirror | None,
    ) -> None:
        """`checkpoint` is where to start, also for a new run."""
        self.algorithm = Gridarena(GridarenaConfig().showing(workers.task), workers=workers)
        self.task, self.driver, self.folder = workers.task, self.algorithm.driver, folder
        self.progress, self.tracker, self.mirror = progress, tracker, mirror
        self.after_saving: Callable[[], object] = bool
        self._checkpoint, self._furthest, self._losses = checkpoint, 0, 0
        self._board: TensorBoard | None = None
        self._latest: dict[str, float] = {}
        self.algorithm.notify("on_algorithm_init", metrics_logger=self.algorithm.metrics)
        self._restore()

    def close(self) -> None:
        if self._board:
            self._board.close()

    def train(self) -> None:
        """Until the budget is spent, or a hook or a signal ends it."""
        with deferred_signals() as signals, self.progress.running():
            self.advance(1.0, signals)
        if signals:
            raise StoppedBySignalError(signals[0])

    def advance(self, goal: float, signals: Sequence[int] = ()) -> dict[str, float]:
        """Train until that share of the budget is spent, and save. Returns the last iteration's metrics."""
        while True:
            try:
                return self._advance(goal, signals)
            except LearnerLostError as error:
                self._note_loss(error)
                self._restore()

    def _advance(self, goal: float, signals: Sequence[int]) -> dict[str, float]:
        saved_at, metrics = self.algorithm.seconds, dict[str, float]()
        if not self.folder.has_checkpoints:
            self.save()  # from its first moment a run can be resumed, under the same W&B id
        while self.spent() < goal and not (signals or self.algorithm.is_done):
            steps_before = self.driver.counters.agent_steps
            if not (metrics := self._iterate(signals)):
                break
            if (mark := self._mark_passed(steps_before)) or (self._is_assessment_due(goal) and not signals):
                with contextlib.suppress(StoppedError):  # a mark does not come again, so a signal has to wait for it
                    metrics |= self.assess(lambda: bool(signals) and not mark) | mark
            self.progress.warn_once(self.task.warnings)
            self.folder.append_metrics(metrics)
            self._log(metrics)
            self.progress.show(metrics, self.spent())
            if _is_due(self.task.config.wandb.video_every_seconds, self.algorithm.seconds - self.state.filmed_at):
                self._film()
            if _is_due(self.task.config.checkpoint.every_seconds, self.algorithm.seconds - saved_at):
                self.save()
                saved_at = self.algorithm.seconds
        self.save()
        return metrics

    def _restore(self) -> None:
        """Go to the last checkpoint, with the Learners that there are."""
        while True:
            try:
                self.algorithm.go_on_from(self._checkpoint)
                break
            except LearnerLostError as error:
                self._note_loss(error)
        self.state = RunState(**{key: value for key, value in self._checkpoint["ledger"].items() if key != "seconds"})
        self.folder.rewind_metrics(self.driver.counters.updates)
        if self.task.config.tensorboard:
            from gridarena.training.runs.tensorboard import TensorBoard

            self.close()
            self._board = TensorBoard(self.folder.path / "tensorboard", self.driver.counters.agent_steps)
        if "config" in self._checkpoint:
            self.algorithm.notify("on_checkpoint_loaded")

    def _note_loss(self, error: LearnerLostError) -> None:
        """A failure that keeps the run from getting any further is not a lost node."""
        updates = self.driver.counters.updates
        self._losses, self._furthest = 1 if updates > self._furthest else self._losses + 1, max(updates, self._furthest)
        if self._losses >= MOST_LOSSES_IN_A_ROW:
            raise InputError(f"cluster.learners: the group has failed {self._losses} times in a row: {error}") from None
        self.progress.warn(f"a Learner is lost ({error}); going on from the last checkpoint")

    def spent(self) -> float:
        return self.task.config.stop.progress(self.driver.counters.agent_steps, self.algorithm.seconds)

    def save(self) -> None:
        checkpoint = self.algorithm.get_state()
        checkpoint["ledger"] |= dataclasses.asdict(self.state)
        self._checkpoint, keep = checkpoint, self.task.config.checkpoint.keep
        path = self.folder.save_checkpoint(checkpoint, self.driver.counters.updates, keep)
        save_policy(self.algorithm.policy(), self.folder.policy)
        self._send_to_mirror()
        self.after_saving()
        self.algorithm.notify("on_checkpoint_saved", path=path)

    def inherit(self, inheritance: Mapping[str, Any]) -> None:
        """Go on with what another run of a population has learnt, unless that has happened already."""
        if self.state.inherited_at < inheritance["report"]:
            self.driver.load_learnt(inheritance["weights"], inheritance["moments"])
            self.state.inherited_at = inheritance["report"]

    def conclude(self) -> dict[str, float]:
        """Publish the last policy, and judge it on games that have had no part in training or in choosing anything."""
        task, agent_steps = self.task, self.driver.counters.agent_steps
        self.progress.say(f"The policy is in {self.folder.policy}")
        self.tracker.policy(self.folder.policy, agent_steps)
        if task.config.wandb.video_every_seconds is not None:
            self._film()
        result = self._evaluate(final=True) if task.config.evaluation.games else {}
        self.progress.warn_once(task.warnings)
        if not (rows := result.get("table")):
            return {}
        is_contest = task.judged_on.team_count > 1
        content: dict[str, Any] = {"against" if is_contest else "players": rows}
        write_results(self.folder.path / EVALUATION_FILE, agent_steps=agent_steps, **content)
        self._send_to_mirror()
        self.tracker.table("final/table", rows, agent_steps)
        self._log({"agent_steps": agent_steps, **result[OURS]})
        self.progress.say("")
        title = "The trained policy, with 95% intervals"
        print_table(self.progress.console, figures_table(rows, title, "against" if is_contest else "player"))
        return dict(result[OURS])

    def objective(self) -> float:
        """The last value of the config's `objective`; NaN, with a warning, if there is none."""
        name = self.task.config.objective
        figures = {key: value for line in self.folder.metrics() for key, value in line.items()} | self._latest
        if name.startswith("eval/") and not self.task.config.evaluation.has_interims:
            with contextlib.suppress(InputError):  # an env that never ends
                figures |= self.algorithm.evaluate()[OURS]
        if name not in figures:
            self.progress.warn(f"objective: the run has no metric {name}, so its job returns NaN")
        return figures.get(name, math.nan)

    def _log(self, metrics: Mapping[str, float]) -> None:
        self._latest |= metrics
        self.tracker.log(metrics)
        if self._board:
            self._board.log(metrics)

    def _send_to_mirror(self) -> None:
        if self.mirror is not None:
            self.mirror.send(Stamp(self.state.run_id, self.driver.counters.updates), self.folder.files())

    def _film(self) -> None:
        self.state.filmed_at = self.algorithm.seconds
        self.tracker.video(
            lambda: film(self.task, self.algorithm.policy(), self.driver.counters.updates),
            self.driver.counters.agent_steps,
        )

    def _iterate(self, signals: Sequence[int]) -> dict[str, float]:
        """Time without any runner is not training time. Empty if a signal ends the wait for one."""
        patience, deadline = self.task.config.cluster.patience_seconds, None
        while True:
            try:
                return dict(self.algorithm.train()[OURS])  # type: ignore[no-untyped-call]
            except NoRunnerError as room:
                if signals:
                    return {}
                if time.monotonic() > (deadline := deadline or time.monotonic() + patience):
                    self.save()
                    raise InputError(
                        f"cluster: no runner has come back within cluster.patience_seconds={patience:g}. {room}. "
                        "The run is saved, and the same command resumes it"
                    ) from None

    def _mark_passed(self, steps_before: int) -> dict[str, float]:
        """The multiple of `evaluation.every_steps` that the last iteration has reached, as a metric."""
        every = self.task.config.evaluation.every_steps
        mark = self.driver.counters.agent_steps // every * every if every else 0
        return {"eval/at_steps": mark} if mark > steps_before else {}

    def _is_assessment_due(self, goal: float) -> bool:
        is_last = self.spent() >= goal or self.algorithm.is_done
        if self.task.config.evaluation.every_steps:
            return is_last
        since = math.inf if is_last else self.algorithm.seconds - self.state.assessed_at
        return _is_due(self.task.config.evaluation.every_seconds, since)

    def assess(self, stop: Callable[[], bool] = bool) -> dict[str, float]:
        task, result = self.task, self._evaluate(final=False, stop=stop)
        metrics: dict[str, float] = result[OURS]
        self.tracker.table(TABLE, result["table"], self.driver.counters.agent_steps)
        self.state.assessed_at = self.algorithm.seconds
        if "eval/strength" in metrics:
            yardstick = {
                "env": task.judged_on.config(),
                "opponents": list(task.yardsticks),
                "sample": task.config.evaluation.sample,
            }
            self._keep_if_best(self.algorithm.policy(), metrics["eval/strength"], yardstick)
        return metrics

    def _evaluate(self, final: bool, stop: Callable[[], bool] = bool) -> dict[str, Any]:
        settings = self.task.config.evaluation
        games = games_to_assess(self.task, settings.games if final else settings.interim_games, baselines=final)
        with self.progress.evaluating(games) as count:
            return self.algorithm.evaluate(final=final, watch=lambda ended: count(ended) or stop())

    def _keep_if_best(self, policy: Policy, strength: float, yardstick: dict[str, Any]) -> None:
        """The mark lies beside its policy, not in a checkpoint, which a kill can leave behind both."""
        path = self.folder.best / "strength.json"
        with contextlib.suppress(FileNotFoundError, ValueError):
            mark = json.loads(path.read_bytes())
            if mark["yardstick"] == yardstick and mark["strength"] > strength:
                return
        save_policy(policy, self.folder.best)
        write_results(path, strength=strength, agent_steps=self.driver.counters.agent_steps, yardstick=yardstick)


def _is_due(every: float | None, since: float) -> bool:
    return every is not None and since >= every
