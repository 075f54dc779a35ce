"""All that one method of learning has to say: its network, what it aims at, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import Tensor

from gridarena.errors import InputError
from gridarena.training.algorithms.batch import Batch
from gridarena.training.config import Algo

if TYPE_CHECKING:
    from gridarena.training.task import Task

AllReduce = Callable[[Tensor], Tensor]
"""Replaces a tensor by its sum over the Learners, and returns it. All of them have to make the same calls."""


class Schedule(NamedTuple):
    """The settings that change from one update to the next. They are the same for all Learners."""

    iteration: int
    lr: float
    entropy: float
    multiplier: float = 0.0
    """The price of cost, in reward."""
    agent_steps: int = 0
    progress: float = 0.0
    """How far the schedules have come, from 0 to 1,"""
    advance: float = 0.0
    """and how much of that since the last update."""


class Samples(NamedTuple):
    columns: dict[str, Tensor]
    """Each has an entry for each sample, and `rows` says where in the trajectory that is. They make the minibatches."""
    figures: dict[str, float]
    """For the logs."""


class Algorithm(ABC):
    """Its only state is the network's, which is what Learners share and checkpoints keep."""

    def __init__(self, config: Algo) -> None:
        self.config = config

    def blueprint(self, task: "Task") -> dict[str, Any]:
        """The fields of a `Blueprint` in which its networks differ from PPO's. It refuses what it cannot do."""
        self.refuse_if(
            self.config.critic != "independent", f"algo.critic={self.config.critic}", "it has no such critic"
        )
        self.refuse_if(task.config.safety.method == "lagrangian", "safety=lagrangian", "it has no critic of costs")
        self.refuse_if(self.config.teacher, "algo.teacher", "only PPO imitates one")
        self.refuse_if(self.config.regularisation, "algo.regularisation", "only PPO has that term")
        return {}

    @abstractmethod
    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        """What one network is to learn, with its targets. It is called once an update, with no gradients."""

    @abstractmethod
    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and terms for the logs. Each is a sum over the samples, since Learners have unequal numbers."""

    def refuse_if(self, is_senseless: object, what: str, reason: str) -> None:
        if is_senseless:
            raise InputError(f"algo: {type(self).__name__} does not go with {what}: {reason}")
