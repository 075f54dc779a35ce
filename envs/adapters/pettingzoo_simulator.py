"""The simulator that steps one of our games through real PettingZoo envs, each inside SuperSuit's frame stack."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from supersuit import frame_stack_v1

from gridarena.arrays import Array
from gridarena.envs.adapters.pettingzoo_env import ByAgent, GameEnv
from gridarena.envs.adapters.single import THE_GAME
from gridarena.envs.game import Game
from gridarena.envs.results import Results
from gridarena.envs.sim.simulator import Observation, Observer, Outcome, Simulator
from gridarena.envs.sim.snapshots import NOWHERE, Snapshots
from gridarena.envs.view import Frame

Env = ParallelEnv[Any, Any, Any]


class AsPlanes(BaseParallelWrapper[Any, Any, Any]):
    """Observations as a `Box` with its channels first, which is what SuperSuit can stack and networks take."""

    def __init__(self, env: Env, game: Game[Any, Any]) -> None:
        super().__init__(env)
        self._space, self._to_planes = game.inputs.box(), game.view.to_planes

    def observation_space(self, agent: Any) -> Any:
        return self._space

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._convert(observations), infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        return self._convert(observations), rewards, terminations, truncations, infos

    def _convert(self, observations: ByAgent) -> ByAgent:
        return {agent: self._to_planes(seen) for agent, seen in observations.items()}


class PettingZooSimulator(Simulator):
    """Each env turns actions into moves itself."""

    def __init__(self, source: Game[Any, Any], size: int, frames: int) -> None:
        super().__init__(size, seats := len(source.agents))
        envs = [GameEnv(source) for _ in range(size)]
        self._source, self._singles = source, [env._single for env in envs]
        self._seats = {agent: seat for seat, agent in enumerate(source.agents)}
        stack: Callable[..., Any] = frame_stack_v1
        self._envs: list[Any] = [stack(AsPlanes(env, source), frames, stack_dim=0) for env in envs]
        planes, features, self._actions = Frame.blank(source.inputs.stacked(frames), size, seats)
        self._seen = Observation(planes, features, np.ones(self._actions.shape, np.bool_))
        self._in_transit = np.zeros(size, object)  # the envs' own snapshots, on their way out or in

    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        depth = frames * self._source.inputs.shape[0]
        return Observer(self._seen._replace(planes=self._seen.planes[:, :, -depth:]), self._actions)

    def advance(self, moves: Array) -> Outcome:
        outcome, running = self._outcome, ~self.over
        for part in outcome:
            part[:] = 0
        self.turns += running
        for game in np.flatnonzero(running).tolist():
            env, actions = self._envs[game], moves[game].tolist()
            agents = list(env.agents)
            observations, rewards, _, truncations, infos = env.step(
                {agent: actions[self._seats[agent]] for agent in agents}
            )
            for agent in agents:
                seat, info, reward = self._seats[agent], infos[agent], rewards[agent]
                outcome.rewards[game, seat], outcome.costs[game, seat] = reward, (cost := info.get("cost", 0.0))
                if self.acting[game, seat]:
                    outcome.failed[game, seat] = not info["alive"] or cost > 0
                    outcome.truncated[game, seat] = truncations[agent]
            self._take(game, observations, infos)
        outcome.ended[:] = running & self.over
        return outcome

    def truncate(self, which: Array) -> None:
        self.over[which], self.acting[which] = True, False

    def save(self, snapshots: Snapshots, places: Array) -> None:
        for game in np.flatnonzero(places != NOWHERE):
            self._in_transit[game] = self._envs[game].unwrapped.snapshot()
        super().save(snapshots, places)

    def observe(self) -> None:
        """The envs have done so already."""

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _begin(self, which: Array, options: Mapping[str, Any]) -> None:
        self._seen.planes[which] = 0
        for game in np.flatnonzero(which).tolist():
            self._take(game, *self._envs[game].reset(seed=int(self.seeds[game]), options=dict(options) or None))

    def _take(self, game: int, observations: ByAgent, infos: ByAgent) -> None:
        """Copy what an env returned into the arrays; SuperSuit hands out its live buffers."""
        seen, acted = self._seen, self.acting[game].tolist()
        remaining = self._envs[game].agents
        self.over[game] = not remaining
        self.acting[game] = False
        for agent in remaining:
            self.acting[game, self._seats[agent]] = infos[agent]["alive"]
        for agent, planes in observations.items():
            seat, info = self._seats[agent], infos[agent]
            if acted[seat] or self.acting[game, seat]:  # the dead keep what they saw as they died
                seen.planes[game, seat] = planes
                seen.mask[game, seat] = info["action_mask"]
                if seen.features.size:
                    seen.features[game, seat] = info["features"]

    def _state_arrays(self) -> dict[str, Array]:
        own = {"envs": self._in_transit, "acting": self.acting, "over": self.over}
        return own | self._seen._asdict()

    def _loaded(self, which: Array, reseed: bool) -> None:
        for game in np.flatnonzero(which).tolist():
            seed = int(self.seeds[game]) if reseed else None
            self._envs[game].unwrapped.restore(self._in_transit[game], seed)
            for agent, seat in self._seats.items():
                self._envs[game].modifiers[agent].stack = self._seen.planes[game, seat].copy()

    def play_scripted(self, player: str, seats: Array, moves: Array) -> None:
        noise, theirs = self.noise(), np.zeros_like(moves[:1])
        for game in np.flatnonzero(seats.any(axis=1)):
            single, here = self._singles[game], seats[game]
            single.simulator.play_scripted(player, here[None], theirs, noise[game, None])
            moves[game, here] = (single.observer.moves[0] == theirs.T).argmax(axis=1)[here]

    def results_where(self, which: Array) -> Results:
        for game, simulator in self._simulators(which):
            for whole, part in zip(self._results, simulator.results_where(THE_GAME), strict=True):
                whole[game] = part[0]
        return self._results

    def figures_where(self, which: Array) -> dict[str, Array]:
        figures: dict[str, Array] = {}
        for game, simulator in self._simulators(which):
            for name, values in simulator.figures_where(THE_GAME).items():
                figures.setdefault(name, np.zeros(len(which)))[game] = values[0]
        return figures

    def may_replay_where(self, which: Array) -> Array:
        may_replay = np.zeros_like(which)
        for game, simulator in self._simulators(which):
            may_replay[game] = simulator.may_replay_where(THE_GAME)[0]
        return may_replay

    def _simulators(self, which: Array) -> list[tuple[int, Simulator]]:
        return [(game, self._singles[game].simulator) for game in np.flatnonzero(which).tolist()]
