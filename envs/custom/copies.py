"""The simulator that steps copies of a user's env, one after another."""

import copy
import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np
from PIL import Image

from gridarena.arrays import Array
from gridarena.envs.custom.apis import Api, Step, restore
from gridarena.envs.custom.generators import Generators, lent
from gridarena.envs.custom.maker import described
from gridarena.envs.custom.simulator import CustomSimulator
from gridarena.envs.registry import refusing_exit
from gridarena.envs.sim.simulator import Outcome
from gridarena.envs.sim.snapshots import NOWHERE, Snapshots
from gridarena.errors import InputError

if TYPE_CHECKING:
    from gridarena.envs.custom.source import CustomSource

LONGEST_SIDE = 480  # of a picture
_NO_WINDOW = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}  # most envs draw with pygame


class CopiesSimulator(CustomSimulator):
    """A copy is made when its first game begins, so that what it draws as it is made follows from that game's seed."""

    def __init__(self, source: "CustomSource", size: int, **options: Any) -> None:
        """The copies are made with these further `options`."""
        super().__init__(source, size)
        self._options, self._seats = options, {agent: seat for seat, agent in enumerate(source.api.agents)}
        self._copies: dict[int, Api] = {}
        self._generators = [Generators() for _ in range(size)]
        self._present: list[dict[Any, int]] = [{} for _ in range(size)]  # the agents, with their seats
        self._in_transit = np.zeros(size, object)  # the envs' own snapshots, on their way out or in
        self._last_steps: dict[int, Step] = {}
        self._seat: int | None = None  # whose answer is being read, for an error's message

    def advance(self, moves: Array) -> Outcome:
        outcome, running, rows, source = self._outcome, ~self.over, moves.tolist(), self._source
        decoders, acting = [kind.actions.decode for kind in source.kind_of], self.acting.tolist()
        for part in outcome:
            part[:] = 0
        self.turns += running
        self.acting[running] = False

        def step(game: int) -> None:
            row, actions = rows[game], {}
            for agent, seat in self._present[game].items():
                actions[agent] = decoders[seat](row[seat])
            answer = self._copies[game].step(actions)
            self._take_rewards(game, answer, acting[game])
            self._take(game, answer, acting[game])

        self._each(running, step)
        if source.pays_absent:  # so one that is cut off waits like any other
            outcome.truncated[~self.over] = False
        self._returns += outcome.rewards
        if (is_too_long := running & ~self.over & (self.turns >= source.max_turns)).any():
            source.note_limit()
            for game in np.flatnonzero(is_too_long).tolist():
                outcome.truncated[game, list(self._present[game].values())] = True
            self.truncate(is_too_long)
        outcome.ended[:] = running & self.over
        return outcome

    def save(self, snapshots: Snapshots, places: Array) -> None:
        def save(game: int) -> None:
            self._in_transit[game] = self._copies[game].env.unwrapped.snapshot()

        self._each(places != NOWHERE, save)
        super().save(snapshots, places)

    def write_state(self, states: Array) -> None:
        def write(game: int) -> None:
            states[game] = self.state_of(game).ravel()

        self._each(np.ones(len(states), np.bool_), write)

    def state_of(self, game: int) -> Array:
        return np.asarray(self._copies[game].env.state())

    def picture(self, game: int) -> Image.Image:
        with lent(), mock.patch.dict(os.environ, _NO_WINDOW), refusing_exit(self._source.name):
            try:
                picture = Image.fromarray(np.array(self._copies[game].env.render(), np.uint8))
            except Exception as error:
                raise InputError(f"{self._source.name} cannot be drawn: {described(error)}") from error
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        return picture

    def close(self) -> None:
        with refusing_exit(self._source.name):
            while self._copies:
                self._copies.popitem()[1].close()

    def _each(self, which: Array, function: Callable[[int], None], seeded: bool = False) -> None:
        """Call it for each of these games, with that game's generators. If `seeded`, they start from its seed.

        To change generators takes far longer than a quick env's step, so in training games share them until one draws.
        """
        if not (games := np.flatnonzero(which).tolist()):
            return
        source = self._source
        draws = source.draws_in_steps or (seeded and source.draws_in_resets)
        is_apart = draws or not self.may_share_draws or len(self._copies) < len(which)
        with lent(), refusing_exit(source.name):
            for group in ([game] for game in games) if is_apart else [games]:
                generators = self._generators[group[0]]
                generators.seed(self._env_seed(group[0])) if seeded else generators.take_out()
                before = None if is_apart else generators.fingerprint()
                for game in group:
                    self._seat = None
                    try:
                        function(game)
                    except Exception as error:
                        raise InputError(f"{source.where(self.turns[game], self._seat)}: {described(error)}") from error
                generators.put_away()
                if before is not None and before != generators.fingerprint():
                    source.draws_in_resets |= seeded
                    source.draws_in_steps |= not seeded
        for recorder in self._recorders.values():
            recorder.finish(self.acting, self.turns)

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        step, agent = self._last_steps[game], self._keys[seat]
        return step.observations[agent], step.infos.get(agent) or {}

    def _env_seed(self, game: int) -> int:
        seed: int = self.seeds.item(game)
        return seed % 2**32  # the most that NumPy's older generators take

    def _reset(self, game: int) -> Step:
        if game not in self._copies:
            self._copies[game] = self._source.maker.make(**self._options)
            self._generators[game].seed(self._env_seed(game))
        return self._copies[game].reset(self._env_seed(game))

    def _start(self, which: Array) -> None:
        def begin(game: int) -> None:
            self._present[game] = {}
            self._take(game, self._reset(game), ())
            if not self._present[game]:
                raise InputError("it has no agents after a reset; set `agents` there")

        self.over[which] = False
        self._each(which, begin, seeded=True)

    def _take_rewards(self, game: int, step: Step, acted: Sequence[bool]) -> None:
        """And all else in the outcome, which is blank before."""
        source, outcome, present, seats = self._source, self._outcome, self._present[game], self._seats
        for agent, reward in step.rewards.items():
            self._seat = seat = seats.get(agent)
            if seat is not None and (reward := _number(reward, "the reward")):
                outcome.rewards[game, seat] = reward
                if agent not in present and agent not in self._copies[game].present():
                    source.late_rewards = source.pays_absent = True
        for agent, seat in present.items():
            self._seat = seat
            info, ended = step.infos.get(agent), step.terminated.get(agent)
            if cost := info and source.cost_in(info):
                outcome.costs[game, seat] = cost
            if not (acted[seat] or source.is_turn_based):
                continue
            # An env that does not say who is alive is taken to mean a death by a punished end.
            is_alive = not (ended and outcome.rewards[game, seat] < 0)
            if not (source.alive_in(info, is_alive) if info else is_alive) or (cost and cost > 0):
                outcome.failed[game, seat] = True
            if step.truncated.get(agent) and not ended:
                outcome.truncated[game, seat] = True

    def _take(self, game: int, step: Step, acted: Sequence[bool]) -> None:
        """Note who is to move, where nobody is before, and what they observe."""
        source, api, seats, before = self._source, self._copies[game], self._seats, self._present[game]
        observations, _, terminated, truncated, infos = self._last_steps[game] = step
        self._seat, present = None, {}
        for agent in api.present():
            if terminated.get(agent) or truncated.get(agent):
                continue
            if agent not in seats:
                raise InputError(f"{agent!r} is among its agents, but not its possible_agents, {self._keys}")
            present[agent] = seats[agent]
        self._present[game], moving = present, set()
        if not present:
            self.over[game] = True
        for agent in [api.mover()] if api.is_turn_based and present else present:
            seat = self._seat = seats[agent]
            if not (info := infos.get(agent)) or source.alive_in(info, otherwise=True):
                if agent not in observations:
                    raise InputError("it has a move to make, but no observation came for it")
                self.acting[game, seat] = True
                moving.add(agent)
        for agent, observation in observations.items():
            # The dead keep what they saw as they died.
            if agent in present or (agent in before and (api.is_turn_based or acted[seats[agent]])):
                self._record(game, seats[agent], observation, infos.get(agent) or {}, agent in moving)

    def _record(self, game: int, seat: int, observation: Any, info: Mapping[str, Any], has_move: bool) -> None:
        self._seat = seat
        for recorder in self._recorders.values():
            recorder.write(game, seat, observation, info, has_move)
        self._source.require_nothing_missed(seat, observation)

    def _look_around(self, which: Array) -> None:
        def look(game: int) -> None:
            for agent, observation in self._copies[game].out_of_turn().items():
                seat, info = self._seats[agent], self._last_steps[game].infos.get(agent) or {}
                self._record(game, seat, observation, info, self.acting[game, seat])

        if self._source.is_turn_based:
            self._each(which, look)

    def _state_arrays(self) -> dict[str, Array]:
        return {"envs": self._in_transit} | super()._state_arrays()

    def _loaded(self, which: Array, reseed: bool) -> None:
        def load(game: int) -> None:
            self._last_steps[game] = self._reset(game)  # wrappers refuse to step an env that they have not seen reset
            api, snapshot = self._copies[game], copy.deepcopy(self._in_transit[game])  # the pool will need it again
            restore(api.env, snapshot, self._env_seed(game) if reseed else None)
            api.restored(int(self.turns[game]))
            self._present[game] = {agent: self._seats[agent] for agent in api.present()}

        self._each(which, load, seeded=True)


def _number(value: Any, what: str) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, (np.ndarray, np.generic)) and value.size == 1:
        value = value.item()
    if not (isinstance(value, (float, int, numbers.Real)) and math.isfinite(value)):
        raise InputError(f"{what} is {value!r:.100}, but it should be a finite number")
    return float(value)
