"""Battlesnake's options, and what it declares."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import ValidationInfo, field_validator, model_validator

from gridarena.arrays import Array
from gridarena.envs.battlesnake import rules
from gridarena.envs.battlesnake.views import ColorsView, PlanesView
from gridarena.envs.game import Effects
from gridarena.envs.registry import register_game
from gridarena.envs.results import Results
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, Grid, Snakes
from gridarena.envs.snakes.game import STEERED, SnakeGame
from gridarena.envs.snakes.search import Movement
from gridarena.envs.snakes.views import Sight
from gridarena.envs.view import View
from gridarena.options import Count, Options, Positive, Radius, Real, Side


class BattlesnakeOptions(Options):
    teams_count: Positive = 2
    team_snakes_count: Positive = 2
    size: tuple[Side, Side] = (15, 15)
    min_food_count: Count = 5
    food_spawn_interval: Positive = 5
    max_steps: Positive | None = None

    food_reward: Real = 0.1
    approach_reward: Real | None = None  # None stands for food_reward / (width + height)
    death_reward: Real = -1.0
    teammate_death_reward: Real = -1.0
    kill_reward: Real = 1.0
    win_reward: Real = 1.0
    low_health_reward: Real = 0.0

    view: Literal["colors", "planes", "egocentric"] = "colors"
    view_radius: Radius = 4
    head_color: bool = True
    hints: bool = False
    territory: bool | None = False
    three_actions: bool = False

    @field_validator("territory")
    @classmethod
    def _with_the_hints(cls, territory: bool | None, info: ValidationInfo) -> bool:
        """None stands for true wherever a view has hints and shows the heads."""
        options = info.data
        is_fit = options.get("hints") and options.get("head_color") and options.get("view") != "colors"
        return bool(is_fit if territory is None else territory)

    @field_validator("three_actions")
    @classmethod
    def _only_where_forward_is_up(cls, three_actions: bool, info: ValidationInfo) -> bool:
        """The other views do not turn with the snake, so they keep the five moves, and the config says so."""
        return three_actions and info.data.get("view") == "egocentric"

    @model_validator(mode="after")
    def _snakes_fit(self) -> Self:
        room, snakes = len(rules.ring(Grid(*self.size))), self.teams_count * self.team_snakes_count
        if snakes > room:
            raise ValueError(
                f"size={list(self.size)} is too small: it has room for {room} to start, and teams_count x "
                f"team_snakes_count makes {snakes} snakes. Choose a larger size or fewer snakes"
            )
        if self.territory and (self.view == "colors" or not self.head_color):
            raise ValueError("territory needs view=egocentric or planes, and head_color, since it gives the heads away")
        return self


@register_game
class Battlesnake(SnakeGame[BattlesnakeOptions]):
    name = "battlesnake"
    options_type = BattlesnakeOptions
    view_options: ClassVar[Sequence[str]] = ("view", "view_radius", "head_color", "hints", "territory", "three_actions")
    network_options: ClassVar[Sequence[str]] = ("three_actions",)
    move_count = rules.MOVE_COUNT
    has_health = True

    def __init__(self, options: BattlesnakeOptions) -> None:
        super().__init__(options)
        seats = [(t, m) for t in range(options.teams_count) for m in range(options.team_snakes_count)]
        self.agents = [f"snake_{team}_{member}" for team, member in seats]
        self.teams = [team for team, _ in seats]
        self.grid = Grid(*options.size)
        self.movement = Movement(self.grid, np.array(self.teams), False, tail_delay=0, starves_at=FULL_HEALTH)
        ring = rules.ring(self.grid)
        self._starts = np.array([self.grid.cell(*ring[i * len(ring) // len(seats)]) for i in range(len(seats))])
        approach = options.approach_reward
        self._rules = rules.Rules(
            grid=self.grid,
            teams=options.teams_count,
            team_size=options.team_snakes_count,
            min_food=options.min_food_count,
            food_interval=options.food_spawn_interval,
            max_steps=options.max_steps or 0,
            food_reward=options.food_reward,
            approach_reward=options.food_reward / sum(options.size) if approach is None else approach,
            death_reward=options.death_reward,
            teammate_death_reward=options.teammate_death_reward,
            kill_reward=options.kill_reward,
            win_reward=options.win_reward,
            low_health_reward=options.low_health_reward,
        )

    def reset_where(self, state: Snakes, which: Array) -> None:
        rules.reset(which, state, self._rules, self._starts)

    def step(self, state: Snakes, moves: Array, rewards: Array, costs: Array) -> None:
        rules.step(board.turn_scratch(state), moves, state, self._rules, rewards)

    def mask(self, state: Snakes, which: Array, allowed: Array) -> None:
        rules.mask(which, state, self.grid, allowed)

    def effects(self, state: Snakes) -> Effects:
        return Effects(state.heading, STEERED)

    def results_where(self, state: Snakes, which: Array, results: Results) -> None:
        rules.results(np.empty(self.team_count, np.int64), which, state, self.movement.teams, results)

    def make_view(self) -> View[Snakes]:
        options = self.options
        if options.view == "colors":
            return ColorsView(self.grid, len(self.agents), options.head_color)
        radius = options.view_radius if options.view == "egocentric" else 0
        sight = Sight(self.grid, self.movement.teams, radius, options.head_color, options.hints, self.has_health)
        territory = self.movement if options.territory else None
        return PlanesView(sight, options.team_snakes_count, territory, options.three_actions)
