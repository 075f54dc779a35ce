"""The simulator that steps a vector env.

Such an env moves all of its games at every step, and most begin the next by themselves. So a game that has been begun
here has no move to make until the env stands at a start in its place.

A game that is cut off keeps its place for one more turn, to have its last observation recorded. An env that resets in
the next step spends that turn on the reset. Any other would lose the next game's first move, so all games wait it out.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode

from gridarena.arrays import Array
from gridarena.envs.custom.apis import ByAgent
from gridarena.envs.custom.generators import Generators, lent
from gridarena.envs.custom.maker import blaming
from gridarena.envs.custom.recorder import Recorder
from gridarena.envs.custom.simulator import CustomSimulator
from gridarena.envs.sim.simulator import Outcome
from gridarena.envs.vector.batch import Answer, Batch, Seen
from gridarena.errors import InputError

if TYPE_CHECKING:
    from gridarena.envs.custom.source import CustomSource


class VectorSimulator(CustomSimulator):
    _batch: Batch
    _latest: Seen

    def __init__(self, source: "CustomSource", size: int) -> None:
        super().__init__(source, size)
        self._generators, self._is_made = Generators(), False
        self._is_queued = np.zeros(size, np.bool_)  # begun here, and not yet in the env
        self._is_at_start, self._has_ended = np.zeros(size, np.bool_), np.zeros(size, np.bool_)  # in the env
        self._held: Array | None = None  # who is to move, while all wait
        self._shown = np.zeros(size, object)  # for each game, the `Seen` that has it as it stands
        self._unplayed = Recorder(source, size, frames=1)  # for the masks of games that nobody plays

    def advance(self, moves: Array) -> Outcome:
        for part in self._outcome:
            part[:] = 0
        with self._calling():
            if self._held is None:
                self._step(moves)
            else:
                self.acting[:], self._held = self._held & ~(self.over | self._is_queued)[:, None], None
            self._admit()
        return self._outcome

    @property
    def present(self) -> Array:
        return self.acting if self._held is None else self._held

    def close(self) -> None:
        if self._is_made:
            with blaming(self._source.name):
                self._batch.close()

    def _start(self, which: Array) -> None:
        self.over[which], self._is_queued[which] = False, True
        if which.any():
            with self._calling():
                self._admit()

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        return self._batch.seen_in(self._shown[game], game, self._keys[seat])

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        """With global generators of its own."""
        with lent(), blaming(self._source.name):
            self._generators.take_out()
            yield
            self._generators.put_away()
        for recorder in self._recorders.values():
            recorder.finish(self.present, self.turns)

    def _admit(self) -> None:
        """Start the queued games for which the env is ready. With no game in play, it can be reset as a whole."""
        if self._held is not None or not (queued := self._is_queued).any():
            return
        is_stuck = (queued | self.over).all() and not (queued & (self._is_at_start | self._has_ended)).any()
        if queued.all() or is_stuck:
            self._reset(int(self.seeds[queued.argmax()]) % 2**32)
        elif self._batch.mode == AutoresetMode.DISABLED:
            self._reset_where(queued)
        if (starting := queued & self._is_at_start).any():
            queued &= ~starting
            self.acting[starting] = self._info("alive", self._latest.infos, np.ones_like(self.acting))[starting]
            self._record(starting[:, None] & self.acting)

    def _reset(self, seed: int) -> None:
        if not self._is_made:
            self._generators.seed(seed)
            self._batch, self._is_made = self._source.maker.make_batch(len(self.over)), True
        self._generators.seed(seed)
        self._shown[:] = self._latest = self._batch.reset(seed)
        self._is_at_start[:], self._has_ended[:] = True, False

    def _reset_where(self, which: Array) -> None:
        self._shown[which] = self._latest = self._batch.reset_where(which)
        self._is_at_start[:], self._has_ended[which] = which, False

    def _step(self, moves: Array) -> None:
        source, mode, outcome = self._source, self._batch.mode, self._outcome
        playing = ~(self.over | self._is_queued)
        if mode == AutoresetMode.DISABLED and self._has_ended.any():
            self._reset_where(self._has_ended.copy())
        moves = self._with_allowed_moves(~playing, moves) if source.has_masks else moves
        kinds = zip(self._keys, source.kind_of, strict=True)
        answer = self._batch.step(
            {agent: kind.actions.decode_batch(moves[:, i]) for i, (agent, kind) in enumerate(kinds)}
        )
        self._shown[:] = self._latest = answer
        self.turns += playing

        ended = answer.terminated | answer.truncated
        starts = {AutoresetMode.NEXT_STEP: self._has_ended, AutoresetMode.SAME_STEP: ended}
        self._is_at_start[:] = starts.get(mode, False)
        self._has_ended[:] = ended & (mode != AutoresetMode.SAME_STEP)
        if (is_too_long := playing & ~ended & (self.turns >= source.max_turns)).any():
            source.note_limit()
        outcome.ended[:] = playing & (ended | is_too_long)
        is_cut = outcome.ended & ~answer.terminated
        self._take(answer, playing, is_cut)
        if is_cut.any() and mode != AutoresetMode.NEXT_STEP:
            self._held, self.acting[:], source.late_rewards = self.acting.copy(), False, True

    def _take(self, answer: Answer, playing: Array, is_cut: Array) -> None:
        """Note the rewards, who is to move, and what they observe."""
        outcome, acted, source = self._outcome, self.acting.copy(), self._source
        costs = self._step_info("cost", answer, np.zeros(acted.shape))
        outcome.rewards[playing], outcome.costs[playing] = answer.rewards[playing], costs[playing]
        for name, values in (("the reward", outcome.rewards), ("info['cost']", outcome.costs)):
            for game, seat in np.argwhere(~np.isfinite(values))[:1]:
                who = f"{source.agents[seat]}, turn {self.turns[game]}"
                raise InputError(f"{who}: {name} is {values[game, seat]}, but it should be a finite number")
        self._returns += outcome.rewards
        # An env that does not say who is alive is taken to mean a death by a punished end.
        is_alive = self._step_info("alive", answer, ~(answer.terminated[:, None] & (outcome.rewards < 0)))
        outcome.failed[:], outcome.truncated[:] = acted & ((outcome.costs > 0) | ~is_alive), acted & is_cut[:, None]
        self.over |= outcome.ended
        self.acting[:] = is_alive & (playing & ~self.over)[:, None]
        seen = acted | self.acting  # the dead keep what they saw as they died
        if answer.last_observations is not None:
            for game, seat in np.argwhere(outcome.truncated).tolist():
                last = self._batch.last_seen_in(answer, game, self._keys[seat])
                for recorder in self._recorders.values():
                    recorder.write(game, seat, *last, has_move=False)
            seen &= ~self.over[:, None]
        self._record(seen)

    def _record(self, seats: Array) -> None:
        """From the env's latest answer."""
        latest = self._latest
        for seat, agent in enumerate(self._keys):
            which, moving = seats[:, seat], self.acting[:, seat]
            for recorder in self._recorders.values():
                if recorder.write_batch(which, seat, latest.observations[agent], latest.infos[agent], moving):
                    continue
                for game in np.flatnonzero(which).tolist():
                    with blaming(f"{agent}, turn {self.turns[game]}"):
                        observation, info = self._seen_by(game, seat)
                        recorder.write(game, seat, observation, info, moving[game])
                        self._source.require_nothing_missed(seat, observation)

    def _with_allowed_moves(self, which: Array, moves: Array) -> Array:
        """For games that nobody plays, since the env takes an action for each all the same."""
        moves, masks = moves.copy(), self._unplayed.observer.observation.mask
        rows = moves.reshape(*self.acting.shape, -1)
        for seat, kind in enumerate(self._source.kind_of):
            for game in np.flatnonzero(which).tolist():
                self._unplayed.write(game, seat, *self._seen_by(game, seat), has_move=True)
            for index, section in enumerate(kind.actions.sections):
                rows[which, seat, index] = masks[which, seat, section].argmax(axis=1)
        return moves

    def _step_info(self, key: str, answer: Answer, otherwise: Array) -> Array:
        """Never of the next game."""
        values = self._info(key, answer.infos, otherwise)
        if answer.last_observations is None:
            return values
        ended = answer.terminated | answer.truncated
        return np.where(ended[:, None], self._info(key, answer.last_infos, otherwise), values)

    def _info(self, key: str, infos: ByAgent, otherwise: Array) -> Array:
        """Each seat's `alive` or `cost`, where the env gives one of the kind of `otherwise`."""
        source, values = self._source, otherwise.copy()
        for seat, agent in enumerate(self._keys if source.maker.settings.infos else ()):
            given = np.asarray(infos[agent].get(key))
            if given.size == len(values) and np.can_cast(given.dtype, values.dtype):
                np.copyto(values[:, seat], given.ravel(), where=infos[agent].get(f"_{key}", True))
                source.note_info(key)
        return values
