"""Proximal policy optimisation (Schulman et al., 2017), and with a central critic MAPPO (Yu et al., 2022).

`algo.regularisation` makes it much like magnetic mirror descent (Sokota et al., 2023). Its KL term goes the other way
round than theirs, from the reference to the policy, which keeps a rare action from dying out.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from gridarena.training.algorithms.algorithm import Algorithm, Samples, Schedule
from gridarena.training.algorithms.batch import Batch, lambda_returns
from gridarena.training.algorithms.exploration import is_barren
from gridarena.training.collect.trajectory import COST, REWARD

if TYPE_CHECKING:
    from gridarena.training.task import Task

LEAST_LOG_PROBABILITY = -30  # so that a masked action adds nothing to the imitation loss


class PPO(Algorithm):
    def blueprint(self, task: "Task") -> dict[str, Any]:
        self.refuse_if(self.config.epsilon, "algo.epsilon", "it explores by its policy; see algo.entropy")
        return {
            **(task.state_fields() if self.config.critic == "central" else {}),
            "central_critic": self.config.critic == "teammates",
            "cost_critic": task.config.safety.method == "lagrangian",
        }

    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        """A sample is a move, or a waiting seat's row, from which only the critic learns."""
        trajectory, network, rows = batch.trajectory, batch.network, batch.rows()
        acted, actions = batch.at(trajectory.steps.acted, rows), batch.at(trajectory.actions, rows)
        targets = batch.at(lambda_returns(trajectory.steps, trajectory.outputs["values"], self.config), rows)
        advantages = targets - batch.at(trajectory.outputs["values"], rows)
        errors = advantages[:, REWARD].clone()
        # Scaled up, the noise of a barren rollout would outweigh those that have a prize, and so would the reference.
        if is_idle := bool(network.returns and is_barren(batch)):
            advantages[:, REWARD] = 0
        priced = advantages[:, REWARD] - schedule.multiplier * advantages[:, COST:].sum(dim=1)
        means, variances = batch.moments([priced, errors, *targets.T], acted)
        if network.popart:
            network.popart.follow(means[2:], variances[2:])
        before = network.distribution.parameters_of(batch.at(trajectory.outputs["probabilities"], rows))
        columns = {
            "rows": rows,
            "acted": acted.float(),
            "actions": actions,
            "log_probabilities": network.distribution.log_probability(before, actions),
            "advantages": (priced - means[0]) / (variances[0].sqrt() + 1e-8),
            "value_targets": targets,
        }
        if batch.reference:
            columns["regularisation"] = acted * (0.0 if is_idle else self.config.regularisation)
        return Samples(columns, {"explained_variance": 1 - float(variances[1] / (variances[2] + 1e-8))})

    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        rows, acted, advantages, clip = minibatch["rows"], minibatch["acted"], minibatch["advantages"], self.config.clip
        network, output = batch.network, batch.forward(rows)
        errors = batch.values(rows, output) - minibatch["value_targets"]
        log_probabilities = network.distribution.log_probability(output.parameters, minibatch["actions"])
        log_ratio = log_probabilities - minibatch["log_probabilities"]
        ratio = log_ratio.exp()
        policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages) @ acted
        value_loss = (errors / network.popart.deviation if network.popart else errors).square().sum()
        entropy = network.distribution.entropy(output.parameters) @ acted
        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        if self.config.teacher:
            advice = batch.at(batch.trajectory.outputs["advice"], rows)
            terms["imitation_loss"] = -(advice * output.parameters.clamp(min=LEAST_LOG_PROBABILITY)).sum(dim=1) @ acted
            policy_loss = policy_loss + terms["imitation_loss"] * self.config.imitation * schedule.lr / self.config.lr
        if batch.reference:
            theirs = batch.forward(rows, batch.reference).parameters
            divergences = network.distribution.divergence(theirs, output.parameters)
            terms["reference_kl"] = divergences @ acted
            policy_loss = policy_loss + divergences @ minibatch["regularisation"]
        with torch.no_grad():
            terms |= {
                "kl": (ratio - 1 - log_ratio) @ acted,
                "clip_fraction": ((ratio - 1).abs() > clip).float() @ acted,
            }
        return policy_loss + self.config.value_coeff * value_loss - schedule.entropy * entropy, terms
