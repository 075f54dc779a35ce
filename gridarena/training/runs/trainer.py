"""The training loop."""

import contextlib
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gridarena.cluster.workers import WorkerLostError
from gridarena.errors import InputError
from gridarena.evaluation.report.digits import written
from gridarena.evaluation.report.files import write_results
from gridarena.evaluation.report.tables import figures_table, print_table
from gridarena.evaluation.tournament.matches import StoppedError
from gridarena.models.places import EVALUATION_FILE
from gridarena.models.storage import save_policy
from gridarena.signals import deferred_signals
from gridarena.training.assessment import film, games_to_assess
from gridarena.training.distributed.sampling import NoRunnerError
from gridarena.training.rllib.results import OURS
from gridarena.training.rllib.trainee import Trainee
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import STRENGTH_ENDS, Progress, strength_in
from gridarena.training.runs.tracking import TABLE, Tracker
from gridarena.training.strength import yardstick_of

if TYPE_CHECKING:
    from gridarena.training.runs.tensorboard import TensorBoard

MOST_LOSSES_IN_A_ROW = 3
# A slow evaluation puts the next one off, so that by default they take about a fifth of a run's time at most.
BRIEF_ASSESSMENT_SECONDS, TRAINING_PER_ASSESSING = 15, 4


class Trainer:
    def __init__(self, algorithm: Trainee, folder: RunFolder, progress: Progress, tracker: Tracker) -> None:
        self.algorithm = algorithm
        self.task, self.folder, self.progress, self.tracker = algorithm.task, folder, progress, tracker
        self._furthest, self._losses = 0, 0
        self._board: TensorBoard | None = None
        self._latest: dict[str, float] = {}
        self._restore()
        for line in folder.take_on(self.task):  # only now, so that a start that fails changes nothing
            progress.say(line)
        folder.rewind_metrics()
        if not folder.has_begun:
            self.save()  # from its first moment a run can be resumed, under the same W&B id

    @property
    def _steps(self) -> int:
        return self.algorithm.counters.agent_steps

    def close(self) -> None:
        if self._board:
            self._board.close()

    def train(self) -> None:
        """Until the budget is spent, or a hook or a signal ends it."""
        algo, stop = self.task.config.algo, self.task.config.stop
        budget = {key: value for key, value in (("seconds", stop.time_limit), ("steps", stop.steps)) if value}
        if self.algorithm.spent() >= 1:
            keys = " or ".join(f"stop.{key}" for key in budget)
            self.progress.say(f"Its budget is spent. To train on, raise {keys}")
        elif algo.progress(self._steps, self.algorithm.seconds) == 1:
            spans = " ".join(f"algo.anneal_{key}={value:.0f}" for key, value in budget.items())
            self.progress.say(f"Its schedules have ended, and stay at their last values. To stretch them, add {spans}")
        with deferred_signals() as signals, self.progress.running():
            self.advance(1.0, signals)

    def advance(self, goal: float, signals: Sequence[int] = ()) -> dict[str, float]:
        """Train until that share of the budget is spent, and save. Returns the last iteration's metrics."""
        while True:
            try:
                return self._advance(goal, signals)
            except WorkerLostError as error:
                self._note_loss(error)
                self._restore()
                self.folder.rewind_metrics()

    def _advance(self, goal: float, signals: Sequence[int]) -> dict[str, float]:
        algorithm, config = self.algorithm, self.task.config
        saved_at, metrics = algorithm.seconds, dict[str, float]()
        while algorithm.spent() < goal and not (signals or algorithm.is_done):
            steps_before = self._steps
            if not (metrics := self._iterate(signals)):
                break
            if (mark := self._mark_passed(steps_before)) or (self._is_assessment_due(goal) and not signals):
                with contextlib.suppress(StoppedError):  # a mark does not come again, so a signal has to wait for it
                    metrics |= self.assess(lambda: bool(signals) and not mark) | mark
            self.progress.warn_once(self.task.warnings)
            self.folder.append_metrics(metrics)
            self._log(metrics)
            self.progress.show(metrics, algorithm.spent())
            if self._is_due(config.wandb.video_every_seconds, self._ledger["filmed_at"]):
                self._film()
            if self._is_due(config.checkpoint.every_seconds, saved_at):
                self.save()
                saved_at = algorithm.seconds
        if algorithm.spent() >= 1 or algorithm.is_done:
            self._choose_how_to_play()
        self.save()
        return metrics

    def _choose_how_to_play(self) -> None:
        if self.algorithm.has_a_choice_to_make:
            self.save()  # whatever becomes of those games
            with self.progress.evaluating(games_to_assess(self.task, self.algorithm.scale, final=False)) as count:
                self.algorithm.assess_and_choose(count)

    def _restore(self) -> None:
        """Go to the last checkpoint, with the Learners that there are."""
        while True:
            try:
                self.algorithm.set_state(self.folder.checkpoint)
                break
            except WorkerLostError as error:
                self._note_loss(error)
        self._ledger = {"assessed_at": 0.0, "filmed_at": 0.0} | self.folder.checkpoint["ledger"]
        """What the run remembers besides the algorithm's state. Its times are seconds of training."""
        if self.task.config.tensorboard:
            from gridarena.training.runs.tensorboard import TensorBoard

            self.close()
            self._board = TensorBoard(self.folder.path / "tensorboard", self._steps)

    def _note_loss(self, error: WorkerLostError) -> None:
        """A failure that keeps the run from getting any further is not a lost node."""
        updates = self.algorithm.counters.updates
        self._losses, self._furthest = 1 if updates > self._furthest else self._losses + 1, max(updates, self._furthest)
        if self._losses >= MOST_LOSSES_IN_A_ROW:
            raise InputError(f"cluster.learners: the group has failed {self._losses} times in a row: {error}") from None
        self.progress.warn(f"a Learner is lost ({error}); going on from the last checkpoint")

    def save(self) -> None:
        checkpoint = self.algorithm.get_state()
        checkpoint["ledger"] = self._ledger | checkpoint["ledger"]
        path = self.folder.save_checkpoint(checkpoint, self.task.config.checkpoint.keep)
        save_policy(self.algorithm.policy(), self.folder.policy)
        self.folder.send_copies()
        self.algorithm.notify("on_checkpoint_saved", path=path)

    def conclude(self) -> dict[str, float]:
        """Publish the last policy, and judge it on games that have had no part in training or in choosing anything."""
        task, agent_steps = self.task, self._steps
        way = "draws its actions" if self.algorithm.policy().description.sample else "takes its likeliest action"
        self.progress.say(f"The policy is in {self.folder.policy}, and {way}")
        self.tracker.policy(self.folder.policy, agent_steps)
        if task.config.wandb.video_every_seconds is not None:
            self._film()
        result = self._evaluate(final=True) if task.config.evaluation.games else {}
        self.progress.warn_once(task.warnings)
        if not (rows := result.get("table")):
            return {}
        is_contest, figures = task.judged_on.team_count > 1, result[OURS]
        content: dict[str, Any] = {"against" if is_contest else "players": rows}
        if is_contest:
            content["strength"], *content["strength_ci"] = (figures[f"final/strength{end}"] for end in STRENGTH_ENDS)
            content["anchors"] = self.algorithm.scale.anchors
        if "final/exploitability" in figures:
            content["exploitability"] = figures["final/exploitability"]
        write_results(self.folder.path / EVALUATION_FILE, agent_steps=agent_steps, **content)
        self.folder.send_copies()
        self.tracker.table("final/table", rows, agent_steps)
        self._log({"agent_steps": agent_steps, **figures})
        self.progress.say("")
        title = "The trained policy, with 95% intervals"
        print_table(self.progress.console, figures_table(rows, title, "against" if is_contest else "player"))
        if is_contest:
            anchors = ", ".join(f"{name} {rating:z,.0f}" for name, rating in content["anchors"].items())
            self.progress.say(f"Strength {strength_in(figures, 'final')} on the Elo scale, beside {anchors}")
        if "exploitability" in content:
            self.progress.say(f"Its exact exploitability is {written(content['exploitability'])}")
        return dict(figures)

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

    def _film(self) -> None:
        self._ledger["filmed_at"], iteration = self.algorithm.seconds, self.algorithm.counters.updates
        self.tracker.video(lambda: film(self.task, self.algorithm.policy(), iteration), self._steps)

    def _iterate(self, signals: Sequence[int]) -> dict[str, float]:
        """Time without any runner is not training time. Empty if a signal ends the wait for one."""
        patience, deadline = self.task.config.cluster.patience_seconds, None
        while True:
            try:
                return dict(self.algorithm.train()[OURS])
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
        mark = self._steps // every * every if every else 0
        return {"eval/at_steps": mark} if mark > steps_before else {}

    def _is_assessment_due(self, goal: float) -> bool:
        settings, is_last = self.task.config.evaluation, self.algorithm.spent() >= goal or self.algorithm.is_done
        if settings.every_steps:
            return is_last
        return self._is_due(settings.every_seconds, -math.inf if is_last else self._ledger["assessed_at"])

    def _is_due(self, every: float | None, last: float) -> bool:
        return every is not None and self.algorithm.seconds - last >= every

    def assess(self, stop: Callable[[], bool] = bool) -> dict[str, float]:
        started = time.monotonic()
        result = self._evaluate(final=False, stop=stop)
        delay = TRAINING_PER_ASSESSING * max(0, time.monotonic() - started - BRIEF_ASSESSMENT_SECONDS)
        metrics: dict[str, float] = result[OURS]
        self.tracker.table(TABLE, result["table"], self._steps)
        self._ledger["assessed_at"] = self.algorithm.seconds + delay
        if "eval/strength" in metrics:
            self._keep_if_best(metrics)
        return metrics

    def _evaluate(self, final: bool, stop: Callable[[], bool] = bool) -> dict[str, Any]:
        with self.progress.evaluating(games_to_assess(self.task, self.algorithm.scale, final)) as count:
            return self.algorithm.evaluate(final=final, watch=lambda ended: count(ended) or stop())

    def _keep_if_best(self, metrics: Mapping[str, float]) -> None:
        """The mark lies beside its policy, not in a checkpoint, which a kill can leave behind both."""
        task, path = self.task, self.folder.best / "strength.json"
        figures = {key: metrics[f"eval/{key}"] for key in ("strength", "exploitability") if f"eval/{key}" in metrics}
        yardstick = yardstick_of(task) | {"sample": task.config.evaluation.sample}
        yardstick |= {"anchors": self.algorithm.scale.anchors} if self.algorithm.scale.exists else {}
        with contextlib.suppress(FileNotFoundError, ValueError):
            mark = json.loads(path.read_bytes())
            if mark["yardstick"] == yardstick and _merit(mark) > _merit(figures):
                return
        save_policy(self.algorithm.policy(), self.folder.best)
        write_results(path, **figures, agent_steps=self._steps, yardstick=yardstick)


def _merit(figures: Mapping[str, float]) -> float:
    """The policy that beats the yardsticks by most is as a rule not the one that is hardest to beat."""
    return -figures["exploitability"] if "exploitability" in figures else figures["strength"]
