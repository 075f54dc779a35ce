"""The simulator that steps real PettingZoo envs, each inside SuperSuit's frame stack."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from supersuit import frame_stack_v1

from gridarena.arrays import Array
from gridarena.envs.adapters.pettingzoo_env import ByAgent, GameEnv
from gridarena.envs.game import Game
from gridarena.envs.results import Results
from gridarena.envs.sim.simulator import Observation, Observer, Outcome, Simulator
from gridarena.envs.sim.snapshots import NOWHERE, Snapshots
from gridarena.envs.source import Source
from gridarena.envs.view import Frame, Inputs

Env = ParallelEnv[Any, Any, Any]
_THE_GAME = np.ones(1, np.bool_)  # as a mask on a simulator of one


class AsPlanes(BaseParallelWrapper[Any, Any, Any]):
    """Observations as a `Box` with its channels first, which is what SuperSuit can stack and networks take."""

    def __init__(self, env: Env, inputs: Inputs, to_planes: Callable[[Any], Array]) -> None:
        super().__init__(env)
        self._space, self._to_planes = inputs.box(), to_planes

    def observation_space(self, agent: Any) -> Any:
        return self._space

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        return self.convert(*self.env.reset(seed=seed, options=options))

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        observations, infos = self.convert(observations, infos)
        return observations, rewards, terminations, truncations, infos

    def convert(self, observations: ByAgent, infos: ByAgent) -> tuple[ByAgent, ByAgent]:
        return {agent: self._to_planes(seen) for agent, seen in observations.items()}, infos


class PettingZooSimulator(Simulator):
    """What envs of our own games and foreign ones have in common. Each env turns actions into moves itself."""

    def __init__(self, source: Source, envs: Sequence[AsPlanes], frames: int) -> None:
        size, seats = len(envs), len(source.agents)
        super().__init__(size, seats)
        self._source = source
        self._seats = {agent: seat for seat, agent in enumerate(source.agents)}
        stack: Callable[..., Any] = frame_stack_v1
        self._envs: list[Any] = [stack(env, frames, stack_dim=0) for env in envs]
        planes, features, self._actions = Frame.blank(source.inputs.stacked(frames), size, seats)
        self._seen = Observation(planes, features, np.ones(self._actions.shape, np.bool_))
        self._returns = np.zeros((size, seats))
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
            observations, rewards, terminations, truncations, infos = env.step(
                {agent: actions[self._seats[agent]] for agent in agents}
            )
            for agent in agents:
                seat, info, reward = self._seats[agent], infos.get(agent, {}), rewards.get(agent, 0.0)
                ended, cost = terminations.get(agent, False), info.get("cost", 0.0)
                outcome.rewards[game, seat], outcome.costs[game, seat] = reward, cost
                if self.acting[game, seat]:
                    # An env that does not say who is alive is taken to mean a death by a punished end.
                    died = not info.get("alive", not (ended and reward < 0))
                    outcome.failed[game, seat] = died or cost > 0
                    outcome.truncated[game, seat] = truncations.get(agent, False) and not ended
            done = {agent for agent in agents if terminations.get(agent) or truncations.get(agent)}
            self._take(game, observations, infos, done)
        self._returns += outcome.rewards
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

    def _env_seed(self, game: int) -> int:
        return int(self.seeds[game])

    def _begin(self, which: Array, options: Mapping[str, Any]) -> None:
        self._returns[which] = self._seen.planes[which] = 0
        for game in np.flatnonzero(which).tolist():
            self._take(game, *self._envs[game].reset(seed=self._env_seed(game), options=dict(options) or None))

    def _take(self, game: int, observations: ByAgent, infos: ByAgent, done: Any = ()) -> None:
        """Copy what an env returned into the arrays; SuperSuit hands out its live buffers."""
        seen, acted = self._seen, self.acting[game].tolist()
        remaining = [agent for agent in self._envs[game].agents if agent not in done]
        self.over[game] = not remaining
        self.acting[game] = False
        for agent in remaining:
            self.acting[game, self._seats[agent]] = infos.get(agent, {}).get("alive", True)
        for agent, planes in observations.items():
            seat, info = self._seats[agent], infos.get(agent, {})
            if acted[seat] or self.acting[game, seat]:  # the dead keep what they saw as they died
                seen.planes[game, seat] = planes
                seen.mask[game, seat] = info.get("action_mask", True)
                if seen.features.size:
                    seen.features[game, seat] = info["features"]

    def _state_arrays(self) -> dict[str, Array]:
        own = {"envs": self._in_transit, "acting": self.acting, "over": self.over, "returns": self._returns}
        return own | self._seen._asdict()

    def _loaded(self, which: Array, reseed: bool) -> None:
        for game in np.flatnonzero(which).tolist():
            self._load(game, self._in_transit[game], self._env_seed(game) if reseed else None)
            for agent, seat in self._seats.items():
                self._envs[game].modifiers[agent].stack = self._seen.planes[game, seat].copy()

    def _load(self, game: int, snapshot: Any, seed: int | None) -> None:
        self._envs[game].unwrapped.reset(seed=seed, options={"snapshot": snapshot})


class GameEnvSimulator(PettingZooSimulator):
    """One of our games, played through its PettingZoo env."""

    def __init__(self, game: Game[Any, Any], size: int, frames: int) -> None:
        envs = [GameEnv(game) for _ in range(size)]
        super().__init__(game, [AsPlanes(env, game.inputs, game.to_planes) for env in envs], frames)
        self._singles = [env._single for env in envs]

    def play_scripted(self, player: str, seats: Array, moves: Array) -> None:
        noise, theirs = self.noise(), np.zeros_like(moves[:1])
        for game in np.flatnonzero(seats.any(axis=1)):
            single, here = self._singles[game], seats[game]
            single.simulator.play_scripted(player, here[None], theirs, noise[game, None])
            moves[game, here] = (single.observer.moves[0] == theirs.T).argmax(axis=1)[here]

    def results_where(self, which: Array) -> Results:
        for game, simulator in self._simulators(which):
            for whole, part in zip(self._results, simulator.results_where(_THE_GAME), strict=True):
                whole[game] = part[0]
        return self._results

    def figures_where(self, which: Array) -> dict[str, Array]:
        figures: dict[str, Array] = {}
        for game, simulator in self._simulators(which):
            for name, values in simulator.figures_where(_THE_GAME).items():
                figures.setdefault(name, np.zeros(len(which)))[game] = values[0]
        return figures

    def may_replay_where(self, which: Array) -> Array:
        may_replay = np.zeros_like(which)
        for game, simulator in self._simulators(which):
            may_replay[game] = simulator.may_replay_where(_THE_GAME)[0]
        return may_replay

    def _simulators(self, which: Array) -> list[tuple[int, Simulator]]:
        return [(game, self._singles[game].simulator) for game in np.flatnonzero(which).tolist()]
