"""A turn of official Battlesnake, in the order of the official stages."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official import maps, state
from gridarena.envs.official.grid import OFF, Grid
from gridarena.envs.official.state import ALIVE, Board, head, segment, tail
from gridarena.envs.results import Results, rank
from gridarena.envs.sim.kernels import fill, kernel, on_cpu, rule
from gridarena.envs.snakes.board import FULL_HEALTH
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED


class Rules(NamedTuple):
    grid: Grid
    hazard_damage: int
    constricts: bool
    fewest_snakes: int  # with fewer, the game is over


class Scoring(NamedTuple):
    max_steps: int  # 0 for no limit
    food_reward: float
    death_reward: float
    win_reward: float


@kernel
def step(
    g: int, scratch: Array, moves: Array, s: Board, rules: Rules, map_: maps.Map, scoring: Scoring, rewards: Array
) -> None:
    """`scratch` is a bitboard."""
    if s.status[g] != RUNNING:
        return
    for seat in range(moves.shape[1]):
        if s.alive[g, seat]:
            target = ahead(s, g, seat, rules.grid, moves[g, seat])
            rewards[g, seat] += scoring.food_reward * (target != OFF and bits.has(s.food[g], target))
    play_turn(s, g, rules, moves[g])
    maps.follow_turn(s, g, rules.grid, map_, scratch)
    for seat in range(moves.shape[1]):
        if s.moved_on[g, seat] == s.turn[g] and not s.alive[g, seat]:
            rewards[g, seat] += scoring.death_reward
        rewards[g, seat] += scoring.win_reward * (s.alive[g, seat] and s.status[g] == TERMINATED)
    if s.status[g] == RUNNING and 0 < scoring.max_steps <= s.turn[g]:
        s.status[g] = TRUNCATED


@rule
def play_turn(s: Board, g: int, rules: Rules, moves: Array) -> None:
    """All of a turn that is not left to chance."""
    s.turn[g] += 1
    for seat in range(len(moves)):
        if s.alive[g, seat]:
            _move(s, g, seat, rules, moves[seat])
    if _take_out_the_dead(s, g):  # these block nobody in this turn
        _mark_bodies(s, g, 1)
    for seat in range(len(moves)):
        if s.alive[g, seat]:
            _collide(s, g, seat)
    living = 0
    for seat in range(len(moves)):
        if s.alive[g, seat]:
            bits.add(s.bodies[g], head(s, g, seat))
            bits.remove(s.food[g], head(s, g, seat))
            living += s.fate[g, seat] == ALIVE
    if _take_out_the_dead(s, g):
        _mark_bodies(s, g, 0)
    if rules.constricts:
        _constrict(s, g)
    if living < rules.fewest_snakes:
        s.status[g] = TERMINATED


@rule
def ahead(s: Board, g: int, seat: int, grid: Grid, direction: int) -> int:
    return int(np.int64(grid.cells[np.uint64(head(s, g, seat)), np.uint64(direction)]))


@rule
def health_at(s: Board, g: int, seat: int, rules: Rules, cell: int) -> int:
    """What a snake has after it has moved there."""
    health = np.int64(s.health[g, seat]) - 1
    if cell == OFF:
        return int(health)
    if bits.has(s.food[g], cell):
        return FULL_HEALTH
    return min(FULL_HEALTH, max(0, int(health - rules.hazard_damage * np.int64(s.hazards[g, np.uint64(cell)]))))


@rule
def _move(s: Board, g: int, seat: int, rules: Rules, direction: int) -> None:
    """Moving, hunger, hazards and feeding, none of which depends on another snake."""
    cell = ahead(s, g, seat, rules.grid, direction)
    if s.span[g, seat] == s.length[g, seat]:
        bits.remove(s.bodies[g], tail(s, g, seat))
    else:
        s.span[g, seat] += 1
    s.trail[g, seat, state.place_in_trail(s, s.turn[g])] = cell
    s.moved_on[g, seat], s.heading[g, seat] = s.turn[g], direction
    s.health[g, seat] = health_at(s, g, seat, rules, cell)
    if s.health[g, seat] == 0:
        s.fate[g, seat] = state.HIT_HAZARD if cell != OFF and s.hazards[g, cell] else state.STARVED
    elif cell == OFF:
        s.fate[g, seat] = state.HIT_WALL
    elif bits.has(s.food[g], cell):
        s.length[g, seat] += 1


@rule
def _collide(s: Board, g: int, seat: int) -> None:
    cell, seats = head(s, g, seat), s.alive.shape[1]
    if bits.has(s.bodies[g], cell):  # which holds no new head yet
        for other in range(seats):
            for index in range(1, s.span[g, other] * s.alive[g, other]):
                if segment(s, g, other, index) == cell:
                    s.fate[g, seat], s.killer[g, seat] = state.HIT_SELF if other == seat else state.HIT_BODY, other
        return
    longest = s.length[g, seat] - 1
    for other in range(seats):
        if other != seat and s.alive[g, other] and head(s, g, other) == cell and s.length[g, other] > longest:
            s.fate[g, seat], s.killer[g, seat], longest = state.HIT_HEAD, other, s.length[g, other]


@rule
def _take_out_the_dead(s: Board, g: int) -> bool:
    """Returns whether there were any."""
    has_any = False
    for seat in range(s.alive.shape[1]):
        if s.alive[g, seat] and s.fate[g, seat] != ALIVE:
            s.alive[g, seat], has_any = False, True
    return has_any


@rule
def _mark_bodies(s: Board, g: int, first: int) -> None:
    fill(s.bodies[g], 0, s.bodies.shape[1], 0)
    for seat in range(s.alive.shape[1]):
        for index in range(first, s.span[g, seat] * s.alive[g, seat]):
            bits.add(s.bodies[g], segment(s, g, seat, index))


@rule
def _constrict(s: Board, g: int) -> None:
    fill(s.food[g], 0, s.food.shape[1], 0)
    for seat in range(s.alive.shape[1]):
        if s.moved_on[g, seat] == s.turn[g]:
            s.health[g, seat] = FULL_HEALTH
            s.length[g, seat] += s.span[g, seat] == s.length[g, seat]


@rule
def safe_step(s: Board, g: int, seat: int, rules: Rules, direction: int) -> int:
    """The cell that a move leads to; OFF if it ends the snake's health, or hits the edge or a body that stays."""
    cell = ahead(s, g, seat, rules.grid, direction)
    if cell == OFF or health_at(s, g, seat, rules, cell) == 0:
        return OFF
    is_free = not bits.has(s.bodies[g], cell)
    for other in range(0 if is_free else s.alive.shape[1]):
        is_free |= s.alive[g, other] and s.span[g, other] == s.length[g, other] and tail(s, g, other) == cell
    return cell if is_free else OFF


@on_cpu
def safe_directions(s: Board, g: int, seat: int, rules: Rules) -> list[int]:
    return [direction for direction in range(4) if safe_step(s, g, seat, rules, direction) != OFF]


@kernel
def mask(g: int, which: Array, s: Board, rules: Rules, allowed: Array) -> None:
    for seat in range(allowed.shape[1]):
        if which[g, seat]:
            has_way = False
            for direction in range(4):
                allowed[g, seat, direction] = s.alive[g, seat] and safe_step(s, g, seat, rules, direction) != OFF
                has_way |= allowed[g, seat, direction]
            allowed[g, seat, s.heading[g, seat]] |= not has_way


@kernel
def results(g: int, scratch: Array, which: Array, s: Board, seats: Array, out: Results) -> None:
    """Snakes rank by how long they lived, and their length is their score. `scratch` has an entry a seat."""
    if which[g]:
        for seat in seats:
            scratch[seat], out.score[g, seat] = s.moved_on[g, seat] + s.alive[g, seat], s.length[g, seat]
        rank(g, scratch, seats, out)
