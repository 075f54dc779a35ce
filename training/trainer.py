"""The training loop."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Sequence
from typing import Any

import psutil

from gridarena.envs.errors import InputError
from gridarena.evaluation.result_files import write_results
from gridarena.evaluation.tables import figures_table, print_table
from gridarena.models.places import EVALUATION_FILE
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.signals import deferred_signals
from gridarena.training.algorithm import ColumnarPPO
from gridarena.training.assessment import as_metrics, assess, film
from gridarena.training.mirror import Mirror, Stamp
from gridarena.training.plan import FINAL_EVALUATION, INTERIM_EVALUATION, Plan
from gridarena.training.progress import Progress
from gridarena.training.run_folder import RunFolder
from gridarena.training.runners import NoRunnerError
from gridarena.training.tracking import TABLE, Tracker


@dataclasses.dataclass
class Ledger:
    """What a run remembers besides the algorithm's state."""

    run_id: str
    seconds: float = 0.0
    """Of training: start-up, evaluation and saving are not counted."""
    assessed_at: float = 0.0
    filmed_at: float = 0.0


@dataclasses.dataclass
class Trainer:
    plan: Plan
    folder: RunFolder
    algorithm: ColumnarPPO
    ledger: Ledger
    progress: Progress
    tracker: Tracker
    mirror: Mirror | None

    def train(self) -> int | None:
        """Train until the budget is spent. Returns the signal that ended it sooner, if one did."""
        with deferred_signals() as signals, self.progress.running():
            self.advance(1.0, signals)
        return signals[0] if signals else None

    def advance(self, goal: float, signals: Sequence[int] = ()) -> dict[str, float]:
        """Train until that share of the budget is spent, and save. Returns the last iteration's metrics."""
        saved_at, metrics = self.ledger.seconds, dict[str, float]()
        if not self.folder.has_checkpoints:
            self.save()  # from its first moment a run can be resumed, under the same W&B id
        while self.spent() < goal and not signals:
            if not (metrics := self._iterate(signals)):
                break
            if self._is_assessment_due(goal) and not signals:
                metrics |= self.assess()
            self.folder.append_metrics(metrics)
            self.tracker.log(metrics)
            self.progress.show(metrics, self.spent())
            if _is_due(self.plan.config.wandb.video_every_seconds, self.ledger.seconds - self.ledger.filmed_at):
                self._film()
            if _is_due(self.plan.config.checkpoint.every_seconds, self.ledger.seconds - saved_at):
                self.save()
                saved_at = self.ledger.seconds
        self.save()
        return metrics

    def spent(self) -> float:
        return self.plan.config.stop.progress(self.algorithm.agent_steps, self.ledger.seconds)

    def save(self) -> None:
        state = {
            "config": self.plan.config.plain(),
            "ledger": dataclasses.asdict(self.ledger),
            "algorithm": self.algorithm.plain_state(),
        }
        self.folder.save_checkpoint(state, self.algorithm.updates, self.plan.config.checkpoint.keep)
        save_policy(self._policy(), self.folder.policy)
        self._send_to_mirror()

    def conclude(self) -> dict[str, float]:
        """Publish the last policy, and judge it on games that have had no part in training or in choosing anything."""
        plan, games, agent_steps = self.plan, self.plan.config.evaluation.games, self.algorithm.agent_steps
        self.tracker.policy(self.folder.policy, agent_steps)
        if plan.config.wandb.video_every_seconds is not None:
            self._film()
        rows = assess(plan, self._policy(), games, plan.seed(FINAL_EVALUATION), baselines=True) if games else []
        if not rows:
            return {}
        is_contest, metrics = plan.judged_on.team_count > 1, as_metrics(plan, rows, "final")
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
            self.mirror.send(Stamp(self.ledger.run_id, self.algorithm.updates), self.folder.files())

    def _film(self) -> None:
        self.ledger.filmed_at = self.ledger.seconds
        self.tracker.video(lambda: film(self.plan, self._policy(), self.algorithm.updates), self.algorithm.agent_steps)

    def _iterate(self, signals: Sequence[int]) -> dict[str, float]:
        """Time without any runner is not training time. Empty if a signal ends the wait for one."""
        steps, patience = self.algorithm.agent_steps, self.plan.config.cluster.patience_seconds
        deadline = None
        while True:
            started = time.perf_counter()
            try:
                figures = self.algorithm.iterate()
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
        self.ledger.seconds += seconds
        return {
            "iteration": self.algorithm.updates,
            "agent_steps": self.algorithm.agent_steps,
            "seconds": self.ledger.seconds,
            "time": time.time(),
            "speed/agent_steps_per_second": (self.algorithm.agent_steps - steps) / seconds,
            "speed/memory_gb": psutil.Process().memory_info().rss / 1e9,
            **figures,
        }

    def _is_assessment_due(self, goal: float) -> bool:
        since = math.inf if self.spent() >= goal else self.ledger.seconds - self.ledger.assessed_at
        return _is_due(self.plan.config.evaluation.every_seconds, since)

    def assess(self) -> dict[str, float]:
        plan, ledger, policy = self.plan, self.ledger, self._policy()
        games, seed = plan.config.evaluation.interim_games, plan.seed(INTERIM_EVALUATION)
        rows = assess(plan, policy, games, seed, baselines=False)
        metrics = as_metrics(plan, rows, "eval")
        self.tracker.table(TABLE, rows, self.algorithm.agent_steps)
        ledger.assessed_at = ledger.seconds
        if "eval/strength" in metrics:
            yardstick = {
                "env": plan.judged_on.config(),
                "opponents": list(plan.yardsticks),
                "sample": plan.config.evaluation.sample,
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
        write_results(path, strength=strength, agent_steps=self.algorithm.agent_steps, yardstick=yardstick)

    def _policy(self) -> Policy:
        return Policy(self.plan.description, self.algorithm.weights())


def _is_due(every: float | None, since: float) -> bool:
    return every is not None and since >= every
