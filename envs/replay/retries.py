"""Failure replay for one game at a time: some of its episodes are *retries*, which start shortly before a failure."""

from collections.abc import Callable, Collection
from typing import Generic, TypeVar

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY, THE_GAME
from gridarena.envs.replay.pool import FailurePool, Tickets, choose_snapshot
from gridarena.envs.replay.settings import ReplaySettings
from gridarena.envs.sim.device import HOST
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.snapshots import NOWHERE, Snapshots

Moment = TypeVar("Moment")
"""All that it takes to go on with a game."""


class Retries(Generic[Moment]):
    """They get `fraction` of the turns, as they do where that share of many games is reserved for them."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._settings, self.pool = settings, FailurePool(settings, _room_for(settings.pool_size))
        self._generator = np.random.default_rng().integers(2**64, size=1, dtype=np.uint64)
        self._ticket = Tickets(*np.full((3, 1), NOWHERE))
        self._recent: dict[int, Moment | None] = {}  # by turn
        self._turn, self._turns_owed = 0, 0.0
        self.is_retry = False
        self.has_survived: bool | None = None
        """The outcome of a retry that has served its purpose."""

    def begin(self, seed: int | None, may_retry: bool = True) -> Moment | None:
        """The moment from which the next episode is to start, if it is a retry."""
        if seed is not None:
            self._generator[0] = seed % 2**64
        self._recent, self._turn, self.has_survived = {}, 0, None
        self.is_retry = may_retry and self._turns_owed > 0 and len(self.pool) > 0
        if not self.is_retry:
            return None
        self.pool.draw(THE_GAME, self._generator, self._ticket)
        moment: Moment = self.pool.snapshots.arrays["moments"][self._ticket.place[0]]
        return moment

    def before_step(self, save: Callable[[], Moment | None]) -> None:
        """`save` gives None for a moment that is not worth a retry."""
        if not self.is_retry and self._turn % self._settings.snapshot_every == 0:
            oldest = self._turn - self._settings.max_distance
            self._recent = {turn: moment for turn, moment in self._recent.items() if turn > oldest}
            self._recent[self._turn] = save()

    def after_step(self, failed: Collection[int], is_over: bool) -> None:
        """`failed` are the seats that have just died, or had a cost."""
        self._turn += 1
        self._turns_owed += self._settings.fraction - self.is_retry
        if not self.is_retry:
            for seat in failed:
                self._keep_failure(seat)
        elif self.has_survived is None:
            is_lost = self._ticket.seat[0] in failed
            if is_lost or is_over or self._turn >= self._settings.max_steps:
                self.pool.report(THE_GAME, self._ticket, np.array([is_lost]))
                self.has_survived = not is_lost

    def _keep_failure(self, seat: int) -> None:
        settings, turn = self._settings, np.array([self._turn])
        _choose(turn, settings.snapshot_every, settings.min_distance, settings.max_distance, self._generator)
        if (moment := self._recent.get(turn.item())) is not None:
            (failure := _room_for(1)).arrays["moments"][0] = moment
            self.pool.add(failure, ONLY, np.array([seat]))


def _room_for(count: int) -> Snapshots:
    return Snapshots({"moments": np.zeros(count, object)}, HOST)


@kernel
def _choose(g: int, turns: Array, every: int, nearest: int, furthest: int, generators: Array) -> None:
    turns[g] = choose_snapshot(0, turns[g], every, nearest, furthest, generators, g)
