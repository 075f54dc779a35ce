"""A method of your own: advantage actor-critic (Mnih et al., 2016), with a limit on the advantages.

Usage: gridarena train algo._target_=examples.actor_critic.A2C algo.epochs=1 algo.options.limit=3

It gets all the rest from gridarena: masks, memory, the league, failure replay, Learners, the GPU and resuming.
"""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from gridarena.training.algorithms import Algorithm, Batch, Samples, Schedule, lambda_returns


class A2C(Algorithm):
    def __init__(self, config: Any, limit: float = 5.0) -> None:
        super().__init__(config)  # the `algo` section
        self.limit = limit

    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        trajectory, rows = batch.trajectory, batch.rows()
        values, acted = trajectory.outputs["values"], batch.at(trajectory.steps.acted, rows)
        returns = batch.at(lambda_returns(trajectory.steps, values, self.config), rows)
        advantages = (returns - batch.at(values, rows))[:, 0]
        (mean,), (variance,) = batch.moments([advantages], acted)  # over all Learners
        advantages = ((advantages - mean) / (variance.sqrt() + 1e-8)).clamp(-self.limit, self.limit)
        return Samples({"rows": rows, "acted": acted.float(), "returns": returns, "advantages": advantages}, {})

    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        rows, acted, policy = minibatch["rows"], minibatch["acted"], batch.network.distribution
        output = batch.forward(rows)
        log_probabilities = policy.log_probability(output.parameters, batch.at(batch.trajectory.actions, rows))
        gain = (log_probabilities * minibatch["advantages"]) @ acted
        entropy = policy.entropy(output.parameters) @ acted
        value_loss = (batch.values(rows, output) - minibatch["returns"]).square().sum()
        loss = self.config.value_coeff * value_loss - gain - schedule.entropy * entropy
        return loss, {"value_loss": value_loss, "entropy": entropy}
