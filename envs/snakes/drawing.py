"""Snake games as pictures and as terminal text."""

import colorsys
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gridarena.envs.canvas import BACKGROUND, DIM, TILES, WHITE, Canvas, Color, ansi, beside, blend
from gridarena.envs.snakes.board import DX, DY, NOWHERE, UP, Grid

_APPLE: Color = (244, 81, 92)
_LEAF: Color = (110, 200, 110)
_HAZARD: Color = (84, 48, 104)
_HUES = (0.53, 0.09, 0.36, 0.77, 0.15, 0.90, 0.62, 0.45)
_MOST_LISTED = 16


class Portrait(NamedTuple):
    name: str
    color: Color
    body: list[tuple[int, int]]  # head first
    heading: int
    alive: bool
    caption: str
    bar: float | None


class Scene(NamedTuple):
    grid: Grid
    snakes: list[Portrait]
    food: list[tuple[int, int]]
    turn: str
    hazards: Sequence[tuple[int, int]] = ()


def seat_colors(teams: Sequence[int]) -> list[Color]:
    """A hue for each team, and a shade of it for each member."""
    colors = []
    for seat, team in enumerate(teams):
        hue = _HUES[team] if team < len(_HUES) else team * 0.618 % 1
        lightness = (0.55, 0.76, 0.42, 0.66)[(seat - teams.index(team)) % 4]
        red, green, blue = (round(255 * level) for level in colorsys.hls_to_rgb(hue, lightness, 0.8))
        colors.append((red, green, blue))
    return colors


def sketch(scene: Scene) -> Canvas:
    listed = scene.snakes[:_MOST_LISTED]
    canvas = Canvas(*scene.grid, lines=len(listed) + 1)
    canvas.shapes += _tiles(scene.grid)
    for point in scene.hazards:
        canvas.block(point, point, 0.46, _HAZARD, rounding=0.1)
    for x, y in scene.food:
        canvas.disc((x, y + 0.04), 0.27, _APPLE)
        canvas.disc((x + 0.1, y - 0.26), 0.09, _LEAF)
    for snake in scene.snakes:
        if snake.body:
            _draw_snake(canvas, snake)
    canvas.line(0, "turn", scene.turn)
    for index, snake in enumerate(listed, start=1):
        canvas.line(index, snake.name, snake.caption, snake.color if snake.alive else DIM, snake.bar)
    return canvas


@functools.lru_cache(maxsize=1)
def _tiles(grid: Grid) -> list[tuple[Any, ...]]:
    """They are most of a picture's shapes, and the same on every turn."""
    canvas = Canvas(*grid, lines=0)
    canvas.shapes.clear()
    for x, y in itertools.product(range(grid.width), range(grid.height)):
        canvas.block((x, y), (x, y), 0.5, TILES[(x + y) % 2])
    return canvas.shapes


def _draw_snake(canvas: Canvas, snake: Portrait) -> None:
    for index, (near, far) in reversed(list(enumerate(itertools.pairwise(snake.body)))):
        along = (index + 1) / len(snake.body)
        radius = 0.36 - 0.1 * along
        near = near if math.dist(near, far) == 1 else far  # a body may cross a wrapped edge
        canvas.block(near, far, radius, blend(snake.color, BACKGROUND, 0.4 * along), rounding=radius * 0.9)
    x, y = snake.body[0]
    canvas.disc((x, y), 0.43, snake.color)
    facing = UP if snake.heading == NOWHERE else snake.heading
    dx, dy = int(DX[facing]), int(DY[facing])
    for side in (-0.19, 0.19):
        eye = (x + 0.13 * dx - side * dy, y + 0.13 * dy + side * dx)
        canvas.disc(eye, 0.12, WHITE)
        canvas.disc((eye[0] + 0.04 * dx, eye[1] + 0.04 * dy), 0.06, BACKGROUND)


def text(scene: Scene) -> str:
    """Two characters a cell, so that cells come out square. It reads without its colours too."""
    rows = [[ansi("· ", DIM)] * scene.grid.width for _ in range(scene.grid.height)]
    for x, y in scene.hazards:
        rows[y][x] = ansi("░░", _HAZARD)
    for x, y in scene.food:
        rows[y][x] = ansi("● ", _APPLE)
    for snake in scene.snakes:
        for x, y in snake.body[1:]:
            rows[y][x] = ansi("██", blend(snake.color, BACKGROUND, 0.2))
        for x, y in snake.body[:1]:
            rows[y][x] = ansi(("/\\", "\\/", "<:", ":>", "::")[snake.heading], BACKGROUND, snake.color)
    edge = "─" * (2 * scene.grid.width)
    lines = [f"╭{edge}╮", *(f"│{''.join(row)}│" for row in rows), f"╰{edge}╯"]
    panel = [f"turn {scene.turn}"] + [
        ansi(f"{snake.name}  {snake.caption}", snake.color if snake.alive else DIM)
        for snake in scene.snakes[:_MOST_LISTED]
    ]
    return beside(lines, len(edge) + 2, panel)
