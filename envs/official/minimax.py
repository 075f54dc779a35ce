"""The player `minimax`: alpha-beta search with iterative deepening, which judges a position by area control.

It is paranoid, as is usual: the snake moves first, and its rivals answer together, knowing that move. No new food or
hazard is expected. The recursion is a stack of arrays, so that it can stop and go on at any node.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import areas
from gridarena.envs.official import grid as bits
from gridarena.envs.official.grid import OFF, X, Y
from gridarena.envs.official.rules import Rules, play_turn, safe_step
from gridarena.envs.official.state import SPARE_TRAIL, Board, head
from gridarena.envs.sim.kernels import on_cpu, rule
from gridarena.envs.sim.search_actor import Budget, SearchActor
from gridarena.envs.state import RUNNING

WIN, DRAW = 1e6, -150.0
MOST_TURNS, MOST_ANSWERING, TABLE_SIZE = SPARE_TRAIL - 2, 3, 2**14
LEAST_SLICE, MOST_SLICE = 200, 4000  # nodes between two looks at the clock

# The weights of a position, in cells of territory. All but the last two were tuned by SPSA, in duels between variants.
LENGTH, LONGER = 200.0, 15.0
FOOD, FOOD_NEARNESS, EDGE = 1.5, 55.0, 0.2
TRAPPED, STARVING = 320.0, 150.0
HAZARD, RIVAL = 0.7, 300.0

# One side's choice on one turn: even frames are the snake's, and odd ones its rivals'. A choice has two bits a seat.
_FRAME = np.dtype(
    [
        *((name, np.float64) for name in ("alpha", "beta", "best")),  # for the side that chooses
        *((name, np.int64) for name in ("depth", "count", "tried", "best_choice", "killer")),
        ("key", np.uint64),
        ("choices", np.int64, 4**MOST_ANSWERING),
    ]
)
_ENTRY = np.dtype([("key", np.uint64), ("choice", np.int64)])
TOP, DEPTH, MOVE, IS_DONE = range(4)  # of `_Search.progress`


class _Search(NamedTuple):
    boards: Board  # a row for each turn ahead
    frames: Array
    table: Array  # the best choice that was found after a line of play, to be tried first at the next depth
    progress: Array
    moves: Array  # (seats,)
    hazards: Array  # a bitboard
    scratch: Array


class Minimax(SearchActor):
    usual_budget = Budget(nodes=5000)

    def __init__(self, state: Board, rules: Rules, budget: Budget | None) -> None:
        super().__init__(budget)
        seats, self._state, self._rules = state.alive.shape[1], state, rules
        boards = Board.blank(MOST_TURNS + 1, seats, rules.grid)
        shared = {  # the line of play that is being searched is the only one that needs them
            name: np.lib.stride_tricks.as_strided(array, strides=(0, *array.strides[1:]))
            for name, array in (("trail", boards.trail), ("hazards", boards.hazards))
        }
        stacks = np.zeros(2 * MOST_TURNS, _FRAME), np.zeros(TABLE_SIZE, _ENTRY), np.zeros(4, np.int64)
        scratch = np.zeros(seats, np.int64), np.zeros_like(rules.grid.inside), areas.area_scratch(rules.grid)
        self._search = _Search(boards._replace(**shared), *stacks, *scratch)

    def search(self, game: int, seats: Array, moves: Array, budget: Budget) -> Iterator[None]:
        search = self._search
        for seat in np.flatnonzero(seats).tolist():
            left, spent = budget.start(), 0
            for ours, theirs in zip(search.boards, self._state, strict=True):
                ours[0] = theirs[game]
            search.progress[:], search.table["key"], search.frames["killer"] = (-1, 0, 0, False), 0, -1
            while not search.progress[IS_DONE] and (room := left(spent)) > 0:
                nodes = min(room, MOST_SLICE, max(LEAST_SLICE, spent))
                _go_on(search, seat, self._rules, nodes)
                spent, moves[seat] = spent + nodes, search.progress[MOVE]
                yield


@on_cpu
def _go_on(search: _Search, seat: int, rules: Rules, nodes: int) -> None:
    s, frames, progress = search.boards, search.frames, search.progress
    top = progress[TOP]
    while nodes > 0 and not progress[IS_DONE]:
        if top < 0:
            _deepen(search, seat, rules)
            top = 0
            continue
        frame, turn = frames[top], top // 2
        if frame["tried"] == frame["count"] or frame["alpha"] >= frame["beta"]:
            entry = search.table[frame["key"] % np.uint64(TABLE_SIZE)]
            entry["key"], entry["choice"], frame["killer"] = frame["key"], frame["best_choice"], frame["best_choice"]
            top -= 1
            if top >= 0:
                _take(search, top, seat, -frame["best"])
            else:
                progress[IS_DONE] = abs(frame["best"]) > WIN / 2 or progress[DEPTH] >= 2 * MOST_TURNS
            continue
        depth = frame["depth"] - (frame["count"] > 1)  # a forced move costs no depth
        if top % 2:
            _play(
                s,
                turn,
                rules,
                frames[top - 1]["choices"][frames[top - 1]["tried"]] | frame["choices"][frame["tried"]],
                search.moves,
            )
            nodes -= 1
            if depth <= 0 or turn + 1 == MOST_TURNS or s.status[turn + 1] != RUNNING or not s.alive[turn + 1, seat]:
                _take(search, top, seat, -_judge(search, turn + 1, seat, rules))
                continue
        key = (frame["key"] ^ np.uint64(frame["choices"][frame["tried"]] + 1)) * np.uint64(0x9E3779B97F4A7C15)
        top += 1
        _open(search, top, seat, rules, depth, -frame["beta"], -frame["alpha"], key ^ (key >> np.uint64(32)))
    progress[TOP] = top


@rule
def _deepen(search: _Search, seat: int, rules: Rules) -> None:
    root = search.frames[0]
    if search.progress[DEPTH] == 0:
        for cell in range(len(rules.grid.cells)):
            if search.boards.hazards[0, cell] and rules.hazard_damage > 0:
                bits.add(search.hazards, cell)
            else:
                bits.remove(search.hazards, cell)
    search.progress[DEPTH] += 2
    _open(search, 0, seat, rules, search.progress[DEPTH], -np.inf, np.inf, np.uint64(1))
    search.progress[MOVE], search.progress[IS_DONE] = root["choices"][0] >> 2 * seat, root["count"] == 1


@rule
def _open(
    search: _Search, top: int, seat: int, rules: Rules, depth: int, alpha: float, beta: float, key: np.uint64
) -> None:
    """Begin a frame, with the choice first that has done best here, or else at this level."""
    s, turn, frame, entry = search.boards, top // 2, search.frames[top], search.table[key % np.uint64(TABLE_SIZE)]
    frame["alpha"], frame["beta"], frame["best"], frame["depth"] = alpha, beta, -np.inf, depth
    frame["tried"], frame["key"], choices = 0, key, frame["choices"]
    choices[0], count = 0, 1
    for other in range(s.alive.shape[1]):
        if s.alive[turn, other] and (other != seat) == (top % 2 == 1):
            count = _add_moves(
                s, turn, other, rules, other == seat or _answers(s, turn, seat, other, rules, depth), choices, count
            )
    frame["count"], first = count, entry["choice"] if entry["key"] == key else frame["killer"]
    for index in range(count):
        if choices[index] == first:
            choices[0], choices[index] = first, choices[0]


@rule
def _answers(s: Board, turn: int, seat: int, rival: int, rules: Rules, depth: int) -> bool:
    """The nearest rival's moves are all tried, and those of a few others that are within reach."""
    gap, nearer = bits.distance(rules.grid, head(s, turn, seat), head(s, turn, rival)), 0
    for other in range(s.alive.shape[1]):
        if other != seat and s.alive[turn, other]:
            theirs = bits.distance(rules.grid, head(s, turn, seat), head(s, turn, other))
            nearer += theirs < gap or (theirs == gap and other < rival)
    return nearer == 0 or (nearer < MOST_ANSWERING and gap <= depth + 3)


@rule
def _add_moves(s: Board, turn: int, seat: int, rules: Rules, tries_all: bool, choices: Array, count: int) -> int:
    """Combine a snake's safe moves with the first `count` choices. Returns how many there are then."""
    found = 0
    for direction in range(4):
        if (tries_all or not found) and safe_step(s, turn, seat, rules, direction) != OFF:
            for index in range(count):
                choices[found * count + index] = choices[index] & ~(3 << 2 * seat) | direction << 2 * seat
            found += 1
    if not found:
        for index in range(count):
            choices[index] |= s.heading[turn, seat] << 2 * seat
    return count * max(1, found)


@rule
def _take(search: _Search, top: int, seat: int, value: float) -> None:
    """The value of the choice that a frame has just tried."""
    frame = search.frames[top]
    if value > frame["best"]:
        frame["best"], frame["best_choice"] = value, frame["choices"][frame["tried"]]
        frame["alpha"] = max(frame["alpha"], value)
        if top == 0:
            search.progress[MOVE] = frame["best_choice"] >> 2 * seat
    frame["tried"] += 1


@rule
def _play(s: Board, turn: int, rules: Rules, choice: int, moves: Array) -> None:
    after = turn + 1
    s.status[after], s.turn[after] = RUNNING, s.turn[turn]
    for word in range(s.food.shape[1]):
        s.food[after, word], s.bodies[after, word] = s.food[turn, word], s.bodies[turn, word]
    for seat in range(len(moves)):
        s.alive[after, seat], s.fate[after, seat] = s.alive[turn, seat], s.fate[turn, seat]
        s.length[after, seat], s.span[after, seat] = s.length[turn, seat], s.span[turn, seat]
        s.health[after, seat], s.moved_on[after, seat] = s.health[turn, seat], s.moved_on[turn, seat]
        moves[seat] = choice >> 2 * seat & 3
    play_turn(s, after, rules, moves)


@rule
def _judge(search: _Search, turn: int, seat: int, rules: Rules) -> float:
    s, rivals, strongest = search.boards, 0, seat
    for other in range(s.alive.shape[1]):
        if other != seat and s.alive[turn, other]:
            strongest = other if not rivals or s.length[turn, other] > s.length[turn, strongest] else strongest
            rivals += 1
    if not s.alive[turn, seat]:
        return turn - WIN if rivals or rules.fewest_snakes == 1 else DRAW
    if s.status[turn] != RUNNING:
        return WIN - turn
    own, theirs = areas.divide(s, turn, seat, rules, OFF, areas.FAR, search.scratch)
    merit = _merit(search, turn, seat, own, areas.OWN, rules)
    if not rivals:
        return merit
    lead = s.length[turn, seat] - s.length[turn, strongest]
    merit += LENGTH * 8 * lead / (abs(lead) + 8) + LONGER * np.sign(lead) - RIVAL * rivals
    return float(merit - _merit(search, turn, strongest, theirs, areas.RIVALS, rules) / rivals + RIVAL)


@rule
def _merit(search: _Search, turn: int, seat: int, share: areas.Share, side: int, rules: Rules) -> float:
    s, grid = search.boards, rules.grid
    here, health = grid.cells[head(s, turn, seat)], s.health[turn, seat]
    to_edge = 0 if grid.wraps else min(here[X], grid.width - 1 - here[X]) + min(here[Y], grid.height - 1 - here[Y])
    need = 0 if rules.constricts else min(share.food_distance, 24) + 2
    return float(
        share.cells
        - HAZARD * areas.common(search.scratch[side], search.hazards)
        + FOOD * share.food
        + FOOD_NEARNESS * 4 / (3 + share.food_distance)
        + EDGE * to_edge
        - TRAPPED * max(0.0, 1 - share.cells / s.length[turn, seat])
        - STARVING * max(0.0, 1 - health / (need + 1))
    )
