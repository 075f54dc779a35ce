"""What to do while an env's rewards do not tell one move from another.

The advantages are then only the critic's errors, which can lead a policy to where it never meets a reward.
"""

from typing import Any

import torch

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.normalisation import in_parts
from gridarena.training.collect.trajectory import REWARD, Steps
from gridarena.training.config import Algo

ROUNDING = 1e-10  # a variance below this share of the mean's square is that of a constant
NOVELTY_WORTH = 4  # the most that it adds to a return, where all rewards are 0


def explore(batch: Batch, config: Algo) -> None:
    """Until the first sign, seek what has rarely been seen. The batch has been normalised: its rewards are its own."""
    network, steps = batch.network, batch.trajectory.steps
    if not (network.normaliser and network.returns) or network.is_informed:
        return
    mean, variance = _moments_of_rewards(batch)
    if variance > ROUNDING * mean**2:
        network.is_informed.fill_(True)
        return
    # A bonus that outweighed the toll on each move would teach it to stop short of the goal.
    most = abs(mean) or NOVELTY_WORTH * (1 - config.gamma) / config.reward_scale
    for rows in in_parts(batch, batch.rows()):
        planes, features, _ = network.unpadded(*(batch.at(part, rows) for part in batch.trajectory.observations))
        steps.rewards.flatten(0, 2)[rows, REWARD] += most * network.normaliser.novelty(planes, features).tanh()


def _moments_of_rewards(batch: Batch) -> tuple[float, float]:
    """The end of an episode counts as a reward of 0, which is what follows it."""
    steps = batch.trajectory.steps
    rewards = steps.rewards[..., REWARD]
    counted = torch.stack([steps.acted | (rewards != 0), steps.terminated]) & batch.seats
    mean, variance = batch.moments([torch.stack([rewards, torch.zeros_like(rewards)]).flatten()], counted.flatten())
    return float(mean), float(variance)


def is_barren(batch: Batch) -> bool:
    """Whether most moves belong to whole episodes, all with the same return and length, as between rare prizes."""
    steps = batch.trajectory.steps
    wholes: Any = torch.zeros_like(steps.rewards)
    _total_whole_episodes(wholes[0], steps, wholes)
    returns, moves = wholes.flatten(0, 2).T
    counted = (moves > 0) & batch.seats.expand_as(steps.acted).flatten()
    means, variances = batch.moments([returns, moves], counted)
    covered, made = batch.all_reduce(torch.stack([moves[counted].sum(), (steps.acted & batch.seats).sum()]))
    return bool(2 * covered > made and (variances <= ROUNDING * means**2).all())


@kernel
def _total_whole_episodes(g: int, games: Array, steps: Steps, wholes: Array) -> None:
    """Where an episode ends that also began in this rollout, note its return and its number of moves."""
    for seat in range(wholes.shape[2]):
        is_whole, earned, moves = False, 0.0, 0
        for turn in range(len(wholes) - 1):
            earned += steps.rewards[turn, g, seat, REWARD]
            moves += steps.acted[turn, g, seat]
            if steps.terminated[turn, g, seat] or steps.truncated[turn, g, seat]:
                if is_whole:
                    wholes[turn, g, seat, 0], wholes[turn, g, seat, 1] = earned, moves
                is_whole, earned, moves = True, 0.0, 0
