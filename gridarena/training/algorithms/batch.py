"""A trajectory as one network learns from it. A *row* is a place in it, counted through its turns, games and seats."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import gridarena.models.device  # noqa: F401 (so that kernels take tensors)
from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.models.memory import Stretches
from gridarena.models.network import Network, Output
from gridarena.models.state import StateReader
from gridarena.training.collect.trajectory import REWARD, Steps, Trajectory
from gridarena.training.config import Algo


class Batch:
    def __init__(
        self,
        network: Network,
        trajectory: Trajectory,
        seats: Tensor,
        teams: Sequence[int],
        all_reduce: Callable[[Tensor], Tensor],
        reference: Network | None = None,
    ) -> None:
        """The trajectory holds tensors, and `seats` marks those that the network plays."""
        self.network, self.seats, self.teams, self.all_reduce = network, seats, teams, all_reduce
        self.trajectory: Any = trajectory
        self.reference = reference
        """Under `algo.regularisation`, the slow average of the network."""

    def rows(self) -> Tensor:
        """Those to learn from: the network's moves, and where it only waited, its values."""
        steps = self.trajectory.steps
        rows: Tensor = (steps.observed & ~steps.truncated & self.seats).flatten().nonzero()[:, 0]
        return rows

    @staticmethod
    def at(array: Any, rows: Tensor) -> Tensor:
        chosen: Tensor = array.flatten(0, 2).index_select(0, rows)
        return chosen

    def forward(self, rows: Tensor, network: Network | None = None) -> Output:
        """With memory, gradients flow back to the rollout's start. `rows` are then whole games, in order."""
        observation = (self.at(part, rows) for part in self.trajectory.observations)
        stretches = None
        if self.network.memory_width:
            firsts, stretch = self.at(self._first_rows, rows).unique(return_inverse=True)
            stretches = Stretches(stretch, self.at(self.trajectory.outputs["memory"], firsts))
        output: Output = (network or self.network)(*observation, stretches)
        return output

    def state(self, rows: Tensor) -> Tensor:
        """The embedding of the global state, as these rows' seats are given it."""
        return self._reader.at(self.trajectory.observations, self.trajectory.outputs, rows)

    def values(self, rows: Tensor, output: Output) -> Tensor:
        """(rows, signals)"""
        network, context = self.network, None
        if network.blueprint.state:
            context = self.state(rows)
        elif network.blueprint.central_critic:
            context = self.at(self.trajectory.outputs["teammates"], rows)[:, : network.width]
        return network.values(output.embeddings, context)

    def moments(self, columns: Sequence[Tensor], counted: Tensor) -> tuple[Tensor, Tensor]:
        """Each column's mean and variance, over the entries that are `counted` on all Learners."""
        values = torch.stack(list(columns)).double() * counted
        totals = torch.stack([counted.expand_as(values), values, values.square()]).sum(dim=2)
        count, sums, squares = self.all_reduce(totals)
        means = sums / count.clamp(min=1)
        return means.float(), (squares / count.clamp(min=1) - means.square()).clamp(min=0).float()

    @functools.cached_property
    def _reader(self) -> StateReader:
        return StateReader(self.network, self.teams)

    @functools.cached_property
    def _first_rows(self) -> Any:
        firsts: Any = torch.zeros_like(self.trajectory.steps.acted, dtype=torch.int64)
        _find_first_rows(firsts[0], self.trajectory.steps, firsts)
        return firsts


def lambda_returns(steps: Steps, values: Any, config: Algo) -> Tensor:
    """TD(λ) targets for `values`, which are (turns + 1, games, seats, signals). Less the values, they are GAE's."""
    returns: Any = torch.zeros_like(values)
    _lambda_returns(returns[0], steps, values, config.reward_scale, config.gamma, config.gae_lambda, returns)
    return torch.as_tensor(returns)


@kernel
def _lambda_returns(
    g: int, games: Array, steps: Steps, values: Array, scale: float, gamma: float, gae_lambda: float, out: Array
) -> None:
    """Go back through each seat's observed rows. The rewards between two of them belong to the earlier."""
    for seat in range(values.shape[2]):
        for signal in range(values.shape[3]):
            rewards = next_value = next_return = discount = 0.0
            for turn in range(len(values) - 1, -1, -1):
                if steps.terminated[turn, g, seat]:
                    rewards = discount = 0.0
                rewards += steps.rewards[turn, g, seat, signal] * (scale if signal == REWARD else 1.0)
                if not steps.observed[turn, g, seat]:
                    continue
                value = target = values[turn, g, seat, signal]
                if not steps.truncated[turn, g, seat]:
                    target = rewards + discount * (next_value + gae_lambda * (next_return - next_value))
                out[turn, g, seat, signal] = target
                rewards, next_value, next_return = 0.0, value, target
                discount = 1.0 if steps.waiting[turn, g, seat] else gamma  # it counts the seat's moves


@kernel
def _find_first_rows(g: int, games: Array, steps: Steps, firsts: Array) -> None:
    """For each observed row, the first of its stretch. Only a move carries a seat's memory on."""
    turns, count, seats = firsts.shape
    for seat in range(seats):
        first = -1
        for turn in range(turns):
            if steps.observed[turn, g, seat]:
                first = firsts[turn, g, seat] = first if first >= 0 else (turn * count + g) * seats + seat
                first = first if steps.acted[turn, g, seat] else -1
            if steps.terminated[turn, g, seat]:
                first = -1
