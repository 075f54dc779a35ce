"""Boards as JSON: the positions that people write, and the fuller form that snapshots hold."""

import itertools
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from gridarena.envs.official import state
from gridarena.envs.official.grid import MOST_SIDE, OFF, Grid, Point
from gridarena.envs.official.state import FATES, MOST_SNAKES, Board
from gridarena.envs.snakes.board import FULL_HEALTH, UP
from gridarena.errors import InputError
from gridarena.options import Count, Integer, Options

MOST_POINTS = 8 * MOST_SIDE**2  # hazards and tails can be stacked
Points = Annotated[list[tuple[Integer, Integer]], Field(max_length=MOST_POINTS)]


class Snake(Options):
    body: Points
    health: Annotated[Integer, Field(ge=0, le=FULL_HEALTH)] = FULL_HEALTH
    fate: Literal[FATES] = "alive"  # type: ignore[valid-type]
    killer: Annotated[Integer, Field(ge=0, lt=MOST_SNAKES)] | None = None
    died_on: Count | None = None


class Position(Options):
    snakes: list[Snake]
    food: Points = Field(default=[])
    hazards: Points = Field(default=[])
    turn: Annotated[Integer, Field(ge=0, le=2**30)] = 0


def body_of(s: Board, g: int, grid: Grid, seat: int) -> list[Point]:
    """Head first, with a stacked tail repeated. The head of a dead snake may be off the board."""
    cells = s.trail[g, seat].take(s.moved_on[g, seat] - np.arange(s.span[g, seat]), mode="wrap")
    body = grid.points_at(cells)
    if body and cells[0] == OFF:
        body[0] = grid.step(body[1], s.heading[g, seat])
    return body + body[-1:] * (int(s.length[g, seat]) - len(body))


def hazards_of(s: Board, g: int, grid: Grid) -> list[Point]:
    return grid.points_at(np.repeat(np.arange(len(grid.cells)), s.hazards[g]))


def dump(s: Board, g: int, grid: Grid) -> dict[str, Any]:
    snakes = []
    for seat, (fate, killer) in enumerate(zip(s.fate[g].tolist(), s.killer[g].tolist(), strict=True)):
        snakes.append({"body": _lists(body_of(s, g, grid, seat)), "health": s.health.item(g, seat)})
        if fate != state.ALIVE:
            death = {"killer": None if killer == state.NOBODY else killer, "died_on": s.moved_on.item(g, seat)}
            snakes[-1] |= {"fate": FATES[fate], **death}
    food, hazards = _lists(grid.points_in(s.food[g])), _lists(hazards_of(s, g, grid))
    return {"snakes": snakes, "food": food, "hazards": hazards, "turn": s.turn.item(g)}


def _lists(points: list[Point]) -> list[list[int]]:
    return [list(point) for point in points]


def load(s: Board, g: int, grid: Grid, position: Position, what: str) -> None:
    """`what` names it in an error, which leaves the state as it was."""
    try:
        _check(position, s.alive.shape[1], grid)
    except ValueError as error:
        raise InputError(f"{what}: {error}") from None
    s.turn[g], s.food[g] = position.turn, grid.bitboard(position.food)
    s.bodies[g] = grid.bitboard(point for snake in position.snakes if _lives(snake) for point in snake.body)
    s.hazards[g] = np.bincount(np.array([*map(grid.cell, position.hazards)], int), minlength=len(grid.cells)).clip(
        0, 255
    )
    for seat, snake in enumerate(position.snakes):
        body, fate = _unstacked(snake.body), FATES.index(snake.fate) if snake.body else state.ABSENT
        moved_on = position.turn if _lives(snake) else min(snake.died_on or 0, position.turn)
        cells = [grid.cell(point) if grid.holds(point) else OFF for point in body]
        s.trail[g, seat].put(moved_on - np.arange(len(body)), cells, mode="wrap")
        s.alive[g, seat], s.fate[g, seat], s.moved_on[g, seat] = fate == state.ALIVE, fate, moved_on
        s.health[g, seat], s.length[g, seat], s.span[g, seat] = snake.health, len(snake.body), len(body)
        s.heading[g, seat] = grid.direction(body[1], body[0]) if len(body) > 1 else UP
        s.killer[g, seat] = state.NOBODY if snake.killer is None else snake.killer


def _lives(snake: Snake) -> bool:
    return bool(snake.body) and snake.fate == "alive"


def _unstacked(body: list[Point]) -> list[Point]:
    return body[: len(body) + 1 - len(list(itertools.takewhile(body[-1].__eq__, reversed(body))))] if body else []


def _check(position: Position, seats: int, grid: Grid) -> None:
    """Compiled rules trust the state."""
    if len(position.snakes) != seats:
        raise ValueError(f"it lists {len(position.snakes)} snakes, and the game has {seats}; a dead one has body []")
    placed, taken = {"food": position.food, "a hazard": position.hazards}, set[Point]()
    for seat, snake in enumerate(position.snakes):
        body, name = _unstacked(snake.body), f"snake {seat}"
        placed[name] = body if _lives(snake) or len(body) < 2 else body[1:]
        if len(snake.body) == 1 or len(body) > grid.width * grid.height + 1:
            raise ValueError(f"{name} has a length of {len(snake.body)}, which no snake on this board has")
        for near, far in itertools.pairwise(body):
            if grid.direction(far, near) is None:
                raise ValueError(f"{name} has a gap between {list(near)} and {list(far)}")
        if _lives(snake) and not snake.health:
            raise ValueError(f"{name} lives, and has no health")
        for point in body if _lives(snake) else ():
            if point in taken:
                raise ValueError(f"{name} is at {list(point)}, where there is a snake already")
            taken.add(point)
    for name, points in placed.items():
        if strays := [point for point in points if not grid.holds(point)]:
            raise ValueError(f"{name} is at {list(strays[0])}, off the {grid.width}x{grid.height} board")
