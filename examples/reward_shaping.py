"""Reward shaping, a metric and a callback that stops the run, all from Python.

Usage: python examples/reward_shaping.py [key=value ...]
"""

import sys
from typing import Any

from torch import Tensor

import gridarena


class Freedom:
    """Potential-based shaping (Ng et al., 1999): a snake is better off, the more safe moves it has."""

    def __init__(self, weight: float = 0.02, gamma: float = 0.99) -> None:
        self.weight, self.gamma = weight, gamma

    def shape_rewards(self, rollout: gridarena.Rollout) -> Tensor:
        now = rollout.observations.mask.sum(dim=-1) * rollout.acted
        then = rollout.next_observations.mask.sum(dim=-1) * rollout.has_next
        return rollout.rewards + self.weight * (self.gamma * then - now)

    def measure(self, rollout: gridarena.Rollout) -> dict[str, Tensor]:
        return {"forced_moves": rollout.observations.mask.sum(dim=-1)[rollout.acted] == 1}


class StopWhenStrong:
    def __init__(self, wins: float = 0.9) -> None:
        self.wins = wins
        self.state = {"in_a_row": 0}  # a hook's `state` is checkpointed

    def on_evaluate_end(self, *, algorithm: Any, evaluation_metrics: dict[str, Any], **_: Any) -> None:
        is_strong = evaluation_metrics["gridarena"].get("eval/greedy/win_rate", 0) >= self.wins
        self.state["in_a_row"] = self.state["in_a_row"] + 1 if is_strong else 0
        if self.state["in_a_row"] >= 2:
            algorithm.request_stop()


if __name__ == "__main__":
    run = gridarena.train("evaluation.every_seconds=10", *sys.argv[1:], callbacks=[Freedom(), StopWhenStrong()])
    print(f"{run.metrics[-1]['custom/forced_moves']:.1%} of the last rollout's moves were forced")
