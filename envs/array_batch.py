"""The batch that steps a game's rules directly, over arrays."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gridarena.envs import rng
from gridarena.envs.batch import Batch, Observation, Observer, Outcome, Results, Rows
from gridarena.envs.jit import Array, lean_kernel
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED
from gridarena.envs.view import Frame, View

if TYPE_CHECKING:
    from gridarena.envs.game import Game


@lean_kernel
def _mask_actions(allowed: Array, moves: Array, which: Array, mask: Array) -> None:
    for game in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if which[game, seat]:
                has_any = False
                for action in range(mask.shape[2]):
                    is_allowed = allowed[game, seat, np.uint64(moves[game, seat, action])]
                    mask[game, seat, action], has_any = is_allowed, has_any | is_allowed
                if not has_any:  # the view has no action for the move that is left
                    mask[game, seat] = True


@lean_kernel
def _take_stock(
    status: Array, alive: Array, acted: Array, costs: Array, turns: Array, over: Array, flags: Array
) -> None:
    """Update `turns` and `over`, and fill `flags` with which seats act next, were truncated and failed.

    It is compiled because, for a single game, NumPy's dozen calls would take longer than the rules.
    """
    for game in range(alive.shape[0]):
        turns[game] += not over[game]
        over[game] = status[game] != RUNNING
        for seat in range(alive.shape[1]):
            lives = alive[game, seat]
            flags[0, game, seat] = lives & (status[game] == RUNNING)
            flags[1, game, seat] = acted[game, seat] & lives & (status[game] == TRUNCATED)
            flags[2, game, seat] = (acted[game, seat] & (not lives)) | (costs[game, seat] > 0)


class ViewObserver(Observer):
    """A view's frames, stacked as SuperSuit's `frame_stack_v1` does: oldest first, starting from zeros."""

    def __init__(self, view: View[Any], frames: int, games: int, seats: int) -> None:
        self._view = view
        self.frame = Frame.blank(view.inputs, games, seats)
        stacked = Frame.blank(view.inputs.stacked(frames), games, seats) if frames > 1 else self.frame
        mask = np.zeros(self.frame.moves.shape, np.bool_)
        self.observation = Observation(stacked.planes, self.frame.features, mask)

    def moves(self, games: Array, seats: Array, actions: Array) -> Array:
        moves: Array = self.frame.moves[games, seats, actions]
        return moves

    def look(self, state: Any, allowed: Array, which: Array) -> None:
        self._view.observe(state, which, self.frame)
        _mask_actions(allowed, self.frame.moves, which, self.observation.mask)

    def push(self, which: Array) -> None:
        """Add the frame of the last `look` to these seats' stacks."""
        stack, depth = self.observation.planes, self.frame.planes.shape[2]
        stack[which] = np.concatenate([stack[which, depth:], self.frame.planes[which]], axis=1)


class ArrayBatch(Batch):
    def __init__(self, game: "Game[Any, Any]", size: int, observe_dead: bool = False) -> None:
        seats = len(game.agents)
        super().__init__(size, seats)
        self.game = game
        self.state = game.new_state(size)
        self.state.status[:] = TERMINATED
        self.allowed = np.zeros((size, seats, game.move_count), np.bool_)
        self._observers: list[ViewObserver] = []
        self._shared: dict[tuple[int, str], ViewObserver] = {}
        self._stacking: list[ViewObserver] = []
        self._observe_dead, self._everyone = observe_dead, np.ones_like(self.acting)

    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> ViewObserver:
        game = self.game.with_view(view) if view else self.game
        if (key := (frames, repr(game.view_config()))) not in self._shared:
            self._shared[key] = self.watch(game.view, frames)
        return self._shared[key]

    def watch(self, view: View[Any], frames: int = 1) -> ViewObserver:
        self._observers.append(ViewObserver(view, frames, *self.acting.shape))
        if frames > 1:
            self._stacking.append(self._observers[-1])
        return self._observers[-1]

    def scripted(self, player: str, games: Array, seats: Array) -> Array:
        return self.scripted_with(player, games, seats, self.noise()[games, seats])

    def scripted_with(self, player: str, games: Array, seats: Array, noise: Array) -> Array:
        if player == "random":
            return rng.choose(self.allowed[games, seats], noise)
        # np.nonzero returns strided arrays, for which a kernel would be compiled a second time.
        return self.game.players()[player](self.state, games.copy(), seats.copy(), noise)

    def results(self, games: Array) -> Results:
        return self.game.results(self.state, games)

    def figures(self, games: Array) -> dict[str, Array]:
        return self.game.figures(self.state, games)

    def fates(self, games: Array) -> Array:
        return self.game.fates(self.state, games)

    def may_replay(self, games: Array) -> Array:
        return self.game.may_replay(self.state, games)

    def _reset(self, games: Array, options: Mapping[str, Any]) -> None:
        self.state.rng[games] = self.seeds[games]
        self.game.start(self.state, games, options)
        self.state.status[games] = RUNNING
        which = self._refresh(games)
        for observer in self._stacking:
            observer.observation.planes[games] = 0
            observer.push(which)

    def step(self, moves: Array) -> Outcome:
        acted = self.acting
        rewards, costs = np.zeros(acted.shape), np.zeros(acted.shape)
        self.game.step(self.state, moves, rewards, costs)
        flags = np.empty((3, *acted.shape), np.bool_)
        _take_stock(self.state.status, self.state.alive, acted, costs, self.turns, self.over, flags)
        self.acting = flags[0]
        which = self._look(self._everyone if self._observe_dead else acted)
        for observer in self._stacking:
            observer.push(which)
        return Outcome(rewards, costs, flags[1], flags[2])

    def _snapshot(self, games: Array) -> Rows:
        return {name: array[games] for name, array in self._memory().items()}

    def _restore(self, games: Array, rows: Rows, reseed: bool) -> None:
        for name, array in self._memory().items():
            array[games] = rows[name]
        if reseed:
            self.state.rng[games] = self.seeds[games]
        self._refresh(games)

    def _memory(self) -> dict[str, Array]:
        """Every array that cannot be worked out from the others."""
        stacks = [observer.observation.planes for observer in self._stacking]
        return {
            **{f"state.{name}": array for name, array in self.state._asdict().items()},
            **{f"stack.{index}": stack for index, stack in enumerate(stacks)},
        }

    def _refresh(self, games: Array) -> Array:
        """Take in that these games have been replaced. Returns what `_look` does."""
        self.over = self.state.status != RUNNING
        self.acting = self.state.alive & ~self.over[:, None]
        which = np.zeros(self.acting.shape, np.bool_)
        which[games] = True
        return self._look(which)

    def _look(self, which: Array) -> Array:
        """Bring these seats' masks and observations up to date. Returns those that were observed."""
        self.game.mask(self.state, which, self.allowed)
        if not self._observe_dead:
            which = which & self.state.alive
        for observer in self._observers:
            observer.look(self.state, self.allowed, which)
        return which
