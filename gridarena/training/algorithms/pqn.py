"""Parallel Q(λ) (Gallici et al., 2024): Q-learning with layer normalisation, and with no buffer or target network.

The actor records each row's value as the largest Q among the allowed actions, so Peng's Q(λ) is TD(λ) on those.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from gridarena.training.algorithms.algorithm import Algorithm, Samples, Schedule
from gridarena.training.algorithms.batch import Batch, lambda_returns

if TYPE_CHECKING:
    from gridarena.training.task import Task


class PQN(Algorithm):
    def blueprint(self, task: "Task") -> dict[str, Any]:
        each = [role.inputs for role in task.source.roles] or [task.source.inputs]
        self.refuse_if(any(one.choices or one.ranges for one in each), task.source.name, "it needs Discrete actions")
        self.refuse_if(not self.config.epsilon, "algo.epsilon=null", "it explores by that")
        has_schedules = self.config.anneal_steps or self.config.anneal_seconds
        self.refuse_if(not has_schedules, "algo.anneal_steps=null", "ε has to fall over that, or anneal_seconds")
        settings: Any = self.config.epsilon
        temperature = settings.temperature if self.config.normalise_returns else 0.0  # which give it its unit
        return super().blueprint(task) | {"q_values": True, "temperature": temperature}

    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        trajectory, rows = batch.trajectory, batch.rows()
        targets = batch.at(lambda_returns(trajectory.steps, trajectory.outputs["values"], self.config), rows)
        return Samples({"rows": rows, "targets": targets[:, 0]}, self.explore(batch, schedule))

    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        return self.regression(batch, self.q_taken(batch, minibatch["rows"]), minibatch["targets"], schedule)

    def regression(
        self, batch: Batch, q: Tensor, targets: Tensor, schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The Q for the logs is in the env's own units.

        Among partners alone, a good move mostly fails at first because another explores. So a target below Q counts for
        less (Matignon et al., 2007). That fades with the schedules, and the last values are not too hopeful.
        """
        is_cooperative = len(batch.teams) > 1 and not any(batch.teams)
        lenience = is_cooperative * self.config.lenience * (1 - schedule.progress**2)
        loss = ((q - targets).square() * (1 - lenience * (q > targets))).sum() / 2
        return loss, {"value_loss": loss, "q": q.sum() * batch.network.value_unit / self.config.reward_scale}

    def q_taken(self, batch: Batch, rows: Tensor) -> Tensor:
        """Of the action that was taken; for a seat that only waited, its value."""
        q, trajectory = batch.forward(rows).parameters, batch.trajectory
        taken = torch.where(
            batch.at(trajectory.steps.acted, rows), batch.at(trajectory.actions, rows), q.max(dim=1).indices
        )
        return q.gather(1, taken[:, None])[:, 0]

    def explore(self, batch: Batch, schedule: Schedule) -> dict[str, float]:
        """Set ε for the next rollout. It is among the network's weights, and so reaches runners and frozen copies."""
        settings: Any = self.config.epsilon
        epsilon = settings.at(schedule.progress)
        batch.network.distribution.get_buffer("epsilon").fill_(epsilon)
        return {"epsilon": epsilon}
