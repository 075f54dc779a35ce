"""The official game's options, and what it declares."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from gridarena.arrays import Array
from gridarena.envs.official import api, areas, maps, players, positions, rules
from gridarena.envs.official.engine.actor import Engine
from gridarena.envs.official.engine.evaluation import EngineView
from gridarena.envs.official.grid import MOST_SIDE, Grid, Point
from gridarena.envs.official.positions import Position
from gridarena.envs.official.state import FATES, MOST_SNAKES, Board
from gridarena.envs.official.views import OfficialView
from gridarena.envs.registry import register_game
from gridarena.envs.results import Results
from gridarena.envs.sim.search_actor import Budget, GameSearch
from gridarena.envs.snakes import board, drawing
from gridarena.envs.snakes.game import EPITAPHS, DrawnSnakes
from gridarena.envs.view import View
from gridarena.errors import InputError
from gridarena.options import Count, Integer, Options, Positive, Real

Side = Annotated[Integer, Field(ge=3, le=MOST_SIDE)]
_EPITAPHS = *map(EPITAPHS.__getitem__, ("wall", "self", "body", "head", "hunger")), "hit a hazard", "absent"


class OfficialOptions(Options):
    ruleset: Literal[api.RULESETS] = "standard"  # type: ignore[valid-type]
    map: Literal["standard", "empty", "royale"] = "standard"
    width: Side = 11
    height: Side = 11
    num_snakes: Annotated[Integer, Field(ge=1, le=MOST_SNAKES)] = 2
    minimum_food: Count = 1
    food_spawn_chance: Annotated[Integer, Field(ge=0, le=101)] = 15
    hazard_damage: Annotated[Integer, Field(ge=-100, le=100)] = 14
    shrink_every: Positive = 25
    max_steps: Positive | None = 5000
    timeout: Annotated[Integer, Field(ge=1, le=api.MOST_TIMEOUT)] = 500

    food_reward: Real = 0.0
    death_reward: Real = -1.0
    win_reward: Real = 1.0

    view: Literal["board", "egocentric", "engine"] = "board"
    view_radius: Annotated[Integer, Field(ge=1, le=MOST_SIDE)] = 4
    territory: bool = False


@register_game
class OfficialBattlesnake(DrawnSnakes[OfficialOptions, Board]):
    name = "official_battlesnake"
    options_type = OfficialOptions
    view_options: ClassVar[Sequence[str]] = ("view", "view_radius", "territory")
    start_options: ClassVar[Sequence[str]] = ("position", "request")
    search_player_names: ClassVar[Sequence[str]] = ("minimax", "engine")
    move_count = 4
    fate_names, fate_words = FATES, dict(zip(FATES[1:], _EPITAPHS, strict=True))

    def __init__(self, options: OfficialOptions) -> None:
        super().__init__(options)
        self.runs_on_gpu = options.view != "engine"
        seats, ruleset, has_food = options.num_snakes, options.ruleset, options.map != "empty"
        self.agents, self.teams = [f"snake_{seat}" for seat in range(seats)], list(range(seats))
        self.grid, self._seats = Grid.of(options.width, options.height, "wrapped" in ruleset), np.arange(seats)
        fewest = 1 if ruleset == "solo" or seats == 1 else 2
        self.rules = rules.Rules(self.grid, options.hazard_damage, "constrictor" in ruleset, fewest)
        self._start = maps.Start.of(self.grid, seats, has_food and not self.rules.constricts)
        self._room = maps.room_to_start(self.grid, seats)
        self._map = maps.Map(
            has_food * options.minimum_food,
            has_food * (options.food_spawn_chance - 1) / 100,  # as the official engine has it
            options.shrink_every * ("royale" in (ruleset, options.map)),
        )
        rewards = options.food_reward, options.death_reward, options.win_reward
        self._scoring = rules.Scoring(options.max_steps or 0, *rewards)

    @property
    def has_winner(self) -> bool:
        return self.rules.fewest_snakes > 1

    def require_an_end(self) -> None:
        if self.options.max_steps is None:
            raise InputError("env.max_steps: snakes that keep short can live for ever, so give a limit")

    def new_state(self, size: int) -> Board:
        return Board.blank(size, len(self.agents), self.grid)

    def reset_where(self, state: Board, which: Array) -> None:
        if len(self.agents) > self._room:  # a position may still have that many
            raise InputError(f"num_snakes: got {len(self.agents)}, but this board has room for {self._room} to start")
        maps.reset(np.empty_like(self.grid.inside), which, state, self.grid, self._start)

    def step(self, state: Board, moves: Array, rewards: Array, costs: Array) -> None:
        rules.step(np.empty_like(self.grid.inside), moves, state, self.rules, self._map, self._scoring, rewards)

    def mask(self, state: Board, which: Array, allowed: Array) -> None:
        rules.mask(which, state, self.rules, allowed)

    def results_where(self, state: Board, which: Array, results: Results) -> None:
        rules.results(np.empty(len(self.agents), np.int64), which, state, self._seats, results)
        results.won[:] &= self.has_winner

    def make_view(self) -> View[Board]:
        options = self.options
        if options.view == "engine":
            return EngineView(self.rules)
        return OfficialView(self.rules, options.view_radius * (options.view == "egocentric"), options.territory)

    def play_where(self, player: str, state: Board, seats: Array, noise: Array, moves: Array) -> None:
        players.play(areas.area_scratch(self.grid), seats, state, self.rules, player == "flood_fill", noise, moves)

    def safe_moves(self, state: Board, game: int, seat: int) -> list[int]:
        return rules.safe_directions(state, game, seat, self.rules)

    def search_actor(self, budget: Budget | None, state: Board) -> GameSearch:
        return Engine(state, self.rules, budget, self._map.shrink_every > 0)

    def mode(self) -> Hashable:
        grid, has_food = self.grid, self._map.minimum_food > 0 or self._map.food_chance > 0
        shape = grid.width, grid.height, grid.wraps
        return shape, self.rules.constricts, self.has_winner, has_food, self._map.shrink_every > 0

    def start(self, state: Board, games: Array, options: Mapping[str, Any]) -> None:
        if "request" in options:
            what, position = "request", self._requested(api.Request.parse(options["request"], "request"))
        else:
            what, position = "position", Position.parse(options["position"], "position")
        if not any(snake.body and snake.fate == "alive" for snake in position.snakes):
            raise InputError(f"{what}: every snake is dead")
        for game in games:
            positions.load(state, game, self.grid, position, what)

    def _requested(self, request: api.Request) -> Position:
        if (size := (request.board.width, request.board.height)) != (self.grid.width, self.grid.height):
            raise InputError(f"request: its board is {size[0]}x{size[1]}; make the env with that width and height")
        ids = [snake.id for snake in request.living()]
        return request.position(ids + [""] * (len(self.agents) - len(ids)))

    def request(self, state: Board, game: int, seat: int, game_id: str = "gridarena") -> dict[str, Any]:
        """The body that the official server would send to a seat now."""
        return dict(api.request_body(game_id, self.options.plain(), self.dump(state, game), list(self.agents), seat))

    def position(self, state: Board, game: int) -> dict[str, Any]:
        return self.dump(state, game)

    def layout(self) -> dict[str, Any]:
        return {**super().layout(), "size": [self.grid.width, self.grid.height]}

    def dump(self, state: Board, game: int) -> dict[str, Any]:
        return positions.dump(state, game, self.grid)

    def load(self, state: Board, game: int, dumped: Mapping[str, Any]) -> None:
        positions.load(state, game, self.grid, Position.parse(dumped, "snapshot.state"), "snapshot")

    def scene(self, s: Board, g: int) -> drawing.Scene:
        def flipped(points: list[Point]) -> list[Point]:
            return [(x, self.grid.height - 1 - y) for x, y in dict.fromkeys(points)]

        snakes = []
        for seat, color in enumerate(self.seat_colors()):
            alive, health = bool(s.alive[g, seat]), s.health.item(g, seat)
            caption = f"{s.length[g, seat]} long, {health}" if alive else self.fate_words[FATES[s.fate[g, seat]]]
            body = flipped(positions.body_of(s, g, self.grid, seat)) if alive else []
            bar = health / board.FULL_HEALTH if alive else 0.0
            snakes.append(drawing.Portrait(self.agents[seat], color, body, s.heading[g, seat], alive, caption, bar))
        food, hazards = flipped(self.grid.points_in(s.food[g])), flipped(positions.hazards_of(s, g, self.grid))
        return drawing.Scene(board.Grid(self.grid.width, self.grid.height), snakes, food, str(s.turn[g]), hazards)
