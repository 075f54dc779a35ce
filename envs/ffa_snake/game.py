"""Free-for-all Snake's options, and what it declares."""

import operator
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gridarena.arrays import Array
from gridarena.envs.ffa_snake import messages, rules
from gridarena.envs.ffa_snake.views import PlanesView
from gridarena.envs.narrator import Narrator
from gridarena.envs.registry import register_game
from gridarena.envs.results import Results
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.snakes.game import SnakeGame
from gridarena.envs.snakes.search import Movement
from gridarena.envs.snakes.views import Sight
from gridarena.envs.view import View
from gridarena.options import Count, Integer, Options, Positive, Radius, Real, Side

PRESETS = {
    "small": {"width": 5, "height": 5, "num_apples": 2, "max_turns": 40},
    "standard": {"width": 10, "height": 10, "num_apples": 3, "max_turns": 100},
    "large": {"width": 15, "height": 15, "num_apples": 5, "max_turns": 250},
}


class FreeForAllOptions(Options):
    num_players: Annotated[Integer, Field(ge=2, le=15)] = 2
    preset: Literal["small", "standard", "large"] = Field("standard", exclude=True)
    width: Side
    height: Side
    num_apples: Count
    max_turns: Positive

    rank_reward: Real = 1.0
    apple_reward: Real = 0.0
    death_reward: Real = 0.0

    view: Literal["planes", "egocentric"] = "planes"
    view_radius: Radius = 4
    head_color: bool = True
    hints: bool = False
    territory: bool = Field(
        False, exclude_if=operator.not_
    )  # stored transcripts have a digest of the options without it

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        preset = PRESETS.get(str(given.get("preset")), PRESETS["standard"])
        return {**given, **{key: value for key, value in preset.items() if given.get(key) is None}}

    @model_validator(mode="after")
    def _snakes_fit(self) -> Self:
        if self.num_players > self.width * self.height:
            raise ValueError(
                f"width={self.width} by height={self.height} is too small for num_players={self.num_players}; "
                "each needs a cell"
            )
        if self.territory and not self.head_color:
            raise ValueError("territory needs head_color, since it gives the heads away")
        return self


@register_game
class FreeForAll(SnakeGame[FreeForAllOptions]):
    name = "ffa_snake"
    options_type = FreeForAllOptions
    view_options: ClassVar[Sequence[str]] = ("view", "view_radius", "head_color", "hints", "territory")
    move_count = rules.MOVE_COUNT
    late_rewards = True

    def __init__(self, options: FreeForAllOptions) -> None:
        super().__init__(options)
        self.teams = list(range(options.num_players))
        self.agents = [f"player_{seat}" for seat in self.teams]
        self.grid = Grid(options.width, options.height)
        self.movement = Movement(self.grid, np.array(self.teams), can_reverse=True, tail_delay=0, starves_at=0)
        self._rules = rules.Rules(
            self.grid,
            options.num_apples,
            options.max_turns,
            options.apple_reward,
            options.death_reward,
            options.rank_reward,
        )

    @classmethod
    def amend(cls, options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """A new preset displaces the values that the old one supplied."""
        return {**options, **(dict.fromkeys(PRESETS["standard"]) if "preset" in changes else {}), **changes}

    def reset_where(self, state: Snakes, which: Array) -> None:
        rules.reset(which, state, self._rules)

    def step(self, state: Snakes, moves: Array, rewards: Array, costs: Array) -> None:
        rules.step(board.turn_scratch(state), moves, state, self._rules, rewards)

    def mask(self, state: Snakes, which: Array, allowed: Array) -> None:
        rules.mask(which, state, self.grid, allowed)

    def results_where(self, state: Snakes, which: Array, results: Results) -> None:
        rules.results(np.empty(self.team_count, np.int64), which, state, self.movement.teams, results)

    def narrator(self) -> Narrator:
        settings = self.options.plain()

        def prompt(state: Snakes, game: int, seat: int) -> str:
            drawn = messages.board(self.position(state, game), *self.grid)
            return "\n".join([messages.introduction(seat, settings), drawn, messages.request(state.turn[game] + 1)])

        return Narrator(prompt, messages.read_move, messages.retry, rules.FORFEIT)

    def make_view(self) -> View[Snakes]:
        options = self.options
        radius = options.view_radius if options.view == "egocentric" else 0
        sight = Sight(self.grid, self.movement.teams, radius, options.head_color, options.hints, self.has_health)
        return PlanesView(sight, options.max_turns, self.movement if options.territory else None)
