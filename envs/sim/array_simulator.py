"""The simulator that steps a game's rules directly, over arrays."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL.Image import Image

from gridarena.arrays import Array
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.frames import push_frames
from gridarena.envs.sim.kernels import fill, kernel
from gridarena.envs.sim.simulator import Observation, Observer, Outcome, Simulator
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED
from gridarena.envs.view import Frame, View
from gridarena.errors import InputError

if TYPE_CHECKING:
    from gridarena.envs.game import Game

# How often a dead seat is observed. ONCE is on the turn of its death, and that observation then stays.
NEVER, ONCE, ALWAYS = range(3)


class _Progress(NamedTuple):
    """What the kernels here keep up to date. The first three are (games,), and the others (games, seats)."""

    status: Array
    over: Array
    turns: Array
    alive: Array
    acting: Array
    stale: Array  # it has to be observed again
    moved: Array  # and that observation is a new frame for its stack


class ArraySimulator(Simulator):
    def __init__(self, game: "Game[Any, Any]", size: int, device: Device = HOST, dead: int = NEVER) -> None:
        seats = len(game.agents)
        super().__init__(size, seats, device)
        self.game, self._dead = game, dead
        state = self.state = game.new_state_on(device, size)
        state.status[:] = TERMINATED
        self.allowed = device.zeros((size, seats, game.move_count), np.bool_)
        stale, moved = (device.zeros((size, seats), np.bool_) for _ in range(2))
        self._progress = _Progress(state.status, self.over, self.turns, state.alive, self.acting, stale, moved)
        self._may_replay = device.zeros(size, np.bool_)
        self._watched: list[tuple[View[Any], Frame, Observation]] = []
        self.listeners: list[Callable[[Outcome], None]] = []
        """They hear of each step while its games still stand as it left them."""
        self.closers: list[Callable[[], None]] = []
        self._shared: dict[tuple[int, str], Observer] = {}

    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        game = self.game.with_view(view) if view else self.game
        if (key := (frames, repr(game.view_config()))) not in self._shared:
            self._shared[key] = self.watch(game.view, frames)
        return self._shared[key]

    def watch(self, view: View[Any], frames: int = 1) -> Observer:
        inputs, frame = view.inputs, self.device.put_fields(Frame.blank(view.inputs, *self.acting.shape))
        planes = self.memory("stack", inputs.stacked(frames).shape, inputs.dtype) if frames > 1 else frame.planes
        observation = Observation(planes, frame.features, self.device.zeros(frame.moves.shape, np.bool_))
        self._watched.append((view, frame, observation))
        return Observer(observation, frame.moves)

    def advance(self, moves: Array) -> Outcome:
        outcome = self._outcome
        outcome.rewards[:] = outcome.costs[:] = 0
        self.game.step(self.state, moves, outcome.rewards, outcome.costs)
        _take_stock(self.over, self._progress, self._dead, outcome)
        for listener in self.listeners:
            listener(outcome)
        return outcome

    def overwrite(self, game: int, dumped: Mapping[str, Any]) -> None:
        """Let a turn end in a state that has come from elsewhere. Frame stacks and memory go on."""
        self.game.load(self.state, game, dumped)
        _replaced(np.arange(len(self.over)) == game, self._progress, self._dead, not self.over[game])

    def truncate(self, which: Array) -> None:
        _truncate(which, self._progress)

    def observe(self) -> None:
        stale, moved = self._progress.stale, self._progress.moved
        self.game.mask(self.state, stale, self.allowed)
        for view, frame, observation in self._watched:
            view.observe(self.state, stale, frame)
            _mask_actions(stale, self.allowed, frame.moves, observation.mask)
            if observation.planes is not frame.planes:
                push_frames(moved, frame.planes, observation.planes)
        stale[:] = moved[:] = False

    def play_scripted(self, player: str, seats: Array, moves: Array, noise: Array | None = None) -> None:
        noise = self.noise() if noise is None else noise
        if player == "random":
            rng.choose_where(seats, self.allowed, noise, moves)
        else:
            self.game.play_where(player, self.state, seats, noise, moves)

    def results_where(self, which: Array) -> Results:
        self.game.results_where(self.state, which, self._results)
        return self._results

    def figures_where(self, which: Array) -> dict[str, Array]:
        return self.game.figures_where(self.state, which)

    def may_replay_where(self, which: Array) -> Array:
        self.game.may_replay_where(self.state, which, self._may_replay)
        return self._may_replay

    def fates(self, games: Array) -> Array:
        return self.game.fates(self.state, games)

    def picture(self, game: int) -> Image:
        return self.game.picture(self.state, game)

    def close(self) -> None:
        for close in self.closers:
            close()

    def _state_arrays(self) -> dict[str, Array]:
        return {f"state.{name}": array for name, array in self.state._asdict().items()}

    def _begin(self, which: Array, options: Mapping[str, Any]) -> None:
        _seed(which, self.seeds, self.state.rng)
        if options:
            self.game.start(self.state, np.flatnonzero(which), options)
        else:
            self.game.reset_where(self.state, which)
        _replaced(which, self._progress, self._dead, True)

    def _loaded(self, which: Array, reseed: bool) -> None:
        if reseed:
            _seed(which, self.seeds, self.state.rng)
        _replaced(which, self._progress, self._dead, False)


@kernel
def _seed(g: int, which: Array, seeds: Array, generators: Array) -> None:
    if which[g]:
        generators[g] = seeds[g]


@kernel
def _replaced(g: int, which: Array, p: _Progress, dead: int, is_new: bool) -> None:
    if not which[g]:
        return
    if is_new:
        p.status[g] = RUNNING
    p.over[g] = p.status[g] != RUNNING
    for seat in range(p.alive.shape[1]):
        p.acting[g, seat] = p.alive[g, seat] and not p.over[g]
        p.stale[g, seat] = p.alive[g, seat] or dead == ALWAYS
        p.moved[g, seat] = p.stale[g, seat] and is_new


@kernel
def _take_stock(g: int, over: Array, p: _Progress, dead: int, outcome: Outcome) -> None:
    """Follow a step of the rules."""
    was_running = not over[g]
    p.turns[g] += was_running
    over[g] = p.status[g] != RUNNING
    outcome.ended[g] = was_running & over[g]
    for seat in range(p.alive.shape[1]):
        acted, lives = p.acting[g, seat], p.alive[g, seat]
        p.acting[g, seat] = lives & (not over[g])
        outcome.truncated[g, seat] = acted & lives & (p.status[g] == TRUNCATED)
        outcome.failed[g, seat] = (acted & (not lives)) | (outcome.costs[g, seat] > 0)
        p.stale[g, seat] = p.moved[g, seat] = (was_running & lives) | (acted & (dead == ONCE)) | (dead == ALWAYS)


@kernel
def _truncate(g: int, which: Array, p: _Progress) -> None:
    if which[g]:
        p.status[g], p.over[g] = TRUNCATED, True
        fill(p.acting[g], 0, p.acting.shape[1], False)


@kernel
def _mask_actions(g: int, which: Array, allowed: Array, moves: Array, mask: Array) -> None:
    for seat in range(which.shape[1]):
        if which[g, seat]:
            has_any = False
            for action in range(mask.shape[2]):
                is_allowed = allowed[g, seat, np.uint64(moves[g, seat, action])]
                mask[g, seat, action], has_any = is_allowed, has_any | is_allowed
            if not has_any:  # the view has no action for the move that is left
                fill(mask[g, seat], 0, mask.shape[2], True)


def arrays_of(simulator: Simulator, who: str) -> ArraySimulator:
    """For one `who` works on the games' arrays themselves."""
    if not isinstance(simulator, ArraySimulator):
        raise InputError(f"{who} needs runner=batched")
    return simulator
