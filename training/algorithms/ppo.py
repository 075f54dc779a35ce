"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation and masked actions."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.models.actor import NetworkActor
from gridarena.models.network import Network
from gridarena.training.algorithms.algorithm import AllReduce, Samples, Schedule
from gridarena.training.collect.trajectory import COST, REWARD, Steps, Trajectory
from gridarena.training.config import Algo


@dataclasses.dataclass(frozen=True)
class PPO:
    config: Algo

    def actor(
        self, simulator: Simulator, observer: Observer, networks: Sequence[Network], teams: Sequence[int]
    ) -> NetworkActor:
        return NetworkActor(simulator, observer, networks, teams, values=True)

    def advantages(self, trajectory: Trajectory) -> Tensor:
        """(turns + 1, games, seats, signals), for the reward, and with a cost critic for the cost too."""
        config, values = self.config, torch.as_tensor(trajectory.outputs["values"])
        advantages: Any = torch.zeros_like(values)
        settings = config.reward_scale, config.gamma, config.gae_lambda
        _advantages(advantages[0], trajectory.steps, trajectory.outputs["values"], *settings, advantages)
        return torch.as_tensor(advantages)

    def samples(
        self, network: Network, trajectory: Trajectory, seats: Tensor, schedule: Schedule, all_reduce: AllReduce
    ) -> Samples:
        """A sample is a move, or a waiting seat's row, from which only the critic learns."""
        steps: Any = trajectory.steps
        rows = (steps.observed & ~steps.truncated & seats).flatten().nonzero()[:, 0]
        acted, actions = _at(steps.acted, rows), _at(trajectory.actions, rows)
        advantages = _at(self.advantages(trajectory), rows)
        targets = advantages + _at(trajectory.outputs["values"], rows)
        priced = advantages[:, REWARD] - schedule.multiplier * advantages[:, COST:].sum(dim=1)
        means, variances = _moments([priced, advantages[:, REWARD], targets[:, REWARD]], acted, all_reduce)
        before = network.distribution.parameters_of(_at(trajectory.outputs["probabilities"], rows))
        columns = {
            "rows": rows,
            "acted": acted.float(),
            "actions": actions,
            "log_probabilities": network.distribution.log_probability(before, actions),
            "advantages": (priced - means[0]) / (variances[0].sqrt() + 1e-8),
            "value_targets": targets,
        }
        return Samples(columns, {"explained_variance": 1 - float(variances[1] / (variances[2] + 1e-8))})

    def loss(
        self, network: Network, trajectory: Trajectory, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        rows, acted, advantages, clip = minibatch["rows"], minibatch["acted"], minibatch["advantages"], self.config.clip
        parameters, embeddings = network(*(_at(part, rows) for part in trajectory.observations))
        teammates = trajectory.outputs.get("teammates")
        values = network.values(embeddings, None if teammates is None else _at(teammates, rows)[:, : network.width])

        log_ratio = (
            network.distribution.log_probability(parameters, minibatch["actions"]) - minibatch["log_probabilities"]
        )
        ratio = log_ratio.exp()
        policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages) @ acted
        value_loss = (values - minibatch["value_targets"]).square().sum()
        entropy = network.distribution.entropy(parameters) @ acted
        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        with torch.no_grad():
            terms |= {
                "kl": (ratio - 1 - log_ratio) @ acted,
                "clip_fraction": ((ratio - 1).abs() > clip).float() @ acted,
            }
        return policy_loss + self.config.value_coeff * value_loss - schedule.entropy * entropy, terms


def _at(array: Any, rows: Tensor) -> Tensor:
    """Rows of a trajectory's array, counted through its turns, games and seats."""
    chosen: Tensor = array.flatten(0, 2).index_select(0, rows)
    return chosen


def _moments(columns: Sequence[Tensor], counted: Tensor, all_reduce: AllReduce) -> tuple[Tensor, Tensor]:
    """Each column's mean and variance, over the rows that are `counted` on all Learners."""
    values = torch.stack(list(columns)).double() * counted
    count, sums, squares = all_reduce(torch.stack([counted.expand_as(values), values, values.square()]).sum(dim=2))
    means = sums / count.clamp(min=1)
    return means.float(), (squares / count.clamp(min=1) - means.square()).clamp(min=0).float()


@kernel
def _advantages(
    g: int, games: Array, steps: Steps, values: Array, scale: float, gamma: float, gae_lambda: float, out: Array
) -> None:
    """Go back through each seat's observed rows. The rewards between two of them belong to the earlier."""
    for seat in range(values.shape[2]):
        for signal in range(values.shape[3]):
            rewards = next_value = next_advantage = discount = 0.0
            for turn in range(len(values) - 1, -1, -1):
                if steps.terminated[turn, g, seat]:
                    rewards = discount = 0.0
                rewards += steps.rewards[turn, g, seat, signal] * (scale if signal == REWARD else 1.0)
                if not steps.observed[turn, g, seat]:
                    continue
                value, advantage = values[turn, g, seat, signal], 0.0
                if not steps.truncated[turn, g, seat]:
                    advantage = rewards + discount * (next_value + gae_lambda * next_advantage) - value
                out[turn, g, seat, signal] = advantage
                rewards, next_value, next_advantage = 0.0, value, advantage
                discount = 1.0 if steps.waiting[turn, g, seat] else gamma  # it counts the seat's moves
