"""Solo Snake's two faces of its own: `SnakeEngine` and the Gymnasium `SnakeEnv`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.gym_env import GymEnv
from gridarena.envs.adapters.single import SingleGame, checked_action
from gridarena.envs.snakes.board import RELATIVE_MOVES, TURNED
from gridarena.envs.snakes.positions import body_of
from gridarena.envs.solo_snake import rules, views
from gridarena.envs.solo_snake.game import SoloSnake
from gridarena.envs.state import TERMINATED, TRUNCATED
from gridarena.options import Count, Options


class StepResult(NamedTuple):
    reward: float
    done: bool  # a crash or a win
    truncated: bool
    score: int


class _Segments(Options):
    n: Count


class SnakeEngine:
    """One game's state and rules. It is ready to step as soon as it is made."""

    def __init__(self, width: int = 20, height: int = 15, **options: Any) -> None:
        game = self._game = SoloSnake.create({"width": width, "height": height, **options})
        self._single = SingleGame(game, observed=False)
        lens = views.whole_board(
            game.grid, ["head", "neck", "body", "order", "food"], game.options.body_order == "inverse"
        )
        self._observer = self._single.simulator.watch(views.SoloView(game.rules, lens, False, False))
        self.reset()

    @property
    def board(self) -> Array:
        """uint8 (5, height, width): head, neck, body, body order, food. A read-only view of live memory."""
        view: Array = self._observer.observation.planes[0, 0]
        view.flags.writeable = False
        return view

    def reset(self, seed: int | None = None, length: int | None = None) -> None:
        """A snake of the usual length, 3, starts in the middle. Any other is laid out at random."""
        self._single.reset(seed, None if length is None else {"length": length})

    def step(self, move: int) -> StepResult:
        """0 goes forward, 1 left and 2 right."""
        state = self._single.state
        turn = RELATIVE_MOVES[checked_action(move, len(RELATIVE_MOVES), "the snake")]
        outcome = self._single.step(np.array([[TURNED[state.heading[0, 0], turn]]]))
        status = int(state.status[0])
        return StepResult(
            float(outcome.rewards[0, 0]), status == TERMINATED, status == TRUNCATED, int(state.score[0, 0])
        )

    def danger(self) -> list[bool]:
        """For forward, left and right: whether the move crashes at once."""
        return rules.danger(self._single.state, 0, self._game.rules)

    def tail_segments(self, n: int) -> list[tuple[int, int]]:
        """The last `n` cells as (x, y), tail first."""
        return body_of(self._single.state, 0, self._game.grid, 0)[::-1][: _Segments.parse({"n": n}).n]

    def position(self) -> dict[str, Any]:
        return self._game.position(self._single.state, 0)

    def clone(self) -> dict[str, Any]:
        """The whole state. It is the same as `SnakeEnv`'s snapshot, and each loads the other's."""
        return self._single.snapshot()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._single.reset(options={"snapshot": state})


class SnakeEnv(GymEnv):
    def __init__(self, width: int = 20, height: int = 15, *, render_mode: str | None = None, **options: Any) -> None:
        self._game = SoloSnake.create({"width": width, "height": height, **options})
        super().__init__(self._game, render_mode)

    def danger(self) -> list[bool]:
        """For forward, left and right, in either view: whether the move crashes at once."""
        return rules.danger(self._single.state, 0, self._game.rules)
