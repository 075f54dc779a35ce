"""The part of `Game` that is the same for every snake game."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from gridarena.arrays import Array
from gridarena.envs.canvas import Canvas, Color
from gridarena.envs.compiled import CompiledGame
from gridarena.envs.game import OptionsT, StateT
from gridarena.envs.snakes import board, drawing, players, positions
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.snakes.search import Movement, safe_directions, search_scratch

EPITAPHS = {
    "wall": "hit the wall",
    "self": "bit itself",
    "body": "hit a snake",
    "head": "head-on",
    "hunger": "starved",
    "forfeit": "forfeited",
    "absent": "absent",
}
_MOVES = np.arange(len(board.REVERSE))
# STEERED[heading, move]: where a snake goes, in a game in which the reverse and no move both keep its heading.
STEERED = np.array(
    [np.where(np.isin(_MOVES, (board.REVERSE[heading], board.NOWHERE)), heading, _MOVES) for heading in _MOVES]
)


class DrawnSnakes(CompiledGame[OptionsT, StateT]):
    """Any game of snakes, whatever its state, as long as that has their `fate`."""

    keys: ClassVar[Mapping[str, int]] = {name: move for move, name in enumerate(board.DIRECTION_NAMES)}
    player_names: Sequence[str] = ("random", "greedy", "flood_fill")

    @abstractmethod
    def scene(self, s: StateT, g: int) -> drawing.Scene: ...

    def text(self, state: StateT, game: int) -> str:
        return drawing.text(self.scene(state, game))

    def picture(self, state: StateT, game: int) -> Image:
        return self.sketch(state, game).finish()

    def sketch(self, state: StateT, game: int) -> Canvas:
        return drawing.sketch(self.scene(state, game))

    def seat_colors(self) -> list[Color]:
        return drawing.seat_colors(self.teams)

    def struck(self, state: StateT, game: int, moves: Array, seat: int, fate: int) -> list[int]:
        (width, height), snakes, *_ = self.scene(state, game)
        bodies, targets = {each: snake.body for each, snake in enumerate(snakes) if snake.body}, {}
        for each, body in bodies.items():
            way = self.went(state, game, each, moves[each])
            targets[each] = (body[0][0] + board.DX[way]) % width, (body[0][1] + board.DY[way]) % height
        others = [each for each in bodies if each != seat]
        if fate == board.HIT_BODY:
            return [each for each in others if targets[seat] in bodies[each]]
        swap = bodies[seat][0], targets[seat]
        met = [each for each in others if targets[each] == targets[seat] or (targets[each], bodies[each][0]) == swap]
        return met if fate == board.HIT_HEAD else []

    def fates(self, state: StateT, games: Array) -> Array:
        fates: Array = state._asdict()["fate"][games]
        return fates


class SnakeGame(DrawnSnakes[OptionsT, Snakes]):
    start_options: ClassVar[Sequence[str]] = ("position",)
    has_health: ClassVar[bool] = False
    """Whether positions and pictures give a snake's health; otherwise they give its score."""

    fate_names, fate_words = board.FATES, EPITAPHS

    grid: Grid
    movement: Movement

    def new_state(self, size: int) -> Snakes:
        return Snakes.blank(size, len(self.agents), self.grid)

    def play_where(self, player: str, state: Snakes, seats: Array, noise: Array, moves: Array) -> None:
        players.play(search_scratch(state), seats, state, self.movement, player == "flood_fill", noise, moves)

    def safe_moves(self, state: Snakes, game: int, seat: int) -> list[int]:
        return safe_directions(state, game, seat, self.movement)

    def start(self, state: Snakes, games: Array, options: Mapping[str, Any]) -> None:
        for game in games:
            positions.write_position(state, game, self.grid, options["position"], self.has_health)

    def position(self, state: Snakes, game: int) -> dict[str, Any]:
        return positions.read_position(state, game, self.grid, self.has_health)

    def layout(self) -> dict[str, Any]:
        return {**super().layout(), "size": list(self.grid)}

    def dump(self, state: Snakes, game: int) -> dict[str, Any]:
        return positions.dump(state, game, self.grid)

    def load(self, state: Snakes, game: int, dumped: Mapping[str, Any]) -> None:
        positions.load(state, game, self.grid, dumped, self.has_health)

    def scene(self, s: Snakes, g: int) -> drawing.Scene:
        snakes = []
        for seat, color in enumerate(self.seat_colors()):
            alive, health = bool(s.alive[g, seat]), board.FULL_HEALTH - int(s.hunger[g, seat])
            caption = f"health {health}" if self.has_health else f"score {s.score[g, seat]}"
            if not alive:
                epitaph = EPITAPHS[board.FATES[s.fate[g, seat]]]
                caption = epitaph if self.has_health else f"{epitaph}, {s.score[g, seat]}"
            bar = alive * health / board.FULL_HEALTH if self.has_health else None
            body = positions.body_of(s, g, self.grid, seat)
            snakes.append(drawing.Portrait(self.agents[seat], color, body, s.heading[g, seat], alive, caption, bar))
        return drawing.Scene(self.grid, snakes, positions.food_of(s, g, self.grid), str(s.turn[g]))
