"""One update of one network: epochs of minibatches, in step with the other Learners."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from gridarena.errors import InputError
from gridarena.models.network import Network
from gridarena.tally import Tally
from gridarena.training.algorithms.algorithm import Algorithm, AllReduce, Schedule
from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.exploration import explore
from gridarena.training.algorithms.normalisation import normalise
from gridarena.training.algorithms.optimizer import Optimizer
from gridarena.training.algorithms.reference import renew
from gridarena.training.config import Algo


def update(
    algorithm: Algorithm,
    batch: Batch,
    optimizer: Optimizer,
    config: Algo,
    schedule: Schedule,
    tally: Tally,
) -> None:
    """`config.minibatch` counts the samples of all Learners. Each splits its own into the same number of parts."""
    network, all_reduce = batch.network, batch.all_reduce
    with torch.no_grad():
        normalise(batch, config)
        explore(batch, config)
        columns, figures = algorithm.samples(batch, schedule)
    count, device = len(columns["rows"]), network.device
    if not (total := int(all_reduce(torch.tensor([count], device=device)))):
        return
    logged, norms = [], []
    network.train()
    parts = max(1, round(total / config.minibatch))
    if network.memory_width:  # a game is not divided
        parts = min(parts, config.games)
    for _ in range(config.epochs):
        for chosen in _minibatches(batch, columns["rows"], parts):
            if len(chosen):
                minibatch = {name: column.index_select(0, chosen) for name, column in columns.items()}
                loss, terms = algorithm.loss(batch, minibatch, schedule)
                loss.backward()
                terms = {**terms, "loss": loss}
                logged.append(torch.stack(list(terms.values())).detach())
            norms.append(optimizer.step(len(chosen), schedule.lr, config.grad_clip, all_reduce))
    network.eval()
    _average_buffers(network, count / total, all_reduce)
    if batch.reference:
        renew(batch.reference, network, config, schedule)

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


def _minibatches(batch: Batch, rows: Tensor, parts: int) -> Sequence[Tensor]:
    """The numbers of the samples in each. With memory, a game's samples stay together and in order."""
    if not batch.network.memory_width:
        return torch.randperm(len(rows), device=rows.device).tensor_split(parts)
    _, games, seats = batch.trajectory.steps.acted.shape
    game = (rows if rows.ndim == 1 else rows[:, 0]) // seats % games
    part = (torch.randperm(games, device=rows.device) * parts // games)[game]
    return part.argsort(stable=True).split(part.bincount(minlength=parts).tolist())  # type: ignore[no-any-return]


def _average_buffers(network: Network, share: float, all_reduce: AllReduce) -> None:
    """Such as the running statistics of a user's batch normalisation, which follow each Learner's own samples."""
    for buffer in network.buffers():
        if buffer.is_floating_point():
            buffer.copy_(all_reduce(buffer.double() * share))
