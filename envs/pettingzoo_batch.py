"""The batch that steps real PettingZoo envs, each inside SuperSuit's frame stack."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from supersuit import frame_stack_v1

from gridarena.envs.batch import Batch, Observation, Observer, Outcome, Results, Rows, Source
from gridarena.envs.game import Game
from gridarena.envs.jit import Array
from gridarena.envs.pettingzoo_env import ByAgent, GameEnv
from gridarena.envs.single import ONLY
from gridarena.envs.view import Frame, Inputs

Env = ParallelEnv[Any, Any, Any]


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


class _LastFrames(Observer):
    def __init__(self, observation: Observation, depth: int) -> None:
        self.observation = observation._replace(planes=observation.planes[:, :, -depth:])

    def moves(self, games: Array, seats: Array, actions: Array) -> Array:
        return actions  # each env translates them itself


class PettingZooBatch(Batch):
    """What envs of our own games and foreign ones have in common."""

    def __init__(self, source: Source, envs: Sequence[AsPlanes], frames: int) -> None:
        size, seats = len(envs), len(source.agents)
        super().__init__(size, seats)
        self._source = source
        self._seats = {agent: seat for seat, agent in enumerate(source.agents)}
        stack: Callable[..., Any] = frame_stack_v1
        self._envs: list[Any] = [stack(env, frames, stack_dim=0) for env in envs]
        frame = Frame.blank(source.inputs.stacked(frames), size, seats)
        self._seen = Observation(frame.planes, frame.features, np.ones(frame.moves.shape, np.bool_))
        self._returns = np.zeros((size, seats))

    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        return _LastFrames(self._seen, frames * self._source.inputs.shape[0])

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _env_seed(self, game: int) -> int:
        return int(self.seeds[game])

    def _reset(self, games: Array, options: Mapping[str, Any]) -> None:
        self._returns[games] = 0
        self._seen.planes[games] = 0
        for game in games:
            self._take(game, *self._envs[game].reset(seed=self._env_seed(game), options=dict(options) or None))

    def step(self, moves: Array) -> Outcome:
        self.turns += ~self.over
        shape = self.acting.shape
        outcome = Outcome(np.zeros(shape), np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, bool))
        acted, self.acting = self.acting, self.acting.copy()
        for game in np.flatnonzero(~self.over).tolist():
            env, actions = self._envs[game], moves[game].tolist()
            agents = list(env.agents)
            observations, rewards, terminations, truncations, infos = env.step(
                {agent: actions[self._seats[agent]] for agent in agents}
            )
            for agent in agents:
                seat, info, reward = self._seats[agent], infos.get(agent, {}), rewards.get(agent, 0.0)
                ended, cost = terminations.get(agent, False), info.get("cost", 0.0)
                outcome.rewards[game, seat], outcome.costs[game, seat] = reward, cost
                if acted[game, seat]:
                    # An env that does not say who is alive is taken to mean a death by a punished end.
                    died = not info.get("alive", not (ended and reward < 0))
                    outcome.failed[game, seat] = died or cost > 0
                    outcome.truncated[game, seat] = truncations.get(agent, False) and not ended
            done = {agent for agent in agents if terminations.get(agent) or truncations.get(agent)}
            self._take(game, observations, infos, done)
        self._returns += outcome.rewards
        return outcome

    def _take(self, game: int, observations: ByAgent, infos: ByAgent, done: Any = ()) -> None:
        """Copy what an env returned into the arrays; SuperSuit hands out its live buffers."""
        seen = self._seen
        for agent, planes in observations.items():
            seat, info = self._seats[agent], infos.get(agent, {})
            seen.planes[game, seat] = planes
            seen.mask[game, seat] = info.get("action_mask", True)
            if seen.features.size:
                seen.features[game, seat] = info["features"]
        remaining = [agent for agent in self._envs[game].agents if agent not in done]
        self.over[game] = not remaining
        self.acting[game] = False
        for agent in remaining:
            self.acting[game, self._seats[agent]] = infos.get(agent, {}).get("alive", True)

    def _snapshot(self, games: Array) -> Rows:
        snapshots = np.empty(len(games), object)
        for row, game in enumerate(games):
            snapshots[row] = self._envs[game].unwrapped.snapshot()
        return {"envs": snapshots, **{name: array[games] for name, array in self._memory().items()}}

    def _restore(self, games: Array, rows: Rows, reseed: bool) -> None:
        for name, array in self._memory().items():
            array[games] = rows[name]
        for game, snapshot in zip(games, rows["envs"], strict=True):
            env = self._envs[game]
            self._load(game, snapshot, self._env_seed(game) if reseed else None)
            for agent, seat in self._seats.items():
                env.modifiers[agent].stack = self._seen.planes[game, seat].copy()

    def _load(self, game: int, snapshot: Any, seed: int | None) -> None:
        self._envs[game].unwrapped.reset(seed=seed, options={"snapshot": snapshot})

    def _memory(self) -> dict[str, Array]:
        return {**self._seen._asdict(), "acting": self.acting, "over": self.over, "returns": self._returns}


class GameEnvBatch(PettingZooBatch):
    """One of our games, played through its PettingZoo face."""

    def __init__(self, game: Game[Any, Any], size: int, frames: int) -> None:
        envs = [GameEnv(game) for _ in range(size)]
        super().__init__(game, [AsPlanes(env, game.inputs, game.to_planes) for env in envs], frames)
        self._singles = [env._single for env in envs]

    def scripted(self, player: str, games: Array, seats: Array) -> Array:
        noise, actions = self.noise(), np.empty(len(games), np.int64)
        for game in np.unique(games):
            single, here = self._singles[game], games == game
            chosen = seats[here]
            moves = single.batch.scripted_with(player, np.zeros_like(chosen), chosen, noise[game, chosen])
            actions[here] = (single.observer.frame.moves[0, chosen] == moves[:, None]).argmax(axis=1)
        return actions

    def results(self, games: Array) -> Results:
        each = [self._singles[game].batch.results(ONLY) for game in games]
        return Results(*map(np.concatenate, zip(*each, strict=True)))

    def figures(self, games: Array) -> dict[str, Array]:
        each = [self._singles[game].batch.figures(ONLY) for game in games]
        return {name: np.concatenate([one[name] for one in each]) for name in (each[0] if each else ())}

    def may_replay(self, games: Array) -> Array:
        return np.concatenate([self._singles[game].batch.may_replay(ONLY) for game in games])
