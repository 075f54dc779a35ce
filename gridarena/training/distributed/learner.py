"""A Learner: it plays its own games, learns from them, and shares only its gradients with the others."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np
import ray
import torch

from gridarena.cluster.group import PeerLostError
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player
from gridarena.models.gpu_check import require_gpus
from gridarena.models.network import Weights, seats_of
from gridarena.models.symmetry import Symmetry
from gridarena.tally import Tally
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.optimizer import Moments, Optimizer
from gridarena.training.algorithms.reference import reference_for
from gridarena.training.algorithms.update import update
from gridarena.training.collect.collector import Summary
from gridarena.training.collect.league import Opponent
from gridarena.training.collect.trajectory import Trajectory
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.all_reduce import ProcessGroup
from gridarena.training.distributed.sampling import Share
from gridarena.training.distributed.worker import Worker
from gridarena.training.hooks import Hooks
from gridarena.training.resources import learner_threads
from gridarena.training.seeds import Stream


class Learner(Worker):
    """It is not RLlib's class of that name, whose import would more than double the start of each process."""

    def __init__(self, config: TrainConfig, hooks: Hooks, players: dict[str, Player]) -> None:
        if config.cluster.gpus:
            require_gpus(1)  # on a cluster, only now is its node known
        super().__init__(config, hooks, players, learner_threads(config), "cuda" if config.cluster.gpus else "cpu")
        algo = config.algo
        self._references = [reference_for(network) for network in self.networks if algo.regularisation]
        self._optimizers = [
            Optimizer(network, algo.optimizer == "muon", Symmetry.of(network, self.task.reflection), algo.momentum)
            for network in self.networks
        ]
        node, host = "", "127.0.0.1"
        if ray.is_initialized():
            node, host = ray.get_runtime_context().get_node_id(), ray.util.get_node_ip_address()
        self.peers = ProcessGroup(node, host, self.networks[0].device, config.cluster.patience_seconds)

    def iterate(self, opponents: Sequence[Opponent], schedule: Schedule) -> tuple[Summary, Tally]:
        """Play a rollout and learn from it. Each Learner adds `algo.minibatch` samples to a step."""
        with self._in_group() as tally:
            started = time.perf_counter()
            summary = self.collect(opponents, schedule.iteration, schedule.agent_steps)
            tally.add_sum("speed/sampling_seconds", time.perf_counter() - started, 1)
            minibatch = self.task.config.algo.minibatch * self.peers.size
            self.learn(self.collector.trajectory, self.collector.teams, minibatch, schedule, tally)
        return summary, tally

    def learn_from(self, shares: Sequence[Share], stage: int, schedule: Schedule) -> Tally:
        """The Learners divide each minibatch among them. A trajectory that was lost with its node is done without."""
        with self._in_group() as tally:
            parts = []
            for reference, games in shares:
                with contextlib.suppress(ray.exceptions.ObjectLostError):
                    parts.append(ray.get(reference).map(lambda array, games=games: array[:, games]))
            if not parts:
                raise PeerLostError("its runners' trajectories are lost")
            whole = parts[0].map(lambda *arrays: np.concatenate(arrays, axis=1), parts[1:])
            teams = self.task.source_at(stage, schedule.iteration).teams
            self.learn(whole, teams, self.task.config.algo.minibatch, schedule, tally)
        return tally

    def learn(
        self, trajectory: Trajectory, teams: Sequence[int], minibatch: int, schedule: Schedule, tally: Tally
    ) -> None:
        config, group, device, names = self.task.config, self.peers, self.networks[0].device, self.task.network_names
        started, group.seconds = time.perf_counter(), 0.0
        # So there is no generator to save, with dropout in the model too.
        torch.manual_seed(Stream.MINIBATCHES.for_torch(config.seed, schedule.iteration, group.rank))
        trajectory = trajectory.map(lambda array: torch.as_tensor(array, device=device))
        algo = config.algo.model_copy(update={"minibatch": minibatch})
        for name, network, optimizer, own, reference in itertools.zip_longest(
            names, self.networks, self._optimizers, seats_of(self.task.description.blueprints, teams), self._references
        ):
            seats, terms = torch.as_tensor(own, device=device), Tally()
            batch = Batch(network, trajectory, seats, teams, group.all_reduce, reference)
            update(self.algorithm, batch, optimizer, algo, schedule, terms)
            for term, total in terms.sums.items():
                tally.add_sum(f"train/{term}", total, terms.counts[term])
                if len(names) > 1:
                    tally.add_sum(f"train/{name}/{term}", total, terms.counts[term])
        tally.add_sum("speed/learning_seconds", time.perf_counter() - started, 1)
        tally.add_sum("speed/all_reduce_seconds", group.seconds, group.size > 1)

    def close(self) -> None:
        super().close()
        self.peers.leave()

    def moments(self) -> list[Moments]:
        return [optimizer.moments() for optimizer in self._optimizers]

    def references(self) -> list[Weights]:
        return [reference.weights() for reference in self._references]

    def load_learnt(
        self, weights: Sequence[Weights], moments: Sequence[Moments] | None, references: Sequence[Weights] = ()
    ) -> None:
        """With no `references`, they begin at the weights."""
        self.load_weights(weights)
        for reference, each in zip(self._references, references or weights, strict=False):
            reference.load_weights(each)
        for index, optimizer in enumerate(self._optimizers):
            optimizer.load_moments(moments[index] if moments else {})

    @contextlib.contextmanager
    def _in_group(self) -> Iterator[Tally]:
        """Whatever goes wrong here, the others must not be left waiting."""
        try:
            yield Tally()
        except BaseException as error:
            self.peers.leave()
            if isinstance(error, torch.OutOfMemoryError):
                raise InputError("the GPU is out of memory; lower algo.minibatch, algo.games or algo.rollout") from None
            raise
