"""How far training has come."""

import dataclasses
from collections.abc import Sequence

from gridarena.tally import Tally
from gridarena.training.algorithms.lagrangian import next_multiplier
from gridarena.training.collect.collector import Summary
from gridarena.training.task import Task


@dataclasses.dataclass
class Counters:
    agent_steps: int = 0
    updates: int = 0
    stage: int = 0
    multiplier: float = 0.0
    collisions: int = 0
    env_steps: int = 0
    episodes: int = 0
    progress: float = 0.0
    """Of the schedules, at the last update."""
    samples: bool | None = None
    """Whether drawing its actions made the policy stronger than taking the likeliest,"""
    chosen_at: int | None = None
    """when that was last tried, after so many updates."""

    def count(self, summaries: Sequence[Summary], task: Task) -> dict[str, float]:
        """An iteration's rollouts. Returns their figures."""
        config, games = task.config, Tally.merge(summary.metrics for summary in summaries)
        self.updates += 1
        self.agent_steps += sum(summary.agent_steps for summary in summaries)
        self.env_steps += sum(summary.env_steps for summary in summaries)
        self.episodes += games.counts["game/turns"]
        figures = {"game/finished": games.counts["game/turns"], **games.means()}
        if task.source.has_costs:
            self.collisions += round(games.sums.get("game/collision_rate", 0))
            self.multiplier = next_multiplier(self.multiplier, figures.get("game/cost"), config.safety)
            figures["safety/collisions"] = self.collisions
        if config.safety.method == "lagrangian":
            figures["safety/multiplier"] = self.multiplier
        if config.replay.fraction:
            figures["replay/pool_size"] = sum(summary.pool_size for summary in summaries)
        if config.curriculum:
            figures["curriculum/stage"] = self.stage
        if config.env_mix and self.stage == len(config.curriculum):
            part = (self.updates - 1) % len(config.env_mix)
            figures |= {name.replace("game/", f"env_mix/{part}/", 1): value for name, value in figures.items()}
        return figures
