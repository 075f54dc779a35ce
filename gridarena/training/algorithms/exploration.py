"""What to do until an env's rewards first tell one move from another: seek what has rarely been seen.

Till then the advantages are only the critic's errors, which can lead a policy to where it never meets a reward.
"""

import torch

from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.normalisation import ROWS_AT_ONCE
from gridarena.training.collect.trajectory import REWARD
from gridarena.training.config import Algo

ROUNDING = 1e-10  # a variance below this share of the mean's square is that of a constant
NOVELTY_WORTH = 4  # the most that it adds to a return, where all rewards are 0


def explore(batch: Batch, config: Algo) -> None:
    """For a batch that has been normalised, and so has rewards of its own."""
    network, steps = batch.network, batch.trajectory.steps
    if not (network.normaliser and network.returns) or network.is_informed:
        return
    mean, variance = _moments_of_rewards(batch)
    if variance > ROUNDING * mean**2:
        network.is_informed.fill_(True)
        return
    # A bonus that outweighed the toll on each move would teach it to stop short of the goal.
    most = abs(mean) or NOVELTY_WORTH * (1 - config.gamma) / config.reward_scale
    for rows in batch.rows().split(ROWS_AT_ONCE):
        planes, features, _ = network.unpadded(*(batch.at(part, rows) for part in batch.trajectory.observations))
        steps.rewards.flatten(0, 2)[rows, REWARD] += most * network.normaliser.novelty(planes, features).tanh()


def _moments_of_rewards(batch: Batch) -> tuple[float, float]:
    """The end of an episode counts as a reward of 0, which is what follows it."""
    steps = batch.trajectory.steps
    rewards = steps.rewards[..., REWARD]
    counted = torch.stack([steps.acted | (rewards != 0), steps.terminated]) & batch.seats
    mean, variance = batch.moments([torch.stack([rewards, torch.zeros_like(rewards)]).flatten()], counted.flatten())
    return float(mean), float(variance)
