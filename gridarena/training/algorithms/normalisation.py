"""Bringing a network's running statistics up to date with a rollout, before any method learns from it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gridarena.models.state import StateReader
from gridarena.training.algorithms.batch import Batch, lambda_returns
from gridarena.training.collect.trajectory import REWARD
from gridarena.training.config import Algo

VALUES_AT_ONCE = 2**20  # a rollout's images would take much memory as float64


def in_parts(batch: Batch, rows: Tensor) -> Sequence[Tensor]:
    values = batch.trajectory.observations.planes[0, 0].numel()  # of a game, since a state may have those of all seats
    return rows.split(max(1, VALUES_AT_ONCE // values)) if len(rows) else ()


def normalise(batch: Batch, config: Algo) -> None:
    """The batch is left with rewards in units of the returns' size. Their sign and ratios stay as they were."""
    network, trajectory, rows = batch.network, batch.trajectory, batch.rows()
    observations, parts = trajectory.observations, in_parts(batch, rows)
    if network.normaliser:
        network.normaliser.follow(
            lambda: (network.unpadded(*(batch.at(each, part) for each in observations))[:2] for part in parts),
            batch.all_reduce,
        )
    if network.state_normaliser:
        reader = StateReader(network, batch.teams)
        network.state_normaliser.follow(
            lambda: (reader.shown(observations, trajectory.outputs, part) for part in parts), batch.all_reduce
        )
    if network.returns:
        steps, no_values = trajectory.steps, torch.zeros_like(trajectory.outputs["values"][..., :1])
        returns = lambda_returns(steps, no_values, config.model_copy(update={"gae_lambda": 1.0}))
        network.returns.follow([batch.at(returns, rows)], batch.all_reduce)
        rewards = steps.rewards.clone()  # other networks learn from the same trajectory
        rewards[..., REWARD] /= network.value_unit
        batch.trajectory = trajectory._replace(steps=steps._replace(rewards=rewards))
