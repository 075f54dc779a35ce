"""Boards as JSON: the positions that people write, and the fuller form that snapshots hold."""

import itertools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import DIRECTION_NAMES, FATES, FULL_HEALTH, Grid, Snakes
from gridarena.errors import InputError
from gridarena.options import MAX_SIDE, Count, Integer, Options

Point = tuple[Integer, Integer]
Points = Annotated[list[Point], Field(max_length=MAX_SIDE**2)]
_STEPS = {(int(board.DX[index]), int(board.DY[index])): name for index, name in enumerate(DIRECTION_NAMES)}


class _Snake(Options):
    body: Points
    heading: Literal["up", "down", "left", "right"] | None = None


class _HealthySnake(_Snake):
    health: Annotated[Integer, Field(ge=1, le=FULL_HEALTH)] = FULL_HEALTH


class _ScoringSnake(_Snake):
    score: Annotated[Integer, Field(ge=0, le=2**30)] = 0


class _SavedSnake(_ScoringSnake):
    hunger: Count
    fate: Literal[FATES]  # type: ignore[valid-type]
    died_on: Count
    last_head: Point


class _HealthPosition(Options):
    snakes: list[_HealthySnake]
    food: Points = Field(default=[])


class _ScorePosition(Options):
    snakes: list[_ScoringSnake]
    food: Points = Field(default=[])


class _Saved(Options):
    snakes: list[_SavedSnake]
    food: Points
    turn: Count


def body_of(s: Snakes, g: int, grid: Grid, seat: int) -> list[tuple[int, int]]:
    """A snake's cells as (x, y), head first."""
    cells, cell = [], s.tail[g, seat]
    for _ in range(s.length[g, seat]):
        cells.append(grid.xy(cell))
        cell = s.toward_head[g, cell]
    return cells[::-1]


def food_of(s: Snakes, g: int, grid: Grid) -> list[tuple[int, int]]:
    return [grid.xy(cell) for cell in s.food[g, : s.food_count[g]]]


def read_position(s: Snakes, g: int, grid: Grid, with_health: bool) -> dict[str, Any]:
    snakes = []
    for saved in dump(s, g, grid)["snakes"]:
        snake = {"body": saved["body"] if saved["fate"] == "alive" else []}
        if snake["body"]:
            snake["heading"] = saved["heading"]
            snake |= {"health": FULL_HEALTH - saved["hunger"]} if with_health else {"score": saved["score"]}
        elif saved["score"] and not with_health:
            snake["score"] = saved["score"]
        snakes.append(snake)
    return {"snakes": snakes, "food": [list(point) for point in food_of(s, g, grid)]}


def write_position(s: Snakes, g: int, grid: Grid, given: Any, with_health: bool) -> None:
    position = (_HealthPosition if with_health else _ScorePosition).parse(given, "position")
    snakes = [
        _SavedSnake(
            body=snake.body,
            heading=snake.heading,
            score=getattr(snake, "score", 0),
            hunger=FULL_HEALTH - getattr(snake, "health", FULL_HEALTH),
            fate="alive" if snake.body else "absent",
            died_on=0,
            last_head=snake.body[0] if snake.body else (0, 0),
        )
        for snake in position.snakes
    ]
    saved = _Saved(snakes=snakes, food=position.food, turn=0)
    _check(saved, s.alive.shape[1], grid, "position", running=True)
    _write(s, g, grid, saved)


def dump(s: Snakes, g: int, grid: Grid) -> dict[str, Any]:
    snakes = [
        {
            "body": [list(point) for point in body_of(s, g, grid, seat)],
            "heading": (*DIRECTION_NAMES, None)[s.heading[g, seat]],
            "score": int(s.score[g, seat]),
            "hunger": int(s.hunger[g, seat]),
            "fate": FATES[s.fate[g, seat]],
            "died_on": int(s.died_on[g, seat]),
            "last_head": list(grid.xy(s.head[g, seat])),
        }
        for seat in range(s.alive.shape[1])
    ]
    return {"snakes": snakes, "food": [list(point) for point in food_of(s, g, grid)], "turn": int(s.turn[g])}


def load(s: Snakes, g: int, grid: Grid, dumped: Mapping[str, Any], with_health: bool) -> None:
    saved = _Saved.parse(dumped, "snapshot.state")
    if with_health and any(snake.body and snake.hunger >= FULL_HEALTH for snake in saved.snakes):
        raise InputError("snapshot: a living snake has no health")
    _check(saved, s.alive.shape[1], grid, "snapshot", running=not s.status[g])
    _write(s, g, grid, saved)


def _check(saved: _Saved, seats: int, grid: Grid, what: str, running: bool) -> None:
    def refuse(reason: str) -> InputError:
        return InputError(f"{what}: {reason}")

    if len(saved.snakes) != seats:
        raise refuse(f"it lists {len(saved.snakes)} snakes, and the game has {seats}; a dead one has body []")
    if running and not any(snake.fate == "alive" for snake in saved.snakes):
        raise refuse("every snake is dead")
    owners: dict[Point, str] = {}
    things = [(f"snake {seat}", snake.body) for seat, snake in enumerate(saved.snakes)]
    for name, points in [*things, ("food", saved.food)]:
        for point in points:
            if not _on_board(point, grid):
                raise refuse(f"{name} is at {list(point)}, off the {grid.width}x{grid.height} board")
            if point in owners:
                raise refuse(f"{list(point)} holds both {owners[point]} and {name}")
            owners[point] = name
    for seat, snake in enumerate(saved.snakes):
        for near, far in itertools.pairwise(snake.body):
            if _step(far, near) is None:
                raise refuse(f"snake {seat} has a gap between {list(near)} and {list(far)}")
        if snake.heading not in (None, _heading(snake)):
            raise refuse(f"snake {seat} has heading {snake.heading}, but its neck says {_heading(snake)}")
        if running and snake.body and snake.fate != "alive":
            raise refuse(f"snake {seat} is dead, but still on the board")
        if (snake.fate == "alive" and not snake.body) or not _on_board(snake.last_head, grid):
            raise refuse(f"snake {seat} is not on the board")


def _on_board(point: Point, grid: Grid) -> bool:
    return 0 <= point[0] < grid.width and 0 <= point[1] < grid.height


def _step(start: Point, end: Point) -> str | None:
    return _STEPS.get((end[0] - start[0], end[1] - start[1]))


def _heading(snake: _SavedSnake) -> str | None:
    return _step(snake.body[1], snake.body[0]) if len(snake.body) > 1 else snake.heading


def _write(s: Snakes, g: int, grid: Grid, saved: _Saved) -> None:
    s.cells[g].reshape(grid.height + 2, grid.width + 2)[1:-1, 1:-1] = board.EMPTY
    s.turn[g] = saved.turn
    food = [grid.cell(*point) for point in saved.food]
    s.cells[g, food], s.food[g, : len(food)], s.food_count[g] = board.FOOD, food, len(food)
    for seat, snake in enumerate(saved.snakes):
        cells = [grid.cell(*point) for point in snake.body]
        s.cells[g, cells] = seat
        s.toward_head[g, cells[1:]] = cells[:-1]
        s.entered_on[g, cells] = range(saved.turn, saved.turn - len(cells), -1)
        ends = cells or [grid.cell(*snake.last_head)]
        s.head[g, seat], s.tail[g, seat], s.length[g, seat] = ends[0], ends[-1], len(cells)
        s.heading[g, seat] = (*DIRECTION_NAMES, None).index(_heading(snake))
        s.hunger[g, seat], s.score[g, seat], s.died_on[g, seat] = snake.hunger, snake.score, snake.died_on
        s.alive[g, seat], s.fate[g, seat] = snake.fate == "alive", FATES.index(snake.fate)
