"""The state of snake games, and the moves that change it.

The board lies inside a wall one cell thick and is stored flat, so a cell's neighbours are at fixed offsets
and need no bounds check. A snake is a chain through its cells, so memory grows with cells plus snakes.
In every function `g` is the game's row.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import rule

UP, DOWN, LEFT, RIGHT, NOWHERE = range(5)
DIRECTION_NAMES = ("up", "down", "left", "right")
DX = np.array([0, 0, -1, 1, 0])
DY = np.array([-1, 1, 0, 0, 0])
REVERSE = np.array([DOWN, UP, RIGHT, LEFT, NOWHERE])
# TURNED[heading, direction]: where `direction` points on the board for one who sees `heading` as up.
TURNED = np.array(
    [
        [UP, DOWN, LEFT, RIGHT, NOWHERE],
        [DOWN, UP, RIGHT, LEFT, NOWHERE],
        [LEFT, RIGHT, DOWN, UP, NOWHERE],
        [RIGHT, LEFT, UP, DOWN, NOWHERE],
        [UP, DOWN, LEFT, RIGHT, NOWHERE],
    ]
)
RELATIVE_MOVES = np.array([UP, LEFT, RIGHT])  # forward, left and right, before TURNED

FULL_HEALTH = 100
EMPTY, FOOD, WALL = -1, -2, -3  # what a cell holds, if not a seat's number

FATES = ("alive", "wall", "self", "body", "head", "hunger", "forfeit", "absent")
ALIVE, HIT_WALL, HIT_SELF, HIT_BODY, HIT_HEAD, STARVED, FORFEITED, ABSENT = range(len(FATES))


class Grid(NamedTuple):
    width: int
    height: int

    @property
    def size(self) -> int:
        """The number of cells, the wall included."""
        return (self.width + 2) * (self.height + 2)

    def cell(self, x: int, y: int) -> int:
        return (y + 1) * (self.width + 2) + x + 1

    def xy(self, cell: int) -> tuple[int, int]:
        y, x = divmod(int(cell), self.width + 2)
        return x - 1, y - 1


class Snakes(NamedTuple):
    # (games,)
    rng: Array
    status: Array
    turn: Array
    food_count: Array
    # (games, seats)
    alive: Array
    head: Array  # a cell; for the dead, where their head last was
    tail: Array
    length: Array
    heading: Array  # NOWHERE until the snake has moved
    hunger: Array  # moves since it last ate
    score: Array  # food eaten
    fate: Array  # an index into FATES
    died_on: Array  # the turn of its death
    # (games, cells)
    cells: Array  # a seat, EMPTY, FOOD or WALL
    toward_head: Array  # for a body cell, the next cell of its snake
    entered_on: Array  # for a body cell, the turn on which the head came there
    food: Array  # the first `food_count` entries are the cells that hold food

    @classmethod
    def blank(cls, games: int, seats: int, grid: Grid) -> Self:
        def each(dtype: type, *shape: int) -> Array:
            return np.zeros((games, *shape), dtype)

        return cls(
            rng=each(np.uint64),
            status=each(np.int8),
            turn=each(np.int32),
            food_count=each(np.int32),
            alive=each(np.bool_, seats),
            head=each(np.int16, seats) + grid.cell(0, 0),
            tail=each(np.int16, seats),
            length=each(np.int32, seats),
            heading=each(np.int8, seats),
            hunger=each(np.int32, seats),
            score=each(np.int32, seats),
            fate=each(np.int8, seats),
            died_on=each(np.int32, seats),
            cells=each(np.int16, grid.size) + WALL,
            toward_head=each(np.int16, grid.size),
            entered_on=each(np.int32, grid.size),
            food=each(np.int16, grid.size),
        )


# Geometry


@rule
def cell_at(grid: Grid, x: int, y: int) -> int:
    return (y + 1) * (grid.width + 2) + x + 1


@rule
def coordinates(grid: Grid, cell: int) -> tuple[int, int]:
    row = cell * (int(2.0**32 / (grid.width + 2)) + 1) >> 32  # a division that the compiler can lift out of loops
    return cell - row * (grid.width + 2) - 1, row - 1


@rule
def offset(grid: Grid, direction: int) -> int:
    return int(DY[np.uint64(direction)] * (grid.width + 2) + DX[np.uint64(direction)])


# Reading


@rule
def clears_in(s: Snakes, g: int, cell: int) -> int:
    """After how many moves a body cell is free, if its snake does not eat: 1 for a tail."""
    return int(s.length[g, np.uint64(max(0, s.cells[g, cell]))] - (s.turn[g] - s.entered_on[g, cell]))


@rule
def is_tail(s: Snakes, g: int, cell: int) -> bool:
    holds = s.cells[g, np.uint64(cell)]  # an unsigned index needs no check for being negative
    return bool((holds >= 0) & (cell == s.tail[g, np.uint64(max(0, holds))]))


@rule
def is_certain_death(s: Snakes, g: int, cell: int) -> bool:
    """Whether a cell is the wall, or a body cell that is not a tail."""
    holds = s.cells[g, np.uint64(cell)]
    return bool((holds != EMPTY) & (holds != FOOD) & (not is_tail(s, g, cell)))


@rule
def way_to_food(s: Snakes, g: int, grid: Grid, cell: int) -> tuple[int, int]:
    """The offset to the nearest food by Manhattan distance; (0, 0) if there is none."""
    x, y = coordinates(grid, cell)
    best = 1 << 48 | cell  # the distance, the place in the list and the cell in one number: `min` needs no branch
    for index in range(s.food_count[g]):
        food_x, food_y = coordinates(grid, s.food[g, index])
        best = min(best, (abs(food_x - x) + abs(food_y - y)) << 32 | index << 16 | s.food[g, index])
    food_x, food_y = coordinates(grid, best & 0xFFFF)
    return food_x - x, food_y - y


@rule
def random_empty_cell(s: Snakes, g: int) -> int:
    """Uniform over the empty cells; -1 if there is none."""
    size = s.cells.shape[1]
    for _ in range(12):
        cell = rng.below(s.rng, g, size)
        if s.cells[g, cell] == EMPTY:
            return cell
    chosen, seen = -1, 0  # the board is crowded: sample from one pass over it
    for cell in range(size):
        if s.cells[g, cell] == EMPTY:
            seen += 1
            if rng.below(s.rng, g, seen) == 0:
                chosen = cell
    return chosen


@rule
def lifetime(s: Snakes, g: int, seat: int) -> int:
    """The turn of a snake's death, and for the living a number beyond every turn."""
    return 1 << 31 if s.alive[g, seat] else int(s.died_on[g, seat])


# Changing


@rule
def clear(s: Snakes, g: int, grid: Grid) -> None:
    s.turn[g] = s.food_count[g] = 0
    for y in range(grid.height):
        for x in range(grid.width):
            s.cells[g, cell_at(grid, x, y)] = EMPTY


@rule
def hatch(s: Snakes, g: int, seat: int, cell: int) -> None:
    """A new snake, one cell long."""
    s.alive[g, seat], s.fate[g, seat], s.heading[g, seat] = True, ALIVE, NOWHERE
    s.length[g, seat] = s.hunger[g, seat] = s.score[g, seat] = s.died_on[g, seat] = 0
    push_head(s, g, seat, cell)


@rule
def push_head(s: Snakes, g: int, seat: int, cell: int) -> None:
    if s.length[g, seat] == 0:
        s.tail[g, seat] = cell
    else:
        s.toward_head[g, s.head[g, seat]] = cell
    s.cells[g, cell], s.entered_on[g, cell] = seat, s.turn[g]
    s.head[g, seat] = cell
    s.length[g, seat] += 1


@rule
def pop_tail(s: Snakes, g: int, seat: int) -> None:
    tail = s.tail[g, seat]
    s.cells[g, tail] = EMPTY
    s.tail[g, seat] = s.toward_head[g, tail]
    s.length[g, seat] -= 1


@rule
def bury(s: Snakes, g: int, seat: int) -> None:
    """Take a snake off the board. Its `fate` has been set."""
    while s.length[g, seat] > 0:
        pop_tail(s, g, seat)
    s.alive[g, seat], s.died_on[g, seat] = False, s.turn[g]


@rule
def add_food(s: Snakes, g: int) -> bool:
    """One more food on an empty cell, if there is one."""
    cell = random_empty_cell(s, g)
    if cell >= 0:
        s.cells[g, cell] = FOOD
        s.food[g, s.food_count[g]] = cell
        s.food_count[g] += 1
    return cell >= 0


@rule
def top_up_food(s: Snakes, g: int, count: int) -> None:
    while s.food_count[g] < count and add_food(s, g):
        pass


@rule
def remove_food(s: Snakes, g: int, cell: int) -> None:
    if s.cells[g, cell] == FOOD:
        index = 0
        while s.food[g, index] != cell:
            index += 1
        s.food_count[g] -= 1
        s.food[g, index] = s.food[g, s.food_count[g]]
        s.cells[g, cell] = EMPTY


# A turn in which all move at once. `targets[seat]` is the cell that a living snake's head moves to.


def turn_scratch(s: Snakes) -> Array:
    """Room for `targets`, (seats,), followed by `claims`, (cells,)."""
    return np.empty(s.alive.shape[1] + s.cells.shape[1], np.int32)


@rule
def lift_tails(s: Snakes, g: int, targets: Array) -> None:
    """Begin the turn: those who reach food keep their tail and lose their hunger."""
    s.turn[g] += 1
    for seat in range(len(targets)):
        if s.alive[g, seat]:
            if s.cells[g, targets[seat]] == FOOD:
                s.hunger[g, seat] = 0
            else:
                s.hunger[g, seat] += 1
                pop_tail(s, g, seat)


@rule
def judge_collisions(s: Snakes, g: int, targets: Array, claims: Array) -> None:
    """Set the fate of each snake that hits something. `claims` is scratch."""
    for seat in range(len(targets)):
        if s.alive[g, seat]:
            claims[targets[seat]] = 0
    for seat in range(len(targets)):
        if s.alive[g, seat]:
            claims[targets[seat]] += 1
    for seat in range(len(targets)):
        if s.alive[g, seat] and s.fate[g, seat] == ALIVE:
            holds = s.cells[g, targets[seat]]
            if holds == WALL:
                s.fate[g, seat] = HIT_WALL
            elif holds >= 0:
                s.fate[g, seat] = HIT_SELF if holds == seat else HIT_BODY
            elif claims[targets[seat]] > 1:
                s.fate[g, seat] = HIT_HEAD


@rule
def finish_moves(s: Snakes, g: int, targets: Array) -> None:
    """End the turn: the dead leave the board, and the others' heads land."""
    for seat in range(len(targets)):
        if not s.alive[g, seat]:
            continue
        if s.fate[g, seat] != ALIVE:
            bury(s, g, seat)
            continue
        if s.cells[g, targets[seat]] == FOOD:
            remove_food(s, g, targets[seat])
            s.score[g, seat] += 1
        push_head(s, g, seat, targets[seat])
