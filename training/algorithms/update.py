"""One update of one network: epochs of minibatches, in step with the other Learners."""

import math

import torch
from torch import Tensor

from gridarena.errors import InputError
from gridarena.models.network import Network
from gridarena.training.algorithms.algorithm import Algorithm, AllReduce, Schedule
from gridarena.training.algorithms.optimizer import Optimizer
from gridarena.training.collect.trajectory import Trajectory
from gridarena.training.config import Algo
from gridarena.training.tally import Tally


def update(
    algorithm: Algorithm,
    network: Network,
    optimizer: Optimizer,
    trajectory: Trajectory,
    seats: Tensor,
    config: Algo,
    schedule: Schedule,
    all_reduce: AllReduce,
    tally: Tally,
) -> None:
    """`config.minibatch` counts the samples of all Learners. Each splits its own into the same number of parts."""
    columns, figures = algorithm.samples(network, trajectory, seats, schedule, all_reduce)
    count, device = len(next(iter(columns.values()))), network.device
    if not (total := int(all_reduce(torch.tensor([count], device=device)))):
        return
    logged, norms = [], []
    network.train()
    for _ in range(config.epochs):
        for chosen in torch.randperm(count, device=device).tensor_split(max(1, round(total / config.minibatch))):
            if len(chosen):
                minibatch = {name: column.index_select(0, chosen) for name, column in columns.items()}
                loss, terms = algorithm.loss(network, trajectory, minibatch, schedule)
                loss.backward()
                terms = {**terms, "loss": loss}
                logged.append(torch.stack(list(terms.values())).detach())
            norms.append(optimizer.step(len(chosen), schedule.lr, config.grad_clip, all_reduce))
    network.eval()
    _average_buffers(network, count / total, all_reduce)

    if not math.isfinite(norm := float(torch.stack(norms).mean())):
        raise InputError(
            "training diverged: the gradients are not finite. The last checkpoint is kept; "
            "check the game's rewards, or lower algo.lr or algo.reward_scale"
        )
    for name, value in {**figures, "grad_norm": norm}.items():
        tally.add_sum(name, value, 1)
    if logged:
        for name, value in zip(terms, torch.stack(logged).sum(dim=0).tolist(), strict=True):
            tally.add_sum(name, value, count * config.epochs)


def _average_buffers(network: Network, share: float, all_reduce: AllReduce) -> None:
    """Such as the running statistics of a user's batch normalisation, which follow each Learner's own samples."""
    for buffer in network.buffers():
        if buffer.is_floating_point():
            buffer.copy_(all_reduce(buffer.double() * share))
