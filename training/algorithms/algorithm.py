"""All that one method of learning has to say: how it explores, what it aims at, and its loss."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

import gridarena.models.device  # noqa: F401 (so that an algorithm's kernels take tensors)
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.models.network import Network
from gridarena.training.collect.collector import LearningActor
from gridarena.training.collect.trajectory import Trajectory

AllReduce = Callable[[Tensor], Tensor]
"""Replaces a tensor by its sum over the Learners, and returns it. All of them have to make the same calls."""


class Schedule(NamedTuple):
    """The settings that change from one update to the next. The driver decides them for all Learners."""

    iteration: int
    lr: float
    entropy: float
    multiplier: float = 0.0
    """The price of cost, in reward."""
    agent_steps: int = 0


class Samples(NamedTuple):
    columns: dict[str, Tensor]
    """Each has a row for each sample. Minibatches are drawn from these."""
    figures: dict[str, float]
    """For the logs."""


class Algorithm(Protocol):
    def actor(
        self, simulator: Simulator, observer: Observer, networks: Sequence[Network], teams: Sequence[int]
    ) -> LearningActor: ...

    def samples(
        self, network: Network, trajectory: Trajectory, seats: Tensor, schedule: Schedule, all_reduce: AllReduce
    ) -> Samples:
        """What one network is to learn, with its targets. The trajectory holds tensors, and `seats` marks its own."""

    def loss(
        self, network: Network, trajectory: Trajectory, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and terms for the logs. Each is a sum over the samples, since Learners have unequal numbers."""
