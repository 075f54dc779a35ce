"""Scripted snakes. Both search breadth first, and count on a body cell being gone once its tail has passed."""

from typing import NamedTuple

import numpy as np

from gridarena.envs.jit import Array, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes

FAR = 1 << 14

# The weights of `flood_fill`, found by a cross-entropy search over games between variants of it.
SPARE_ROOM, SPARE_HEALTH = 8, 12
TRAPPED, COLLISION, CRAMPED = 2500.0, 550.0, 10.0
HUNGRY_APPETITE, FED_APPETITE = 15.0, 0.13


class Habits(NamedTuple):
    """What a player needs to know of the game."""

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


@rule
def _is_free(s: Snakes, g: int, habits: Habits, cell: int, move: int) -> bool:
    """Whether a head may enter a cell on its `move`-th move from now."""
    holds = s.cells[g, cell]
    if holds >= 0:
        return board.clears_in(s, g, cell) + habits.tail_delay <= move
    return bool(holds != board.WALL)


@rule
def _first_step(s: Snakes, g: int, seat: int, habits: Habits, direction: int) -> int:
    """The cell that a move leads to; -1 if the move is fatal, or is not carried out."""
    if direction == board.REVERSE[s.heading[g, seat]] and not habits.can_reverse:
        return -1
    cell = int(s.head[g, seat]) + board.offset(habits.grid, direction)
    return cell if _is_free(s, g, habits, cell, 1) else -1


@rule
def _spread(s: Snakes, g: int, habits: Habits, queue: Array, count: int, arrival: Array, limit: Array) -> int:
    """Search on from the first `count` cells of the queue, through cells reached before their `limit`."""
    done = 0
    while done < count:
        cell = queue[done]
        done += 1
        move = arrival[cell] + 1
        for direction in range(4):
            near = cell + board.offset(habits.grid, direction)
            if arrival[near] == FAR and move < limit[near] and _is_free(s, g, habits, near, move):
                arrival[near], queue[count] = move, near
                count += 1
    return count


@rule
def _explore(s: Snakes, g: int, seat: int, habits: Habits, start: int, search: Search, limit: Array) -> tuple[int, int]:
    """From a first step: how many cells can be reached, and the moves to the nearest food among them."""
    search.arrival[:] = FAR
    if s.length[g, seat] <= 2 and not habits.can_reverse:
        search.arrival[s.head[g, seat]] = 0  # it is free in time, but the snake cannot turn back into it
    search.arrival[start], search.queue[0] = 1, start
    count = _spread(s, g, habits, search.queue, 1, search.arrival, limit)
    for index in range(count):
        if s.cells[g, search.queue[index]] == board.FOOD:
            return count, int(search.arrival[search.queue[index]])
    return count, FAR


@rule
def _survey_rivals(s: Snakes, g: int, seat: int, habits: Habits, search: Search, unlimited: Array) -> None:
    search.rivals[:] = FAR
    count = 0
    for other in range(len(habits.teams)):
        if other != seat and s.alive[g, other]:
            for direction in range(4):
                cell = _first_step(s, g, other, habits, direction)
                if cell >= 0 and search.rivals[cell] == FAR:
                    search.rivals[cell], search.queue[count] = 1, cell
                    count += 1
    _spread(s, g, habits, search.queue, count, search.rivals, unlimited)


@rule
def _risk(s: Snakes, g: int, seat: int, habits: Habits, cell: int) -> float:
    """The chance that another snake's next move makes `cell` fatal, were it to choose at random."""
    safe = 1.0
    for other in range(len(habits.teams)):
        if other == seat or not s.alive[g, other]:
            continue
        options = fatal = 0
        for direction in range(4):
            step = _first_step(s, g, other, habits, direction)
            if step >= 0:
                options += 1
                keeps_tail = s.cells[g, cell] == other and s.cells[g, step] == board.FOOD
                swaps = habits.can_reverse and cell == s.head[g, other] and step == s.head[g, seat]
                fatal += step == cell or keeps_tail or swaps
        safe *= 1 - fatal / max(options, 1)
    return 1 - safe


@rule
def _merit(s: Snakes, g: int, seat: int, habits: Habits, cell: int, search: Search, unlimited: Array) -> float:
    """How much `flood_fill` likes a first step, in cells of territory: those that it reaches before any rival."""
    need = s.length[g, seat] + SPARE_ROOM
    room, any_food = _explore(s, g, seat, habits, cell, search, unlimited)
    territory, own_food = _explore(s, g, seat, habits, cell, search, search.rivals)
    food = min(50, own_food if own_food < FAR else any_food + 4)  # what a rival reaches first is likely gone
    is_fed = habits.starves_at - s.hunger[g, seat] > min(food, 20) + SPARE_HEALTH
    return float(
        territory
        - TRAPPED * max(0.0, 1 - room / need)
        - COLLISION * _risk(s, g, seat, habits, cell)
        - CRAMPED * max(0.0, 1 - territory / need)
        - (FED_APPETITE if is_fed else HUNGRY_APPETITE) * food
    )


@kernel
def play(s: Snakes, habits: Habits, careful: bool, games: Array, seats: Array, noise: Array) -> Array:
    """The moves of `flood_fill` if `careful`, else those of `greedy`."""
    size = s.cells.shape[1]
    search = Search(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32))
    unlimited = np.full(size, FAR, np.int32)
    moves = np.zeros(len(games), np.int64)
    for index in range(len(games)):
        g, seat = games[index], seats[index]
        if careful:
            _survey_rivals(s, g, seat, habits, search, unlimited)
        best, draw = -np.inf, noise[index]
        moves[index] = s.heading[g, seat] % 4
        for direction in range(4):
            cell = _first_step(s, g, seat, habits, direction)
            draw = draw * 1024 % 1  # ten fresh bits for each direction, to break ties
            if cell < 0:
                continue
            if careful:
                merit = _merit(s, g, seat, habits, cell, search, unlimited)
            else:
                merit = -float(_explore(s, g, seat, habits, cell, search, unlimited)[1])
            if merit + draw * 1e-3 > best:
                best, moves[index] = merit + draw * 1e-3, direction
    return moves
