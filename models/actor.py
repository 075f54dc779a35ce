"""Networks as an actor: a learning policy, a frozen copy of it, or a saved one."""

from collections.abc import Sequence

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.parts import choose_parts
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.envs.source import Source
from gridarena.models.inference import Inference
from gridarena.models.merging import Choices, Merger
from gridarena.models.network import Network
from gridarena.models.state import StateRecorder


class NetworkActor:
    def __init__(
        self,
        simulator: Simulator,
        observer: Observer,
        networks: Sequence[Network],
        teams: Sequence[int],
        sample: bool = True,
        blunders: float = 0.0,
        memory: Array | None = None,
        learns_in: Source | None = None,
    ) -> None:
        """It draws its actions if `sample`, and else makes the likeliest move. A share, `blunders`, is drawn evenly.

        It may be given another actor's `memory`. One that `learns_in` a game also works out what training needs.
        """
        self._simulator, self.observer, self._sample, self._blunders = simulator, observer, sample, float(blunders)
        width, needs_state = networks[0].memory_width, networks[0].blueprint.state
        self.memory = simulator.memory("gru", (width,), np.float32) if width and memory is None else memory
        over_seats = networks[0].blueprint.state_seats > 0
        self._recorder = StateRecorder(simulator, learns_in, over_seats) if learns_in and needs_state else None
        state, observation = self._recorder.outputs if self._recorder else {}, observer.observation
        self._inference = Inference(networks, teams, observation, simulator.device, bool(learns_in), self.memory, state)
        self.outputs = self._inference.outputs | state
        self._merger, self._q_values = Merger(simulator, observer), networks[0].blueprint.q_values
        self.actions = simulator.blank_moves()
        """Its last choices, in the view's terms."""

    def act(self, seats: Array, moves: Array, moving: Array | None = None) -> None:
        """Of the `seats`, those that are not `moving` are only looked at."""
        simulator, noise = self._simulator, self._simulator.noise()
        skips_blunders = self._blunders and self.memory is None  # they need no network, unless it has to remember
        if self._recorder:
            self._recorder.record()
        absent = ~simulator.present if "teammates" in self.outputs else None
        self._inference.run(seats & (noise >= self._blunders) if skips_blunders else seats, absent, moving)
        chances = self.outputs["probabilities"] if self._sample else self.choices(seats).chances
        choose(seats, noise, simulator.parts, chances, self.observer, self._sample, self._blunders, self.actions, moves)

    def choices(self, seats: Array) -> Choices:
        """What it has just thought of these seats' actions, with those that make one move merged."""
        return self._merger.merged(seats, self.outputs["probabilities"], self._q_values)


def choose(
    seats: Array,
    noise: Array,
    parts: Array | None,
    chances: Array,
    observer: Observer,
    sample: bool,
    blunders: float,
    actions: Array,
    moves: Array,
) -> None:
    """Write the `actions` of these seats, and the `moves` that they stand for."""
    if parts is None:
        _choose(seats, noise, chances, observer.observation.mask, sample, blunders, observer.moves, actions, moves)
    else:
        choose_parts(seats, noise, parts, chances, observer.observation.mask, sample, blunders, actions)
        moves[seats] = actions[seats]


@kernel
def _choose(
    g: int,
    seats: Array,
    noise: Array,
    chances: Array,
    mask: Array,
    sample: bool,
    blunders: float,
    meanings: Array,
    actions: Array,
    moves: Array,
) -> None:
    for seat in range(seats.shape[1]):
        if not seats[g, seat]:
            continue
        draw = noise[g, seat] * 2.0**20 % 1 if blunders else noise[g, seat]  # bits that did not decide on a blunder
        if noise[g, seat] < blunders:
            action = rng.choose(mask[g, seat], draw)
        else:
            action = rng.choose(chances[g, seat], draw) if sample else rng.likeliest(chances[g, seat])
        actions[g, seat], moves[g, seat] = action, meanings[g, seat, action]
