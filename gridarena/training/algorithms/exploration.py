"""What to do until an env's rewards first tell one move from another: seek what has rarely been seen.

Till then the advantages are only the critic's errors. A policy that follows those can settle where it never meets a reward.
"""

import torch
from torch import Tensor

from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.normalisation import ROWS_AT_ONCE
from gridarena.training.collect.trajectory import REWARD
from gridarena.training.config import Algo

ROUNDING = 1e-10  # a variance below this share of the mean's square is that of a constant
NOVELTY_WORTH = 4  # in units of the returns, of staying a deviation further out than usual


def explore(batch: Batch, config: Algo) -> None:
    """For a batch that has been normalised, and so has rewards of its own."""
    network, steps = batch.network, batch.trajectory.steps
    if not (network.normaliser and network.returns) or network.is_informed:
        return
    if _rewards_differ(batch):
        network.is_informed.fill_(True)
        return
    bonus = NOVELTY_WORTH * (1 - config.gamma) / config.reward_scale
    for rows in batch.rows().split(ROWS_AT_ONCE):
        seen = network.unpadded(*(batch.at(part, rows) for part in batch.trajectory.observations))
        steps.rewards.flatten(0, 2)[rows, REWARD] += bonus * network.normaliser.novelty(*seen[:2])


def _rewards_differ(batch: Batch) -> bool:
    """The end of an episode counts as a reward of 0, which is what follows it."""
    steps = batch.trajectory.steps
    rewards: Tensor = steps.rewards[..., REWARD]
    counted = torch.stack([steps.acted | (rewards != 0), steps.terminated]) & batch.seats
    (mean,), (variance,) = batch.moments([torch.stack([rewards, 0 * rewards]).flatten()], counted.flatten())
    return bool(variance > ROUNDING * mean**2)
