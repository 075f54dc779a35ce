"""The policy that regularised self-play is drawn toward: the learner's own, as a slowly moving average."""

import copy
import math

import torch

from gridarena.models.network import Network
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.config import Algo

UPDATES_WITH_NO_SCHEDULE = 5000  # so many then stand for a run


def reference_for(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def renew(reference: Network, network: Network, config: Algo, schedule: Schedule) -> None:
    """It slows down with the learning rate: if the learner could not keep up with it, the two would go in circles."""
    advance = schedule.advance if config.anneal_steps or config.anneal_seconds else 1 / UPDATES_WITH_NO_SCHEDULE
    share = 1 - math.exp(-config.renewals * advance * schedule.lr / config.lr)
    for slow, quick in zip(reference.parameters(), network.parameters(), strict=True):
        slow.lerp_(quick, share)
    for stale, fresh in zip(reference.buffers(), network.buffers(), strict=True):
        stale.copy_(fresh)
