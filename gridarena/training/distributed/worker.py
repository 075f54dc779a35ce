"""What Learners and runners both have: the networks, and a collector to play them in."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from gridarena.envs.sim.device import HOST
from gridarena.evaluation.players.player import Player
from gridarena.keys import changed
from gridarena.models.device import TensorDevice
from gridarena.models.network import Network, Weights
from gridarena.training.collect.collector import Collector, Summary
from gridarena.training.collect.league import League, Opponent
from gridarena.training.collect.rollout import Rollout, apply_hooks
from gridarena.training.config import TrainConfig
from gridarena.training.hooks import Hooks
from gridarena.training.seeds import Stream
from gridarena.training.task import Task
from gridarena.training.watchdog import watchdog


class Worker:
    def __init__(
        self, config: TrainConfig, hooks: Hooks, players: dict[str, Player], threads: int = 1, device: str = "cpu"
    ) -> None:
        torch.set_num_threads(threads)
        self.task, self._hooks, self._index = Task(config), hooks, 0
        self.task.players, self.algorithm = players, self.task.algorithm()
        self.networks = [
            Network(blueprint).to(device).eval().compute_in(config.algo.precision)
            for blueprint in self.task.description.blueprints
        ]
        is_on_gpu = device == "cuda" and not self.task.why_games_stay_on_cpu()
        self._games_device = TensorDevice(torch.device(device)) if is_on_gpu else HOST
        self._collector: Collector | None = None

    @property
    def collector(self) -> Collector:
        if self._collector is None:
            raise RuntimeError("the games have not been started")
        return self._collector

    def start_games(self, stage: int, index: int, iteration: int, state: Mapping[str, Any]) -> None:
        """From a collector's state, as far as that goes. Each `index` and `iteration` gives other new games."""
        config = self.task.config
        with watchdog(config):
            if self._collector is None:
                self._compile(stage)
            else:
                self._collector.simulator.close()
            self._collector = self._new_collector(self.task, stage, Stream.GAMES.of(config.seed, index, iteration))
            self._collector.load(state)
        self._hooks.load(state.get("hooks", {}))
        self._index = index

    def collect(self, opponents: Sequence[Opponent], agent_steps: int) -> Summary:
        with watchdog(self.task.config):
            summary = self.collector.collect(opponents)
        if self._hooks.names:
            torch.manual_seed(Stream.HOOKS.for_torch(self.task.config.seed, agent_steps, self._index))
            apply_hooks(self._hooks, Rollout.of(self.collector.trajectory, agent_steps), summary.metrics)
        return summary

    def games_state(self) -> dict[str, Any]:
        return self.collector.state() | {"hooks": self._hooks.state()}

    def weights(self) -> list[Weights]:
        return [network.weights() for network in self.networks]

    def load_weights(self, weights: Sequence[Weights]) -> None:
        for network, each in zip(self.networks, weights, strict=True):
            network.load_weights(each)

    def close(self) -> None:
        if self._collector is not None:
            self._collector.simulator.close()

    def _new_collector(self, task: Task, stage: int, seed: Sequence[int]) -> Collector:
        return Collector(task, task.source_in(stage), self.networks, seed, self._games_device)

    def _compile(self, stage: int) -> None:
        """Play two throw-away games for a moment, so that compiling the rules does not count as training time."""
        small = changed(self.task.config.plain(), {"algo.games": 2, "algo.rollout": 2, "replay.pool_size": 2})
        collector = self._new_collector(self.task.with_config(TrainConfig.parse(small)), stage, [0])
        league = League(self.task.config.opponents)
        with contextlib.closing(collector.simulator):
            league.recruit(self.weights, 0)
            collector.collect(league.opponents())
