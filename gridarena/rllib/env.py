"""Any game, or any user's env, as RLlib's `MultiAgentEnv`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY, THE_GAME
from gridarena.envs.replay.retries import Retries
from gridarena.envs.replay.settings import ReplaySettings
from gridarena.envs.sim.choice import simulator_for
from gridarena.envs.sim.simulator import Outcome
from gridarena.envs.sim.snapshots import Snapshots
from gridarena.envs.sim.totals import Totals
from gridarena.errors import InputError
from gridarena.models.rl_module import action_space, observation_space
from gridarena.rllib.settings import Settings
from gridarena.tally import Tally

ByAgent = dict[Any, Any]


class GameEnv(MultiAgentEnv):
    """An agent observes what a `MaskedModule` takes, and only when it has a move to make or its episode ends.

    `config` has a run's `env`, and may have its `frame_stack`, `replay`, `safety` and `runner`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        settings = Settings.of(config)
        source = self._source = settings.source()
        replay = ReplaySettings.with_defaults(settings.replay)
        if replay.fraction and not source.has_snapshots:
            raise InputError(f"replay.fraction: {source.name} has no snapshot() and restore() methods")
        simulator = self._simulator = simulator_for(source, 1, settings.runner, settings.frame_stack)
        self._observer, self._moves = simulator.observer(settings.frame_stack), simulator.blank_moves()
        self._retries = Retries[Snapshots](replay) if replay.fraction else None
        self._totals, self._figures = Totals(source, simulator), Tally()
        self._runner, self._seeds = getattr(config, "worker_index", 0), np.random.default_rng()
        self._everyone = np.ones_like(simulator.acting)

        self._inputs = [source.inputs_of(seat).stacked(settings.frame_stack) for seat in range(len(source.agents))]
        self._seats = {agent: seat for seat, agent in enumerate(source.agents)}
        self.possible_agents, self.agents = list(source.agents), list(source.agents)
        self.observation_spaces = dict(zip(source.agents, map(observation_space, self._inputs), strict=True))
        self.action_spaces = dict(zip(source.agents, map(action_space, self._inputs), strict=True))
        self._open = np.zeros(len(source.agents), np.bool_)
        """The seats that have observed, and whose episodes have not ended."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:  # RLlib counts on from one seed in each runner, so the runners' seeds overlap
            self._seeds = np.random.default_rng([seed, self._runner])
        simulator, seeds = self._simulator, self._seeds.integers(2**64, size=2, dtype=np.uint64)
        if self._retries and (moment := self._retries.begin(int(seeds[1]))):
            simulator.load(moment, ONLY, seeds[:1])
        else:
            simulator.begin(THE_GAME, seeds[:1])
        simulator.observe()
        self._totals.clear(THE_GAME)
        self._open = simulator.acting[0].copy()
        return self._shown(self._open)

    def step(self, action_dict: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:  # type: ignore[override]
        simulator, retries, acted = self._simulator, self._retries, self._simulator.acting.copy()
        for agent, action in action_dict.items():
            self._write_move(self._seats[agent], action)
        if retries:
            retries.before_step(self._moment)
        outcome = simulator.advance(self._moves)
        self._count(outcome, acted)
        truncated = outcome.truncated[0] & self._open
        if retries:
            retries.after_step(np.flatnonzero(outcome.failed[0]).tolist(), is_over=bool(outcome.ended[0]))
            if retries.has_survived is not None and not outcome.ended[0] and not self._waiting().any():
                truncated = simulator.acting[0] & self._open
                simulator.truncate(THE_GAME)
        simulator.observe()

        rewarded, is_over = self._open.copy(), bool(simulator.over[0])
        ended = self._open & ~simulator.acting[0] & (truncated | ~self._waiting())
        self._open = (self._open | simulator.acting[0]) & ~ended
        observations, infos = self._shown(simulator.acting[0] | ended)
        rewards = {agent: outcome.rewards.item(seat) for agent, seat in self._seats.items() if rewarded[seat]}
        terminations = {agent: bool((ended & ~truncated)[self._seats[agent]]) for agent in observations}
        truncations = {agent: bool(truncated[self._seats[agent]]) for agent in observations}
        truncations["__all__"] = is_over and bool(truncated.any())
        terminations["__all__"] = is_over and not truncated.any()
        if is_over and retries and retries.has_survived is not None:
            self._figures.add_sum("replay/survival_rate", retries.has_survived, 1)
        return observations, rewards, terminations, truncations, infos

    def take_figures(self) -> Tally:
        """Of the turns since the last call. Retries count only in those of `replay/`."""
        figures, self._figures = self._figures, Tally()
        self._totals.take(figures)
        if self._retries:
            figures.add_sum("replay/pool_size", len(self._retries.pool), 1)
        return figures

    def close(self) -> None:
        self._simulator.close()

    def _waiting(self) -> Array:
        """The seats that have no move to make, but may yet get one, or a reward. No retry is cut off under them."""
        has_future = self._source.late_rewards and not self._simulator.over[0]
        waiting: Array = np.logical_and(self._open & ~self._simulator.acting[0], has_future)
        return waiting

    def _write_move(self, seat: int, action: Any) -> None:
        if self._simulator.parts is None:
            self._moves[0, seat] = self._observer.moves[0, seat, action]
        else:
            parts = np.hstack(action) if isinstance(action, tuple) else np.ravel(action)
            self._moves[0, seat, : len(parts)] = parts

    def _shown(self, seats: Array) -> tuple[ByAgent, ByAgent]:
        planes, features, mask = (part[0] for part in self._observer.observation)
        observations = {}
        for seat in np.flatnonzero(seats).tolist():
            inputs, own = self._inputs[seat], planes[seat]
            if own.shape != inputs.shape:  # among roles that differ, it is (frames, values) and padded
                own = own[:, : math.prod(inputs.shape) // len(own)].reshape(inputs.shape)
            observations[self._source.agents[seat]] = {
                "planes": own.astype(inputs.dtype),
                "features": features[seat, : inputs.features].copy(),
                "action_mask": mask[seat, : inputs.actions].astype(np.int8),
            }
        self.agents = [agent for agent, seat in self._seats.items() if seats[seat] or self._open[seat]]
        return observations, {agent: {"retry": self._is_retry} for agent in observations}

    @property
    def _is_retry(self) -> bool:
        return self._retries is not None and self._retries.is_retry

    def _moment(self) -> Snapshots | None:
        if not self._simulator.may_replay_where(THE_GAME)[0]:
            return None
        self._simulator.save(moment := self._simulator.blank_snapshots(1), ONLY)
        return moment

    def _count(self, outcome: Outcome, acted: Array) -> None:
        steps = int(acted.sum())
        self._figures.add_sum("agent_steps", steps, 1)
        if self._retries:
            self._figures.add_sum("replay/step_share", steps * self._is_retry, steps)
        if not self._is_retry:
            self._totals.add(outcome, self._simulator.results_where(outcome.ended), acted, self._everyone, THE_GAME)
