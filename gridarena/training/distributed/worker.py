"""What Learners and runners both have: the networks, and a collector to play them in."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from gridarena.envs.sim.device import HOST
from gridarena.evaluation.players.player import Player
from gridarena.machine import keep_freed_memory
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
        keep_freed_memory()
        self.task, self._hooks, self._index = Task(config), hooks, 0
        self.task.players, self.algorithm = players, self.task.algorithm()
        self.networks = [
            Network(blueprint).to(device).eval().compute_in(config.algo.precision)
            for blueprint in self.task.description.blueprints
        ]
        is_on_gpu = device == "cuda" and not self.task.why_games_stay_on_cpu()
        self._games_device = TensorDevice(torch.device(device)) if is_on_gpu else HOST
        self._collectors: list[Collector] = []
        self.collector: Collector
        """The one that has played last. A mix has one for each of its parts."""

    def start_games(self, stage: int, index: int, iteration: int, state: Mapping[str, Any]) -> None:
        """From a collector's state, as far as that goes. Each `index` and `iteration` gives other new games."""
        task, seed = self.task, Stream.GAMES.of(self.task.config.seed, index, iteration)
        with watchdog(task.config):
            if not self._collectors:
                self._compile(stage)
            for collector in self._collectors:
                collector.simulator.close()
            self._collectors = [
                Collector(task, source, self.networks, [*seed, part] if part else seed, self._games_device)
                for part, source in enumerate(task.sources_in(stage))
            ]
            for collector, own in zip(self._collectors, [state, *state.get("others", ())], strict=False):
                collector.load(own)
        self._hooks.load(state.get("hooks", {}))
        self._index, self.collector = index, self._collectors[0]

    def collect(self, opponents: Sequence[Opponent], iteration: int, agent_steps: int) -> Summary:
        self.collector = self._collectors[iteration % len(self._collectors)]
        with watchdog(self.task.config):
            summary = self.collector.collect(opponents)
        summary.opponents_in_play.update(*(each.seating.opponents_in_play() for each in self._collectors))
        if self._hooks.names:
            torch.manual_seed(Stream.HOOKS.for_torch(self.task.config.seed, agent_steps, self._index))
            apply_hooks(self._hooks, Rollout.of(self.collector.trajectory, agent_steps), summary.metrics)
        return summary

    def games_state(self) -> dict[str, Any]:
        first, *others = (collector.state() for collector in self._collectors)
        return first | {"others": others, "hooks": self._hooks.state()}

    def weights(self) -> list[Weights]:
        return [network.weights() for network in self.networks]

    def load_weights(self, weights: Sequence[Weights]) -> None:
        for network, each in zip(self.networks, weights, strict=True):
            network.load_weights(each)

    def close(self) -> None:
        for collector in self._collectors:
            collector.simulator.close()

    def _compile(self, stage: int) -> None:
        """Play two throw-away games for a moment, so that compiling the rules does not count as training time."""
        small = self.task.config.with_values({"algo.games": 2, "algo.rollout": 2, "replay.pool_size": 2})
        task = self.task.with_config(small)
        collector = Collector(task, task.source_at(stage, 0), self.networks, [0], self._games_device)
        league = League(self.task.config.opponents)
        with contextlib.closing(collector.simulator):
            league.recruit(self.weights, 0)
            collector.collect(league.opponents())
