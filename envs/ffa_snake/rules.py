"""The rules of free-for-all Snake. `g` is a game's row."""

from typing import NamedTuple

from gridarena.arrays import Array
from gridarena.envs.results import Results, rank
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.state import RUNNING, TERMINATED

MOVE_COUNT = 4
FORFEIT = board.NOWHERE  # no view has an action for it: only the text face gives up for a player
SPAWN_CANDIDATES = 16


class Rules(NamedTuple):
    grid: Grid
    apples: int
    max_turns: int
    apple_reward: float
    death_reward: float
    rank_reward: float


@kernel
def reset(g: int, which: Array, s: Snakes, rules: Rules) -> None:
    if not which[g]:
        return
    board.clear(s, g, rules.grid)
    heads = s.head[g]
    for seat in range(len(heads)):
        heads[seat] = _spread_cell(s, g, rules.grid, heads[:seat])
        s.cells[g, heads[seat]] = seat
    for seat in range(len(heads) - 1, -1, -1):  # shuffled, since the first cells chosen are the farthest apart
        other = rng.below(s.rng, g, seat + 1)
        heads[seat], heads[other] = heads[other], heads[seat]
        board.hatch(s, g, seat, heads[seat])
    board.top_up_food(s, g, rules.apples)


@rule
def _spread_cell(s: Snakes, g: int, grid: Grid, taken: Array) -> int:
    """Of some random empty cells, the one farthest from those taken."""
    best, best_distance = -1, -1
    for _ in range(SPAWN_CANDIDATES if len(taken) else 1):
        cell = board.random_empty_cell(s, g)
        x, y = board.coordinates(grid, cell)
        distance = 1 << 30
        for other in taken:
            other_x, other_y = board.coordinates(grid, other)
            distance = min(distance, abs(x - other_x) + abs(y - other_y))
        if distance > best_distance:
            best, best_distance = cell, distance
    return best


@kernel
def mask(g: int, which: Array, s: Snakes, grid: Grid, allowed: Array) -> None:
    for seat in range(allowed.shape[1]):
        if not which[g, seat]:
            continue
        has_way = False
        for move in range(MOVE_COUNT):
            target = s.head[g, seat] + board.offset(grid, move)
            allowed[g, seat, move] = s.alive[g, seat] & (not board.is_certain_death(s, g, target))
            has_way |= allowed[g, seat, move]
        if not has_way:
            fill(allowed[g, seat], 0, MOVE_COUNT, True)


@kernel
def step(g: int, scratch: Array, moves: Array, s: Snakes, rules: Rules, rewards: Array) -> None:
    if s.status[g] != RUNNING:
        return
    targets, claims = scratch[: moves.shape[1]], scratch[moves.shape[1] :]
    _aim(s, g, rules.grid, moves, targets)
    board.lift_tails(s, g, targets)
    board.judge_collisions(s, g, targets, claims)
    survivors = 0
    for seat in range(len(targets)):
        if s.alive[g, seat] and s.fate[g, seat] != board.ALIVE:
            rewards[g, seat] += rules.death_reward
        elif s.alive[g, seat]:
            survivors += 1
            rewards[g, seat] += rules.apple_reward * (s.cells[g, targets[seat]] == board.FOOD)
    board.finish_moves(s, g, targets)
    board.top_up_food(s, g, rules.apples)
    if survivors <= 1 or s.turn[g] >= rules.max_turns:
        s.status[g] = TERMINATED
        _reward_ranks(s, g, rules, rewards)


@rule
def _aim(s: Snakes, g: int, grid: Grid, moves: Array, targets: Array) -> None:
    """Set each head's target, and the fate of those who give up or swap cells."""
    for seat in range(len(targets)):
        if s.alive[g, seat] and moves[g, seat] == FORFEIT:
            s.fate[g, seat], targets[seat] = board.FORFEITED, 0  # a corner of the wall, which nobody else can reach
        elif s.alive[g, seat]:
            s.heading[g, seat] = moves[g, seat]
            targets[seat] = s.head[g, seat] + board.offset(grid, moves[g, seat])
    for seat in range(len(targets)):
        other = s.cells[g, targets[seat]] if s.alive[g, seat] else board.EMPTY
        if other >= 0 and targets[seat] == s.head[g, other] and targets[other] == s.head[g, seat]:
            s.fate[g, seat] = board.HIT_HEAD


@rule
def merit(s: Snakes, g: int, seat: int) -> int:
    """Higher ranks higher: survivors by score, then the dead by how late they died."""
    return int(board.lifetime(s, g, seat) + s.score[g, seat] * s.alive[g, seat])


@kernel
def results(g: int, scratch: Array, which: Array, s: Snakes, teams: Array, out: Results) -> None:
    """`scratch` has an entry a seat."""
    if which[g]:
        for seat in range(len(teams)):
            scratch[seat], out.score[g, seat] = merit(s, g, seat), s.score[g, seat]
        rank(g, scratch, teams, out)


@rule
def _groups_below(s: Snakes, g: int, level: int) -> int:
    """How many groups of tied players have less merit than `level`."""
    groups = 0
    for seat in range(s.alive.shape[1]):
        is_first_of_group = merit(s, g, seat) < level
        for earlier in range(seat):
            is_first_of_group &= merit(s, g, earlier) != merit(s, g, seat)
        groups += is_first_of_group
    return groups


@rule
def _reward_ranks(s: Snakes, g: int, rules: Rules, rewards: Array) -> None:
    groups = _groups_below(s, g, 1 << 62)
    if groups > 1:
        for seat in range(s.alive.shape[1]):
            rewards[g, seat] += rules.rank_reward * (2 * _groups_below(s, g, merit(s, g, seat)) / (groups - 1) - 1)
