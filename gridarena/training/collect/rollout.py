"""A trajectory as users' hooks see it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from gridarena.envs.sim.simulator import Observation
from gridarena.errors import InputError
from gridarena.tally import Tally
from gridarena.training.collect.trajectory import COST, REWARD, Trajectory
from gridarena.training.hooks import Hooks


@dataclasses.dataclass(frozen=True)
class Rollout:
    """Tensors that begin with (turns, games, seats). They are the collector's own: read them, and keep none."""

    acted: Tensor
    """Where a learning seat made a move. Observations and actions mean something only there."""
    observations: Observation
    actions: Tensor
    rewards: Tensor
    costs: Tensor
    terminated: Tensor
    """Where a learning seat's episode ended with this turn, and was not merely cut off."""
    has_next: Tensor
    """Where a seat that acted observed again on the next turn, and so `next_observations` means something."""
    next_observations: Observation
    agent_steps: int
    """Of the whole run, before this rollout."""

    @classmethod
    def of(cls, trajectory: Trajectory, agent_steps: int) -> "Rollout":
        whole: Any = trajectory.map(torch.as_tensor)
        now, then = whole.map(lambda array: array[:-1]), whole.map(lambda array: array[1:])
        return cls(
            acted=now.steps.acted,
            observations=now.observations,
            actions=now.actions,
            rewards=now.steps.rewards[..., REWARD],
            costs=now.steps.rewards[..., COST],
            terminated=now.steps.terminated,
            has_next=now.steps.acted & ~now.steps.terminated & then.steps.observed & ~then.steps.waiting,
            next_observations=then.observations,
            agent_steps=agent_steps,
        )


@torch.no_grad()
def apply_hooks(hooks: Hooks, rollout: Rollout, metrics: Tally) -> None:
    """The metrics are of the game's own rewards. Each hook then shapes what the one before has left."""
    for name, measure in hooks.methods("measure").items():
        if not isinstance(figures := measure(rollout), Mapping):
            raise InputError(f"hooks: {name}.measure should return a dict, and not a {type(figures).__name__}")
        for key, figure in figures.items():
            values = _numbers(figure, f"{name}.measure's {key!r}")
            metrics.add_sum(f"custom/{key}", float(values.sum(dtype=torch.float64)), values.numel())
    for name, shape in hooks.methods("shape_rewards").items():
        rewards = _numbers(shape(rollout), f"{name}.shape_rewards's result")
        if rewards.shape != rollout.rewards.shape:
            raise InputError(
                f"hooks: {name}.shape_rewards should return (turns, games, seats), {tuple(rollout.rewards.shape)}, "
                f"and not {tuple(rewards.shape)}"
            )
        if not rewards.isfinite().all():
            raise InputError(f"hooks: {name}.shape_rewards returned rewards that are not finite")
        rollout.rewards.copy_(rewards)


def _numbers(value: Any, what: str) -> Tensor:
    try:
        return torch.as_tensor(value)
    except (RuntimeError, TypeError, ValueError):
        raise InputError(f"hooks: {what} should be numbers, and not a {type(value).__name__}") from None
