"""The simulator that steps copies of a user's env, one after another."""

import copy
import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np
from PIL import Image

from gridarena.arrays import Array
from gridarena.envs.custom.apis import Api, ByAgent, Step, restore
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
        self._present: list[list[Any]] = [[] for _ in range(size)]
        self._in_transit = np.zeros(size, object)  # the envs' own snapshots, on their way out or in
        self._last_steps: dict[int, Step] = {}
        self._seat: int | None = None  # whose answer is being read, for an error's message

    def advance(self, moves: Array) -> Outcome:
        outcome, running, rows, kinds = self._outcome, ~self.over, moves.tolist(), self._source.kind_of
        for part in outcome:
            part[:] = 0
        self.turns += running

        def step(game: int) -> None:
            row, seats = rows[game], self._seats
            actions = {agent: kinds[seats[agent]].actions.decode(row[seats[agent]]) for agent in self._present[game]}
            answer = self._copies[game].step(actions)
            self._take_rewards(game, answer)
            self._take(game, answer)
            if self._source.pays_absent and not self.over[game]:  # so one that is cut off waits like any other
                outcome.truncated[game] = False

        self._each(running, step)
        self._returns += outcome.rewards
        if (is_too_long := running & ~self.over & (self.turns >= self._source.max_turns)).any():
            self._source.note_limit()
            for game in np.flatnonzero(is_too_long).tolist():
                outcome.truncated[game, [self._seats[agent] for agent in self._present[game]]] = True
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

        To change generators takes as long as a quick env's step, so in training games share them until one draws.
        """
        if not (games := np.flatnonzero(which).tolist()):
            return
        source = self._source
        is_apart = seeded or source.draws_globally or not self.may_share_draws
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
                source.draws_globally |= before is not None and before != generators.fingerprint()
        for recorder in self._recorders.values():
            recorder.finish(self.acting, self.turns)

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        step, agent = self._last_steps[game], self._keys[seat]
        return step.observations[agent], step.infos.get(agent) or {}

    def _env_seed(self, game: int) -> int:
        return int(self.seeds[game]) % 2**32  # the most that NumPy's older generators take

    def _reset(self, game: int) -> Step:
        if game not in self._copies:
            self._copies[game] = self._source.maker.make(**self._options)
            self._generators[game].seed(self._env_seed(game))
        return self._copies[game].reset(self._env_seed(game))

    def _start(self, which: Array) -> None:
        def begin(game: int) -> None:
            self._present[game] = []
            self._take(game, self._reset(game))
            if self.over[game]:
                raise InputError("it has no agents after a reset; set `agents` there")

        self._each(which, begin, seeded=True)

    def _take_rewards(self, game: int, step: Step) -> None:
        source, outcome, present = self._source, self._outcome, self._present[game]
        for agent, reward in step.rewards.items():
            if (seat := self._seats.get(agent)) is not None:
                self._seat = seat
                outcome.rewards[game, seat] = reward = _number(reward, "the reward")
                if reward and agent not in present and agent not in self._copies[game].present():
                    source.late_rewards = source.pays_absent = True
        for agent in present:
            seat = self._seat = self._seats[agent]
            info, ended = step.infos.get(agent) or {}, step.terminated.get(agent)
            outcome.costs[game, seat] = cost = source.cost_in(info)
            if self.acting[game, seat] or source.is_turn_based:
                # An env that does not say who is alive is taken to mean a death by a punished end.
                is_alive = source.alive_in(info, otherwise=not (ended and outcome.rewards[game, seat] < 0))
                outcome.failed[game, seat] = cost > 0 or not is_alive
                outcome.truncated[game, seat] = step.truncated.get(agent) and not ended

    def _take(self, game: int, step: Step) -> None:
        """Note who is to move, and what they observe."""
        source, api, seats, before = self._source, self._copies[game], self._seats, self._present[game]
        self._last_steps[game], self._seat, acted = step, None, self.acting[game].tolist()
        present = [agent for agent in api.present() if not (step.terminated.get(agent) or step.truncated.get(agent))]
        if strangers := [agent for agent in present if agent not in seats]:
            raise InputError(f"{strangers[0]!r} is among its agents, but not its possible_agents, {self._keys}")
        self._present[game], self.over[game], self.acting[game] = present, not present, False
        for agent in [api.mover()] if api.is_turn_based and present else present:
            self._seat = seats[agent]
            if source.alive_in(step.infos.get(agent) or {}, otherwise=True):
                self.acting[game, seats[agent]] = True
                if agent not in step.observations:
                    raise InputError("it has a move to make, but no observation came for it")
        # The dead keep what they saw as they died.
        watching = {*present, *before} if api.is_turn_based else {*present, *(a for a in before if acted[seats[a]])}
        self._record(game, {agent: seen for agent, seen in step.observations.items() if agent in watching}, step.infos)

    def _record(self, game: int, observations: ByAgent, infos: ByAgent) -> None:
        for agent, observation in observations.items():
            seat = self._seat = self._seats[agent]
            for recorder in self._recorders.values():
                recorder.write(game, seat, observation, infos.get(agent) or {}, self.acting[game, seat])
            self._source.require_nothing_missed(seat, observation)

    def _look_around(self, which: Array) -> None:
        if self._source.is_turn_based:
            steps = self._last_steps
            self._each(which, lambda game: self._record(game, self._copies[game].out_of_turn(), steps[game].infos))

    def _state_arrays(self) -> dict[str, Array]:
        return {"envs": self._in_transit} | super()._state_arrays()

    def _loaded(self, which: Array, reseed: bool) -> None:
        def load(game: int) -> None:
            self._last_steps[game] = self._reset(game)  # wrappers refuse to step an env that they have not seen reset
            api, snapshot = self._copies[game], copy.deepcopy(self._in_transit[game])  # the pool will need it again
            restore(api.env, snapshot, self._env_seed(game) if reseed else None)
            api.restored(int(self.turns[game]))
            self._present[game] = list(api.present())

        self._each(which, load, seeded=True)


def _number(value: Any, what: str) -> float:
    if type(value) is not float and isinstance(value, np.ndarray | np.bool_) and value.size == 1:
        value = value.item()
    if not (isinstance(value, float | numbers.Real) and math.isfinite(value)):
        raise InputError(f"{what} is {value!r:.100}, but it should be a finite number")
    return float(value)
