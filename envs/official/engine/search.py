"""Alpha-beta search with iterative deepening and null-window probes.

It is paranoid, as is usual: the snake moves first, and its rivals answer together, knowing that move. The recursion is
a stack of frames, so that it can stop and go on at any node.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official.engine.choices import MOST_CHOICES, copy_row, direction_in, list_choices, play_choice
from gridarena.envs.official.engine.evaluation import Desk, evaluate
from gridarena.envs.official.engine.network import Network
from gridarena.envs.official.engine.survey import note_hazards
from gridarena.envs.official.engine.table import (
    AT_LEAST,
    AT_MOST,
    MOST_VALUE,
    UNKNOWN,
    Table,
    key_of,
    mixed,
    recall,
    remember,
)
from gridarena.envs.official.grid import ZERO
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import HIT_HEAD, SPARE_TRAIL, Board, head, place_in_trail
from gridarena.envs.sim.kernels import fill, on_cpu, rule, unsigned
from gridarena.envs.state import RUNNING

# Values are whole numbers. A result is worth less with each turn of the game, and so is the same in every search.
LOGIT, WIN, LAST_TURN = 4096, MOST_VALUE // 2, 2**20
DECIDED = WIN // 2
# A network gives the chance to win, of which a draw leaves none. So it accepts one only where it has little hope.
DRAW_BY_HAND, DRAW = -LOGIT // 2, -2 * LOGIT
# A rival does not really know our move. So a meeting of heads that it has to guess is a bad risk, and no sure loss.
GAMBLE = 3 * LOGIT
MOST_TURNS = SPARE_TRAIL - 2
TURN = 2  # in depth: each side's choice takes 1, unless it has no other
LEAST_REDUCED_DEPTH = 3 * TURN

# One side's choice on one turn, with values as that side has them. Even frames are the snake's, odd ones its rivals'.
_FRAME = np.dtype(
    [
        *((name, np.int64) for name in ("alpha", "beta", "best", "bounds", "depth", "count", "tried", "best_choice")),
        ("is_probing", np.int64),
        ("mover", np.int64),  # the snake whose history orders the choices,
        ("situation", np.uint64),  # and its row there
        ("key", np.uint64),
        ("choices", np.int64, MOST_CHOICES),
    ]
)
_PROGRESS = np.dtype(
    [*((name, np.int64) for name in ("top", "depth", "move", "value", "nodes", "is_done")), ("salt", np.uint64)]
)


class Search(NamedTuple):
    boards: Board  # a row for each turn ahead
    frames: Array
    progress: Array  # one entry
    table: Table
    history: Array  # (seats * cells, directions): how much good each move has done in this search
    moves: Array  # (seats,)
    desk: Desk

    @classmethod
    def blank(cls, rules: Rules, seats: int, table: Table) -> Self:
        boards = Board.blank(MOST_TURNS + 1, seats, rules.grid)
        shared = {  # the line of play that is being searched is the only one that needs them
            name: np.lib.stride_tricks.as_strided(array, strides=(0, *array.strides[1:]))
            for name, array in (("trail", boards.trail), ("hazards", boards.hazards))
        }
        stacks = np.zeros(2 * MOST_TURNS + 1, _FRAME), np.zeros(1, _PROGRESS), table
        history, moves = np.zeros((seats * len(rules.grid.cells), 4), np.int32), np.zeros(seats, np.int64)
        return cls(boards._replace(**shared), *stacks, history, moves, Desk.blank(rules.grid, seats))


@on_cpu
def begin(search: Search, state: Board, game: int, seat: int, rules: Rules, owner: int) -> None:
    """Searches share what is in the table only if they have the same `owner`."""
    s, progress = search.boards, search.progress[0]
    copy_row(state, game, s, 0)
    search.table.owner[0], key = mixed(ZERO, owner), mixed(ZERO, seat + 1)
    for other in range(s.alive.shape[1]):
        key = mixed(key, s.alive[0, other])  # which may decide on the evaluation
        for index in range(s.span[0, other]):
            place = place_in_trail(s, s.moved_on[0, other] - index)
            s.trail[0, other, place] = state.trail[game, other, place]
    for cell in range(s.hazards.shape[1]):
        s.hazards[0, cell] = state.hazards[game, cell]
        if s.hazards[0, cell]:
            key = mixed(key, cell << 8 | s.hazards[0, cell])
    note_hazards(s, 0, rules, search.desk.survey)
    fill(search.history.reshape(-1), 0, search.history.size, 0)
    progress["top"], progress["depth"], progress["nodes"], progress["is_done"], progress["salt"] = -1, 0, 0, False, key


@on_cpu
def go_on(search: Search, seat: int, rules: Rules, network: Network, nodes: int) -> None:
    s, frames, progress = search.boards, search.frames, search.progress[0]
    top, left = progress["top"], nodes
    while left > 0 and not progress["is_done"]:
        if top < 0:
            progress["depth"] += TURN
            depth, alpha, beta = progress["depth"], -MOST_VALUE + 1, MOST_VALUE - 1
        else:
            frame = frames[unsigned(top)]
            if frame["tried"] == frame["count"] or frame["best"] >= frame["beta"]:
                _close(search, top)
                top -= 1
                continue
            depth, alpha, beta = frame["depth"] - (frame["count"] > 1), -frame["beta"], -frame["alpha"]
            if top & 1:
                ours = frames[unsigned(top - 1)]
                choice = ours["choices"][unsigned(ours["tried"])] | frame["choices"][unsigned(frame["tried"])]
                play_choice(s, top >> 1, rules, choice, search.moves)
                left -= 1
                if _is_leaf(search, (top >> 1) + 1, seat, rules, depth):
                    frame["is_probing"] = False
                    _take(search, top, -_value(search, (top >> 1) + 1, seat, rules, network, ours["count"] > 1))
                    continue
            if frame["is_probing"]:  # only to show that it is no better, which in a deep search a shallower one will do
                depth, alpha = depth - TURN * (frame["depth"] >= LEAST_REDUCED_DEPTH), beta - 1
        top += 1
        _open(search, top, seat, rules, depth, alpha, beta)
    progress["top"] = top
    progress["nodes"] += nodes - left


@rule
def _is_leaf(search: Search, turn: int, seat: int, rules: Rules, depth: int) -> bool:
    """Where heads can meet, it looks one turn further."""
    s, g = search.boards, unsigned(turn)
    if s.status[g] != RUNNING or not s.alive[g, seat] or turn == MOST_TURNS:
        return True
    if depth > 0 or depth <= -TURN:
        return depth <= 0
    for other in range(s.alive.shape[1]):
        if s.alive[g, other] and bits.distance(rules.grid, head(s, g, seat), head(s, g, other)) == 2:
            return False
    return True


@rule
def _value(search: Search, turn: int, seat: int, rules: Rules, network: Network, had_a_choice: bool) -> int:
    s, g, is_gamble = search.boards, unsigned(turn), False
    if not s.alive[g, seat]:
        has_rivals = rules.fewest_snakes == 1
        for other in range(s.alive.shape[1]):
            has_rivals |= s.alive[g, other]
        is_gamble = had_a_choice and s.fate[g, seat] == HIT_HEAD
        if not has_rivals:
            return DRAW if network.is_there else DRAW_BY_HAND
        if not is_gamble:
            return int(min(s.turn[g], LAST_TURN) - WIN)
    elif s.status[g] != RUNNING:
        return int(WIN - min(s.turn[g], LAST_TURN))
    logit = evaluate(s, unsigned(turn - is_gamble), seat, rules, network, search.desk)
    value = int(max(-DECIDED / 2, min(DECIDED / 2, logit * LOGIT)))
    return min(value, 0) - GAMBLE if is_gamble else value


@rule
def _open(search: Search, top: int, seat: int, rules: Rules, depth: int, alpha: int, beta: int) -> None:
    """Begin a frame. One whose value the table holds has nothing to try."""
    s, g, frame, is_reply = search.boards, unsigned(top >> 1), search.frames[unsigned(top)], top & 1 == 1
    if is_reply:
        ours = search.frames[unsigned(top - 1)]
        frame["key"] = mixed(ours["key"], ours["choices"][unsigned(ours["tried"])] + 1)
    else:
        frame["key"] = key_of(s, g, search.progress[0]["salt"])
    # The last turn was seldom reached before, and waiting for memory takes as long as searching it.
    first, value, known_depth, bounds = recall(search.table, frame["key"]) if depth > TURN else UNKNOWN
    frame["alpha"], frame["beta"], frame["best"], frame["depth"] = alpha, beta, -MOST_VALUE, depth
    frame["tried"], frame["count"], frame["is_probing"], frame["bounds"] = 0, 0, False, AT_MOST
    is_enough = (bounds & AT_LEAST > 0 or value <= alpha) and (bounds & AT_MOST > 0 or value >= beta)
    if top and bounds and known_depth >= depth and is_enough:
        frame["best"] = value
        return
    frame["count"] = list_choices(s, g, seat, is_reply, rules, frame["choices"])
    frame["mover"] = mover = _nearest_rival(s, g, seat, rules) if is_reply else seat
    frame["situation"] = mover * len(rules.grid.cells) + head(s, g, mover)
    _sort(search, top, first)
    if not top and depth == TURN:
        search.progress[0]["move"] = direction_in(frame["choices"][0], seat)


@rule
def _nearest_rival(s: Board, g: int, seat: int, rules: Rules) -> int:
    nearest, least = seat, 2 * bits.MOST_SIDE
    for other in range(s.alive.shape[1]):
        if other != seat and s.alive[g, other]:
            gap = bits.distance(rules.grid, head(s, g, seat), head(s, g, other))
            nearest, least = other if gap < least else nearest, min(gap, least)
    return nearest


@rule
def _sort(search: Search, top: int, first: int) -> None:
    """The choices, by their history, with `first` before all."""
    frame = search.frames[unsigned(top)]
    choices, mover, history = frame["choices"], frame["mover"], search.history[frame["situation"]]
    for done in range(1, frame["count"]):
        choice, index = choices[unsigned(done)], done
        good = history[unsigned(direction_in(choice, mover))]
        while index > 0:
            before = choices[unsigned(index - 1)]
            if choice != first and (before == first or history[unsigned(direction_in(before, mover))] >= good):
                break
            choices[unsigned(index)] = before
            index -= 1
        choices[unsigned(index)] = choice


@rule
def _take(search: Search, top: int, value: int) -> None:
    """The value of the choice that a frame has just tried. A probe that shows promise is followed by a full search."""
    frame = search.frames[unsigned(top)]
    is_open = value < frame["beta"] or frame["depth"] >= LEAST_REDUCED_DEPTH
    if frame["is_probing"] and value > frame["alpha"] and is_open:
        frame["is_probing"] = False
        return
    if value > frame["best"]:
        frame["best"], frame["best_choice"] = value, frame["choices"][unsigned(frame["tried"])]
        if value > frame["alpha"]:
            frame["alpha"], frame["bounds"] = value, AT_LEAST if value >= frame["beta"] else AT_LEAST | AT_MOST
        if not top:
            progress = search.progress[0]
            progress["move"], progress["value"] = direction_in(frame["best_choice"], frame["mover"]), value
    frame["tried"] += 1
    frame["is_probing"] = True


@rule
def _close(search: Search, top: int) -> None:
    frame, progress = search.frames[unsigned(top)], search.progress[0]
    if frame["count"]:
        remember(search.table, frame["key"], frame["best_choice"], frame["best"], frame["depth"], frame["bounds"])
        if frame["bounds"] & AT_LEAST:
            direction = unsigned(direction_in(frame["best_choice"], frame["mover"]))
            search.history[frame["situation"], direction] += max(1, frame["depth"])
    if top:
        _take(search, top - 1, -frame["best"])
    else:
        progress["is_done"] = abs(frame["best"]) > DECIDED or progress["depth"] >= TURN * MOST_TURNS
