"""The rules of Battlesnake. `g` is a game's row."""

from typing import NamedTuple

from gridarena.arrays import Array
from gridarena.envs.results import Results, rank
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, Grid, Snakes
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED

NONE = board.NOWHERE
MOVE_COUNT = 5
LOW_HEALTH = 25


class Rules(NamedTuple):
    grid: Grid
    teams: int
    team_size: int
    min_food: int
    food_interval: int
    max_steps: int  # 0 for no limit
    food_reward: float
    approach_reward: float
    death_reward: float
    teammate_death_reward: float
    kill_reward: float
    win_reward: float
    low_health_reward: float


def ring(grid: Grid) -> list[tuple[int, int]]:
    """The cells one step in from the wall, clockwise from (1, 1)."""
    xs, ys = range(1, grid.width - 1), range(1, grid.height - 1)
    sides = (
        [(x, ys[0]) for x in xs]
        + [(xs[-1], y) for y in ys]
        + [(x, ys[-1]) for x in reversed(xs)]
        + [(xs[0], y) for y in reversed(ys)]
    )
    return list(dict.fromkeys(sides))


@kernel
def reset(g: int, which: Array, s: Snakes, rules: Rules, starts: Array) -> None:
    if which[g]:
        board.clear(s, g, rules.grid)
        for seat in range(len(starts)):
            board.hatch(s, g, seat, starts[seat])
        board.top_up_food(s, g, rules.min_food)


@rule
def _direction(heading: int, move: int) -> int:
    return heading if move == NONE or move == board.REVERSE[heading] else move


@kernel
def mask(g: int, which: Array, s: Snakes, grid: Grid, allowed: Array) -> None:
    for seat in range(allowed.shape[1]):
        if not which[g, seat]:
            continue
        has_way = False
        for move in range(MOVE_COUNT):
            target = s.head[g, seat] + board.offset(grid, _direction(s.heading[g, seat], move))
            allowed[g, seat, move] = s.alive[g, seat] & (not board.is_certain_death(s, g, target))
            has_way |= allowed[g, seat, move]
        allowed[g, seat, NONE] |= not has_way


@kernel
def results(g: int, scratch: Array, which: Array, s: Snakes, teams: Array, out: Results) -> None:
    """Teams rank by how long their last member lived. `scratch` has an entry a team."""
    if which[g]:
        fill(scratch, 0, len(scratch), 0)
        for seat in range(len(teams)):
            scratch[teams[seat]] = max(scratch[teams[seat]], board.lifetime(s, g, seat))
            out.score[g, seat] = s.score[g, seat]
        rank(g, scratch, teams, out)


@kernel
def step(g: int, scratch: Array, moves: Array, s: Snakes, rules: Rules, rewards: Array) -> None:
    if s.status[g] != RUNNING:
        return
    targets, claims = scratch[: moves.shape[1]], scratch[moves.shape[1] :]
    for seat in range(len(targets)):
        if s.alive[g, seat]:
            s.heading[g, seat] = _direction(s.heading[g, seat], moves[g, seat])
            targets[seat] = s.head[g, seat] + board.offset(rules.grid, s.heading[g, seat])
            rewards[g, seat] += _foraging_reward(s, g, rules, s.head[g, seat], targets[seat])
            rewards[g, seat] += rules.low_health_reward * (FULL_HEALTH - s.hunger[g, seat] < LOW_HEALTH)
    board.lift_tails(s, g, targets)
    board.judge_collisions(s, g, targets, claims)
    for seat in range(len(targets)):
        if s.alive[g, seat] and s.fate[g, seat] == board.ALIVE and s.hunger[g, seat] >= FULL_HEALTH:
            s.fate[g, seat] = board.STARVED
    _settle_deaths(s, g, rules, targets, rewards)
    board.finish_moves(s, g, targets)
    board.top_up_food(s, g, rules.min_food)
    if s.turn[g] % rules.food_interval == 0:
        board.add_food(s, g)
    _judge_game(s, g, rules, rewards)


@rule
def _foraging_reward(s: Snakes, g: int, rules: Rules, head: int, target: int) -> float:
    if s.cells[g, target] == board.FOOD:
        return rules.food_reward
    if rules.approach_reward == 0:
        return 0.0
    before_x, before_y = board.way_to_food(s, g, rules.grid, head)
    after_x, after_y = board.way_to_food(s, g, rules.grid, target)
    return rules.approach_reward * (abs(before_x) + abs(before_y) - abs(after_x) - abs(after_y))


@rule
def _settle_deaths(s: Snakes, g: int, rules: Rules, targets: Array, rewards: Array) -> None:
    """Give the rewards that follow from each death, and take away the food that the dying reached."""
    for seat in range(len(targets)):
        if not s.alive[g, seat] or s.fate[g, seat] == board.ALIVE:
            continue
        team = seat // rules.team_size
        rewards[g, seat] += rules.death_reward
        for mate in range(team * rules.team_size, (team + 1) * rules.team_size):
            if s.fate[g, mate] == board.ALIVE:
                rewards[g, mate] += rules.teammate_death_reward
        owner = s.cells[g, targets[seat]]
        if owner >= 0 and owner // rules.team_size != team:
            rewards[g, owner] += rules.kill_reward
        board.remove_food(s, g, targets[seat])


@rule
def _judge_game(s: Snakes, g: int, rules: Rules, rewards: Array) -> None:
    teams_left = 0
    for team in range(rules.teams):
        for member in range(rules.team_size):
            if s.alive[g, team * rules.team_size + member]:
                teams_left += 1
                break
    if teams_left < min(2, rules.teams):
        s.status[g] = TERMINATED
        for seat in range(s.alive.shape[1]):
            if s.alive[g, seat]:
                rewards[g, seat] += rules.win_reward
    elif 0 < rules.max_steps <= s.turn[g]:
        s.status[g] = TRUNCATED
