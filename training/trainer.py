"""The training loop."""

import contextlib
import dataclasses
import json
import signal
import time
from collections.abc import Iterator
from typing import Any

from gridarena.evaluation import report
from gridarena.models.policy import Policy, save_policy
from gridarena.training.algorithm import ColumnarPPO
from gridarena.training.assessment import as_metrics, assess
from gridarena.training.plan import FINAL_EVALUATION, INTERIM_EVALUATION, Plan
from gridarena.training.progress import Progress
from gridarena.training.run_folder import RunFolder
from gridarena.training.tracking import Log


@dataclasses.dataclass
class Ledger:
    """What a run remembers besides the algorithm's state."""

    run_id: str
    seconds: float = 0.0
    """Of training: start-up, evaluation and saving are not counted."""
    assessed_at: float = 0.0


@dataclasses.dataclass
class Trainer:
    plan: Plan
    folder: RunFolder
    algorithm: ColumnarPPO
    ledger: Ledger
    progress: Progress
    log: Log

    def train(self) -> int | None:
        """Train until the budget is spent. Returns the signal that ended it sooner, if one did."""
        saved_at = self.ledger.seconds
        with _deferred_signals() as signals, self.progress.running():
            if not self.folder.has_checkpoints:
                self.save()  # from its first moment a run can be resumed, under the same W&B id
            while self._spent() < 1 and not signals:
                metrics = self._iterate()
                if self._is_assessment_due() and not signals:
                    metrics |= self._assess()
                self.folder.append_metrics(metrics)
                self.log(metrics)
                self.progress.show(metrics, self._spent())
                if self.ledger.seconds - saved_at >= self.plan.config.checkpoint.every_seconds:
                    self.save()
                    saved_at = self.ledger.seconds
            self.save()
        return signals[0] if signals else None

    def save(self) -> None:
        state = {
            "config": self.plan.config.plain(),
            "ledger": dataclasses.asdict(self.ledger),
            "algorithm": self.algorithm.plain_state(),
        }
        self.folder.save_checkpoint(state, self.algorithm.updates, self.plan.config.checkpoint.keep)
        save_policy(self._policy(), self.folder.policy)

    def report(self) -> None:
        """Judge the last policy, on games that have had no part in training or in choosing anything."""
        plan, games = self.plan, self.plan.config.evaluation.games
        if not games:
            return
        rows = assess(plan, self._policy(), games, plan.seed(FINAL_EVALUATION), baselines=True)
        if not rows:
            return
        agent_steps, is_contest = self.algorithm.agent_steps, plan.judged_on.team_count > 1
        content: dict[str, Any] = {"against" if is_contest else "players": rows}
        report.write_results(self.folder.path / "evaluation.json", agent_steps=agent_steps, **content)
        self.log({"agent_steps": agent_steps, **as_metrics(plan, rows, "final")})
        self.progress.say("")
        title = "The trained policy, with 95% intervals"
        report.print_table(self.progress.console, rows, title, "against" if is_contest else "player")

    def _iterate(self) -> dict[str, float]:
        steps, started = self.algorithm.agent_steps, time.perf_counter()
        figures = self.algorithm.iterate()
        seconds = time.perf_counter() - started
        self.ledger.seconds += seconds
        return {
            "iteration": self.algorithm.updates,
            "agent_steps": self.algorithm.agent_steps,
            "seconds": self.ledger.seconds,
            "time": time.time(),
            "speed/agent_steps_per_second": (self.algorithm.agent_steps - steps) / seconds,
            **figures,
        }

    def _spent(self) -> float:
        return self.plan.config.stop.progress(self.algorithm.agent_steps, self.ledger.seconds)

    def _is_assessment_due(self) -> bool:
        every = self.plan.config.evaluation.every_seconds
        return every is not None and (self.ledger.seconds - self.ledger.assessed_at >= every or self._spent() >= 1)

    def _assess(self) -> dict[str, float]:
        plan, ledger, policy = self.plan, self.ledger, self._policy()
        games, seed = plan.config.evaluation.interim_games, plan.seed(INTERIM_EVALUATION)
        metrics = as_metrics(plan, assess(plan, policy, games, seed, baselines=False), "eval")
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
        report.write_results(path, strength=strength, agent_steps=self.algorithm.agent_steps, yardstick=yardstick)

    def _policy(self) -> Policy:
        return Policy(self.plan.description, self.algorithm.weights())


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, for the loop to act on between iterations. A third one stops at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        if len(received) > 2:  # one key press can arrive twice, when a wrapper such as make passes it on
            raise KeyboardInterrupt

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
