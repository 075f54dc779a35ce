"""The simulator that steps copies of a user's env, one after another."""

import copy
import math
import numbers
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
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
    """A copy is made when its first game begins, so that what it draws as it is made follows from that game's seed.

    Each answer is read before the next copy is called, since they may all write to one buffer.
    """

    # Of the turn that is being played, as lists, which are quicker to look into
    _moves: list[list[Any]]
    _acted: list[list[bool]]

    def __init__(self, source: "CustomSource", size: int, **options: Any) -> None:
        """The copies are made with these further `options`."""
        super().__init__(source, size)
        self._options, self._decoders = options, [kind.actions.decode for kind in source.kind_of]
        self._copies: dict[int, Api] = {}
        self._generators = [Generators() for _ in range(size)]
        self._in_transit = np.zeros(size, object)  # the envs' own snapshots, on their way out or in
        self._seat: int | None = None  # whose answer is being read, for an error's message

    def advance(self, moves: Array) -> Outcome:
        outcome, running, source = self._outcome, ~self.over, self._source
        self._moves, self._acted = moves.tolist(), self.acting.tolist()
        for part in outcome:
            part[:] = 0
        self.turns += running
        self.acting[running] = False
        self._each(running, self._step)
        if source.pays_absent:  # so one that is cut off waits like any other
            outcome.truncated[~self.over] = False
        self._returns += outcome.rewards
        if (is_too_long := running & ~self.over & (self.turns >= source.max_turns)).any():
            source.note_limit()
            for game in np.flatnonzero(is_too_long).tolist():
                outcome.truncated[game, self._seats_in(game)] = True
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

    def _env_seed(self, game: int) -> int:
        seed: int = self.seeds.item(game)
        return seed % 2**32  # the most that NumPy's older generators take

    def _seeded(self, game: int) -> Api:
        """The copy, which is about to be reset."""
        if game not in self._copies:
            self._copies[game] = self._source.maker.make(**self._options)
            self._generators[game].seed(self._env_seed(game))
        return self._copies[game]

    def _start(self, which: Array) -> None:
        self.over[which] = False
        self._each(which, self._reset, seeded=True)

    def _judge(self, game: int, seat: int, info: Mapping[str, Any], ended: Any, is_cut: Any, has_acted: bool) -> None:
        """Note all in a seat's outcome but its reward, which is there already. The rest is blank before."""
        source, outcome = self._source, self._outcome
        if cost := info and source.cost_in(info):
            outcome.costs[game, seat] = cost
        if not (has_acted or source.is_turn_based):
            return
        # An env that does not say who is alive is taken to mean a death by a punished end.
        is_alive = not (ended and outcome.rewards.item(game, seat) < 0)
        if not (source.alive_in(info, is_alive) if info else is_alive) or (cost and cost > 0):
            outcome.failed[game, seat] = True
        if is_cut and not ended:
            outcome.truncated[game, seat] = True

    def _record(self, game: int, seat: int, observation: Any, info: Mapping[str, Any], has_move: bool) -> None:
        self._seat = seat
        for recorder in self._recorders.values():
            recorder.write(game, seat, observation, info, has_move)
        self._source.require_nothing_missed(seat, observation)

    def _state_arrays(self) -> dict[str, Array]:
        return {"envs": self._in_transit} | super()._state_arrays()

    def _loaded(self, which: Array, reseed: bool) -> None:
        def load(game: int) -> None:
            api, snapshot = self._seeded(game), copy.deepcopy(self._in_transit[game])  # the pool will need it again
            step = api.reset(self._env_seed(game))  # wrappers refuse to step an env that they have not seen reset
            restore(api.env, snapshot, self._env_seed(game) if reseed else None)
            api.restored(int(self.turns[game]))
            self._restored(game, step)

        self._each(which, load, seeded=True)

    @abstractmethod
    def _reset(self, game: int) -> None:
        """And note who is to move, and what they observe."""

    @abstractmethod
    def _step(self, game: int) -> None:
        """The same, and the outcome too."""

    @abstractmethod
    def _restored(self, game: int, step: Step) -> None:
        """The copy has been set back to a snapshot, after a reset that gave this `step`."""

    @abstractmethod
    def _seats_in(self, game: int) -> list[int]:
        """Those whose episodes go on."""


def reward_in(value: Any) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, (np.ndarray, np.generic)) and value.size == 1:
        value = value.item()
    if not (isinstance(value, (float, int, numbers.Real)) and math.isfinite(value)):
        raise InputError(f"the reward is {value!r:.100}, but it should be a finite number")
    return float(value)
