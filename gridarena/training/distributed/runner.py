"""A runner: a process that only plays, for envs that are slow beside the network."""

from collections.abc import Sequence
from typing import Any

import ray

from gridarena.models.network import Weights
from gridarena.training.collect.collector import Summary
from gridarena.training.collect.league import Opponent
from gridarena.training.distributed.worker import Worker


class Runner(Worker):
    def play(
        self, weights: Sequence[Weights], opponents: Sequence[Opponent], iteration: int, agent_steps: int
    ) -> tuple[Summary, Any]:
        """The trajectory stays in Ray's object store, for a Learner to fetch. Only its reference is returned."""
        self.load_weights(weights)
        summary = self.collect(opponents, iteration, agent_steps)
        return summary, ray.put(self.collector.trajectory)
