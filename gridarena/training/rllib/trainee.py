"""What a run needs of an algorithm, ours or RLlib's: to train an iteration, give and take its state, and be judged."""

import dataclasses
import numbers
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import psutil
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

from gridarena.evaluation.tournament.matches import Watcher, unwatched
from gridarena.keys import flatten
from gridarena.models.network import Weights
from gridarena.models.places import CHECKPOINT_FORMAT
from gridarena.models.policy import Policy
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.assessment import Assessment, as_metrics, assess, baselines, ways_to_play
from gridarena.training.config import AUTO
from gridarena.training.counters import Counters
from gridarena.training.hooks import Hooks
from gridarena.training.migrations import upgraded_checkpoint
from gridarena.training.resume import require_resumable
from gridarena.training.rllib.results import OURS, evaluation_result
from gridarena.training.seeds import Stream
from gridarena.training.strength import Scale
from gridarena.training.task import Task


class Trainee(ABC):
    task: Task
    hooks: Hooks
    metrics: MetricsLogger
    counters: Counters
    scale: Scale
    seconds = 0.0
    """Spent on training."""
    is_done = False
    """Whether a hook has asked to stop."""

    @abstractmethod
    def train(self) -> dict[str, Any]:
        """One iteration. Its result has RLlib's keys, and our figures under `OURS`."""

    @abstractmethod
    def weights(self) -> list[Weights]: ...

    @abstractmethod
    def _own_state(self) -> dict[str, Any]:
        """What a checkpoint needs besides the counters, the weights, the hooks and the scale."""

    @abstractmethod
    def _load_own(self, checkpoint: Mapping[str, Any]) -> None: ...

    def get_state(self, components: Any = None, **kwargs: Any) -> dict[str, Any]:
        """A run's checkpoint: all that a resume needs, as arrays and JSON."""
        own = {"counters": dataclasses.asdict(self.counters), "weights": self.weights(), "hooks": self.hooks.state()}
        own["scale"] = self.scale.state()
        config, ledger = self.task.config.plain(), {"seconds": self.seconds}
        return {"format": CHECKPOINT_FORMAT, "config": config, "ledger": ledger, "algorithm": own | self._own_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        state = upgraded_checkpoint(state, "this checkpoint")
        require_resumable(state["config"] | {"seed": self.task.config.seed}, self.task.config)
        self._load(state)
        if "counters" in state["algorithm"]:
            self.notify("on_checkpoint_loaded")

    def _load(self, checkpoint: Mapping[str, Any]) -> None:
        own = checkpoint["algorithm"]
        self.counters, self.seconds = Counters(**own.get("counters", {})), checkpoint["ledger"].get("seconds", 0.0)
        self.hooks.load(own.get("hooks", {}))
        self.scale = Scale(self.task, own.get("scale"))
        self._load_own(checkpoint)

    def _schedule(self) -> Schedule:
        """For the next iteration."""
        algo, now = self.task.config.algo, self.counters
        rates, progress = algo.annealed(now.agent_steps, self.seconds), algo.progress(now.agent_steps, self.seconds)
        return Schedule(now.updates, *rates, now.multiplier, now.agent_steps, progress, max(0, progress - now.progress))

    def _clock(self, schedule: Schedule, seconds: float) -> dict[str, float]:
        """Count the time of an iteration that began with that `schedule`. Returns the figures that all have."""
        self.seconds += seconds
        self.counters.progress = schedule.progress
        return {
            "iteration": self.counters.updates,
            "agent_steps": self.counters.agent_steps,
            "seconds": self.seconds,
            "time": time.time(),
            "speed/agent_steps_per_second": (self.counters.agent_steps - schedule.agent_steps) / seconds,
            "speed/memory_gb": psutil.Process().memory_info().rss / 1e9,
            "train/lr": schedule.lr,
            "train/entropy_bonus": schedule.entropy,
        }

    def spent(self) -> float:
        """The share of the budget."""
        return self.task.config.stop.progress(self.counters.agent_steps, self.seconds)

    def request_stop(self) -> None:
        """End the run or the Tune trial after this iteration."""
        self.is_done = True

    def notify(self, event: str, **arguments: Any) -> None:
        for call in self.hooks.methods(event).values():
            call(algorithm=self, **arguments)

    def evaluate(self, *, final: bool = False, watch: Watcher = unwatched) -> dict[str, Any]:
        """Against the scripted players, with the game's own rewards. The `final` games have chosen nothing."""
        self.notify("on_evaluate_start", metrics_logger=self.metrics)
        task, settings = self.task, self.task.config.evaluation
        task.judged_on.require_an_end()
        if final:
            seed = Stream.FINAL_EVALUATION.of(task.config.seed)
            found = assess(task, self.scale, [self.policy()], self.counters.updates, settings.games, seed, watch)
            others = baselines(task, settings.games, seed, watch)
        else:
            found, others = self.assess_and_choose(watch), []
        result = evaluation_result(as_metrics(task, found, "final" if final else "eval"), found.rows, others)
        self.notify("on_evaluate_end", metrics_logger=self.metrics, evaluation_metrics=result)
        return result

    @property
    def has_a_choice_to_make(self) -> bool:
        """For `evaluation.sample=auto`, unless an evaluation of these weights has made it."""
        return self.task.config.evaluation.sample == AUTO and self.counters.chosen_at != self.counters.updates

    def assess_and_choose(self, watch: Watcher) -> Assessment:
        """Of the better way to play. In a tie that is the likeliest action."""
        task, now, policies = self.task, self.counters, [self.policy(sample) for sample in ways_to_play(self.task)]
        games, seed = task.config.evaluation.interim_games, Stream.INTERIM_EVALUATION.of(task.config.seed)
        best = assess(task, self.scale, policies, now.updates, games, seed, watch)
        now.samples, now.chosen_at = best.sample, now.updates
        return best

    def policy(self, sample: bool | None = None) -> Policy:
        """A copy of the networks as they are now. By default it plays as was set, or as was last found best."""
        if sample is None and self.task.config.evaluation.sample == AUTO:
            sample = self.counters.samples
        return self.task.policy(self.weights(), sample)

    def log_result(self, result: dict[str, Any]) -> None:
        """The numbers that callbacks add to the result, or to the metrics logger, join our own figures."""
        self.scale.follow(self.policy, self.counters.updates, self.counters.chosen_at or 0)
        known, was_done = set(result), result["done"]
        self.notify("on_train_result", metrics_logger=self.metrics, result=result)
        result |= self.metrics.compile()
        added = flatten({key: value for key, value in result.items() if key not in known})
        result[OURS] |= {f"custom/{key}": float(v) for key, v in added.items() if isinstance(v, numbers.Real)}
        self.is_done |= result["done"] and not was_done
        result["done"] |= self.is_done
