"""Solo Snake's options, and what it declares."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from gridarena.arrays import Array
from gridarena.envs.compiled import mask_of
from gridarena.envs.game import Effects
from gridarena.envs.registry import register_game
from gridarena.envs.results import Results
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.snakes.game import STEERED, SnakeGame
from gridarena.envs.snakes.search import Movement
from gridarena.envs.solo_snake import cycle, rules, views
from gridarena.envs.view import View
from gridarena.errors import InputError
from gridarena.options import Options, Positive, Radius, Real, Side


class SoloOptions(Options):
    width: Side = 20
    height: Side = 15
    tail_is_solid: bool = True
    start_length: Positive = rules.USUAL_LENGTH
    # The game is truncated after this many moves without food: times the snake's length, or the board's cells.
    hunger_per_length: Positive | None = 100
    hunger_per_cell: Positive | None = None

    step_reward: Real = -0.01
    food_reward: Real = 10.0
    crash_reward: Real = -50.0
    win_reward: Real = 100.0

    view: Literal["board", "egocentric"] = "board"
    view_radius: Radius | None = None  # None shows the whole board from anywhere on it
    body_order: Literal["relative", "inverse"] = "relative"
    head_channel: bool = False
    tail_channel: bool = False
    features: bool = False
    hints: bool = False
    bearings: bool = False

    @model_validator(mode="after")
    def _snake_fits(self) -> Self:
        _check_length("start_length", self.start_length, self.width * self.height)
        return self


class _Start(Options):
    length: Positive


def _check_length(key: str, length: int, cells: int) -> None:
    if length >= cells:
        raise InputError(f"{key}={length} leaves no cell for food; on this board it should be 1 to {cells - 1}")


@register_game
class SoloSnake(SnakeGame[SoloOptions]):
    name = "solo_snake"
    options_type = SoloOptions
    view_options: ClassVar[Sequence[str]] = (
        "view", "view_radius", "body_order", "head_channel", "tail_channel", "features", "hints", "bearings"
    )  # fmt: skip
    start_options: ClassVar[Sequence[str]] = ("position", "length")
    move_count = rules.MOVE_COUNT
    agents = ("snake",)
    teams = (0,)
    has_winner = True
    player_names = ("random", "greedy", "cycle")

    def __init__(self, options: SoloOptions) -> None:
        super().__init__(options)
        self.grid = Grid(options.width, options.height)
        self.movement = Movement(self.grid, np.array(self.teams), False, int(options.tail_is_solid), starves_at=0)
        self.rules = rules.Rules(
            grid=self.grid,
            tail_is_solid=options.tail_is_solid,
            hunger_per_length=options.hunger_per_length or rules.NO_LIMIT,
            hunger_per_cell=options.hunger_per_cell or rules.NO_LIMIT,
            step_reward=options.step_reward,
            food_reward=options.food_reward,
            crash_reward=options.crash_reward,
            win_reward=options.win_reward,
        )
        self._usual_body = rules.usual_body(self.grid)

    def require_an_end(self) -> None:
        if self.options.hunger_per_length is None and self.options.hunger_per_cell is None:
            raise InputError(
                "env.hunger_per_length: with no limit, a snake that circles is never judged; give a number"
            )

    def reset_where(self, state: Snakes, which: Array) -> None:
        self._reset(state, which, self.options.start_length)

    def _reset(self, state: Snakes, which: Array, length: int) -> None:
        rules.reset(rules.reset_scratch(self.grid), which, state, self.rules, self._usual_body, length)

    def start(self, state: Snakes, games: Array, options: Mapping[str, Any]) -> None:
        if "length" not in options:
            super().start(state, games, options)
            return
        length = _Start.parse({"length": options["length"]}).length
        _check_length("length", length, self.grid.width * self.grid.height)
        self._reset(state, mask_of(games, len(state.rng)), length)

    def step(self, state: Snakes, moves: Array, rewards: Array, costs: Array) -> None:
        rules.step(moves, state, self.rules, rewards)

    def mask(self, state: Snakes, which: Array, allowed: Array) -> None:
        rules.mask(which, state, self.rules, allowed)

    def effects(self, state: Snakes) -> Effects:
        return Effects(state.heading, STEERED)

    def results_where(self, state: Snakes, which: Array, results: Results) -> None:
        rules.results(which, state, self.grid, results)

    def info(self, state: Snakes, game: int) -> dict[str, Any]:
        return {"score": int(state.score[game, 0])}

    def play_where(self, player: str, state: Snakes, seats: Array, noise: Array, moves: Array) -> None:
        if player == "cycle":
            cycle.play(seats, state, self.rules, self._cycle, moves)
        else:
            super().play_where(player, state, seats, noise, moves)

    @functools.cached_property
    def _cycle(self) -> Array:
        return cycle.places(self.grid)

    def make_view(self) -> View[Snakes]:
        options, inverse = self.options, self.options.body_order == "inverse"
        if options.view == "board":
            lens = views.whole_board(self.grid, ["head", "neck", "body", "tail", "food", "wall"], inverse)
        else:
            names = ["body", "order", "food", "wall"]
            if options.head_channel:
                names.append("head")
            if options.tail_channel:
                names.append("tail_end")
            lens = views.turned_crop(self.grid, names, inverse, options.view_radius or max(self.grid) - 1)
        return views.SoloView(self.rules, lens, options.features, options.hints, options.bearings)
