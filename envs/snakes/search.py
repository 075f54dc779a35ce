"""Breadth-first search from a snake's head, which counts on a body cell being gone once its tail has passed."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import fill, on_cpu, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes

FAR, NEVER = 1 << 14, 0xFFFF


class Movement(NamedTuple):
    """How snakes move in a game, as far as a search needs to know."""

    grid: Grid
    teams: Array  # (seats,)
    can_reverse: bool  # whether the reverse move is carried out
    tail_delay: int  # 1 where a tail kills although it would have moved
    starves_at: int  # the hunger that kills; 0 where food is the score, and so always worth having


class Search(NamedTuple):
    """Scratch space. Each array is (cells,)."""

    queue: Array
    arrival: Array  # the move on which this snake's head could first be there
    rivals: Array  # the same, for the quickest other head
    unlimited: Array  # a limit for `explore` that stops it nowhere


def search_scratch(s: Snakes) -> Array:
    return np.empty((len(Search._fields), s.cells.shape[1]), np.int32)


@rule
def new_search(scratch: Array) -> Search:
    fill(scratch[3], 0, scratch.shape[1], FAR)
    return Search(scratch[0], scratch[1], scratch[2], scratch[3])


@rule
def opens_at(s: Snakes, g: int, movement: Movement, cell: int) -> int:
    """The first move from now on which a head may enter a cell."""
    holds = s.cells[g, cell]
    if holds >= 0:
        return board.clears_in(s, g, cell) + movement.tail_delay
    return NEVER if holds == board.WALL else 0


@rule
def first_step(s: Snakes, g: int, seat: int, movement: Movement, direction: int) -> int:
    """The cell that a move leads to; -1 if the move is fatal, or is not carried out."""
    if direction == board.REVERSE[s.heading[g, seat]] and not movement.can_reverse:
        return -1
    cell = int(s.head[g, seat]) + board.offset(movement.grid, direction)
    return cell if opens_at(s, g, movement, cell) <= 1 else -1


@on_cpu
def safe_directions(s: Snakes, g: int, seat: int, movement: Movement) -> list[int]:
    return [direction for direction in range(4) if first_step(s, g, seat, movement, direction) >= 0]


@rule
def _spread(s: Snakes, g: int, movement: Movement, queue: Array, count: int, arrival: Array, limit: Array) -> int:
    """Search on from the first `count` cells of the queue, through cells reached before their `limit`."""
    done = 0
    while done < count:
        cell = queue[done]
        done += 1
        move = arrival[cell] + 1
        for direction in range(4):
            near = cell + board.offset(movement.grid, direction)
            if arrival[near] == FAR and move < limit[near] and opens_at(s, g, movement, near) <= move:
                arrival[near], queue[count] = move, near
                count += 1
    return count


@rule
def explore(
    s: Snakes, g: int, seat: int, movement: Movement, start: int, search: Search, limit: Array
) -> tuple[int, int]:
    """From a first step: how many cells can be reached, and the moves to the nearest food among them."""
    fill(search.arrival, 0, len(search.arrival), FAR)
    if s.length[g, seat] <= 2 and not movement.can_reverse:
        search.arrival[s.head[g, seat]] = 0  # it is free in time, but the snake cannot turn back into it
    search.arrival[start], search.queue[0] = 1, start
    count = _spread(s, g, movement, search.queue, 1, search.arrival, limit)
    for index in range(count):
        if s.cells[g, search.queue[index]] == board.FOOD:
            return count, int(search.arrival[search.queue[index]])
    return count, FAR


@rule
def survey_rivals(s: Snakes, g: int, seat: int, movement: Movement, search: Search) -> None:
    fill(search.rivals, 0, len(search.rivals), FAR)
    count = 0
    for other in range(len(movement.teams)):
        if other != seat and s.alive[g, other]:
            for direction in range(4):
                cell = first_step(s, g, other, movement, direction)
                if cell >= 0 and search.rivals[cell] == FAR:
                    search.rivals[cell], search.queue[count] = 1, cell
                    count += 1
    _spread(s, g, movement, search.queue, count, search.rivals, search.unlimited)


@rule
def risk(s: Snakes, g: int, seat: int, movement: Movement, cell: int) -> float:
    """The chance that another snake's next move makes `cell` fatal, were it to choose at random."""
    safe = 1.0
    for other in range(len(movement.teams)):
        if other == seat or not s.alive[g, other]:
            continue
        options = fatal = 0
        for direction in range(4):
            step = first_step(s, g, other, movement, direction)
            if step >= 0:
                options += 1
                keeps_tail = s.cells[g, cell] == other and s.cells[g, step] == board.FOOD
                swaps = movement.can_reverse and cell == s.head[g, other] and step == s.head[g, seat]
                fatal += step == cell or keeps_tail or swaps
        safe *= 1 - fatal / max(options, 1)
    return 1 - safe
