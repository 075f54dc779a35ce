"""What each side may choose on a turn of the search. A choice has a direction, two bits, for each of its seats."""

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official.grid import OFF
from gridarena.envs.official.rules import Rules, play_turn, safe_step
from gridarena.envs.official.state import Board, head
from gridarena.envs.sim.kernels import rule, unsigned
from gridarena.envs.state import RUNNING

MOST_CHOICES = 4
_NONE = 2**20


@rule
def list_choices(s: Board, g: int, seat: int, are_replies: bool, rules: Rules, choices: Array) -> int:
    """The seat's safe moves, or its rivals' joint replies. Returns how many there are.

    Every rival comes nearest in the first reply, and makes its next move in each of the next. So a few replies hold
    each rival's every move, though not in every combination.
    """
    target, most = head(s, g, seat), 1
    for index in range(MOST_CHOICES):
        choices[index] = 0
    for other in range(s.alive.shape[1]):
        if s.alive[g, other] and (other != seat) == are_replies:
            moves = _by_nearness(s, g, other, rules, target)
            first = moves[0] & 3 if moves[0] < _NONE else s.heading[g, other]
            for index in range(MOST_CHOICES):
                is_there = moves[index] < _NONE
                choices[index] |= (moves[index] & 3 if is_there else first) << 2 * other
                most = max(most, (index + 1) * is_there)
    return most


@rule
def _by_nearness(s: Board, g: int, seat: int, rules: Rules, target: int) -> tuple[int, int, int, int]:
    """A sorting network, which has no branch to guess wrongly."""
    a, b = _ordered(_ranked(s, g, seat, rules, target, 0), _ranked(s, g, seat, rules, target, 1))
    c, d = _ordered(_ranked(s, g, seat, rules, target, 2), _ranked(s, g, seat, rules, target, 3))
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    b, c = _ordered(b, c)
    return a, b, c, d


@rule
def _ordered(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)


@rule
def _ranked(s: Board, g: int, seat: int, rules: Rules, target: int, direction: int) -> int:
    cell = safe_step(s, g, seat, rules, direction)
    return _NONE if cell == OFF else bits.distance(rules.grid, cell, target) << 2 | direction


@rule
def direction_in(choice: int, seat: int) -> int:
    return choice >> 2 * seat & 3


@rule
def copy_row(source: Board, row: int, s: Board, g: int) -> None:
    """All that a turn changes but the trail, which the rows of a search share."""
    s.status[g], s.turn[g] = RUNNING, source.turn[row]
    for word in range(unsigned(s.food.shape[1])):
        s.food[g, word], s.bodies[g, word] = source.food[row, word], source.bodies[row, word]
    for seat in range(unsigned(s.alive.shape[1])):
        s.alive[g, seat], s.fate[g, seat] = source.alive[row, seat], source.fate[row, seat]
        s.length[g, seat], s.span[g, seat] = source.length[row, seat], source.span[row, seat]
        s.health[g, seat], s.moved_on[g, seat] = source.health[row, seat], source.moved_on[row, seat]
        s.heading[g, seat] = source.heading[row, seat]


@rule
def play_choice(s: Board, g: int, rules: Rules, choice: int, moves: Array) -> None:
    """Into the next row. No new food or hazard is expected."""
    after = unsigned(g + 1)
    copy_row(s, unsigned(g), s, after)
    for seat in range(len(moves)):
        moves[seat] = direction_in(choice, seat)
    play_turn(s, after, rules, moves)
