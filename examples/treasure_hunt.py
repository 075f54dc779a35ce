"""A game from outside the package: two hunters race to a treasure. Its rules are plain NumPy.

gridarena train env=custom env._target_=examples.treasure_hunt.TreasureHunt stop.seconds=10
gridarena play env=custom env._target_=examples.treasure_hunt.TreasureHunt
python examples/treasure_hunt.py    # runs the conformance check
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from pydantic import Field

from gridarena.envs import RUNNING, TERMINATED, TRUNCATED, Game, Inputs, Options, Results, View, check_game

STEPS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])


class HuntOptions(Options):
    size: int = Field(7, ge=2, le=32)
    treasure_reward: float = 1.0


class Hunt(NamedTuple):
    rng: np.ndarray  # (games,); every state has these first three
    status: np.ndarray  # (games,)
    alive: np.ndarray  # (games, 2)
    turn: np.ndarray  # (games,)
    hunters: np.ndarray  # (games, 2, xy)
    treasure: np.ndarray  # (games, 1, xy)


class Compass(View):
    """The way to the treasure."""

    inputs = Inputs(shape=(2,), actions=4, dtype="float32", high=1)

    def observe(self, state, which, frame):
        frame.planes[which] = np.sign(state.treasure - state.hunters)[which]


class TreasureHunt(Game):
    name = "treasure_hunt"
    options_type = HuntOptions
    agents, teams, move_count = ("red", "blue"), (0, 1), 4
    keys = {"up": 0, "down": 1, "left": 2, "right": 3}  # noqa: RUF012

    def new_state(self, size):
        shapes = [((), np.uint64), ((), np.int8), ((2,), bool), ((), int), ((2, 2), int), ((1, 2), int)]
        return Hunt(*(np.zeros((size, *shape), dtype) for shape, dtype in shapes))

    def reset(self, state, games):
        for game in games:
            generator = np.random.default_rng(state.rng[game])  # all randomness comes from the state,
            places = generator.integers(self.options.size, size=(3, 2))
            state.rng[game] = generator.integers(2**63)  # and goes back into it
            state.hunters[game], state.treasure[game] = places[:2], places[2:]
        state.alive[games], state.turn[games] = True, 0

    def step(self, state, moves, rewards, costs):
        running = state.status == RUNNING
        state.hunters[running] = np.clip(state.hunters + STEPS[moves], 0, self.options.size - 1)[running]
        state.turn[running] += 1
        found = self._found(state) & running[:, None]
        rewards += self.options.treasure_reward * found
        state.status[running & (state.turn >= 4 * self.options.size)] = TRUNCATED
        state.status[found.any(axis=1)] = TERMINATED

    def results(self, state, games):
        found = self._found(state)[games].astype(int)
        return Results.ranked(merit=found, score=found, teams=self.teams)

    def make_view(self):
        return Compass()

    def text(self, state, game):
        return "\n".join(" ".join(".$RB"[mark] for mark in row) for row in self._marks(state, game))

    def seat_colors(self):
        return [(240, 80, 100), (80, 160, 250)]

    def picture(self, state, game):
        colors = np.array([(30, 36, 51), (250, 210, 50), *self.seat_colors()], np.uint8)
        return Image.fromarray(colors[self._marks(state, game)].repeat(32, axis=0).repeat(32, axis=1))

    def _found(self, state):
        return (state.hunters == state.treasure).all(axis=2)

    def _marks(self, state, game):
        marks = np.zeros((self.options.size, self.options.size), int)
        for mark, (x, y) in enumerate([*state.treasure[game], *state.hunters[game]], start=1):
            marks[y, x] = mark
        return marks


if __name__ == "__main__":
    check_game(TreasureHunt)
    print("TreasureHunt conforms.")
