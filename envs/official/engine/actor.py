"""The search as an actor."""

import concurrent.futures
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.engine.choices import direction_in, play_choice
from gridarena.envs.official.engine.network import Network
from gridarena.envs.official.engine.search import LOGIT, MOST_TURNS, TURN, Search, begin, go_on
from gridarena.envs.official.engine.table import Table, key_of, mixed, recall
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import Board
from gridarena.envs.sim.kernels import on_cpu
from gridarena.envs.sim.search_actor import Budget, GameSearch, Layer
from gridarena.envs.state import RUNNING
from gridarena.machine import available_cpus

LEAST_SLICE, MOST_SLICE = 200, 4000  # nodes between two looks at the clock
LEAST_ENTRIES, MOST_ENTRIES = 2**10, 2**18
_HELPERS = concurrent.futures.ThreadPoolExecutor(available_cpus())  # it starts no thread before it is needed


class Engine(GameSearch):
    """Against the clock, its table lasts from turn to turn. Under a budget in nodes, only the position counts."""

    usual_budget = Budget(nodes=5000)

    def __init__(self, state: Board, rules: Rules, budget: Budget | None, expects_hazards: bool) -> None:
        super().__init__(budget)
        self._state, self._rules, self._expects_hazards = state, rules, expects_hazards
        self._searches: list[Search] = []  # one for each core
        self.judge_with({})
        self._owners = itertools.count(1)

    @property
    def nodes(self) -> int:
        """Of its last search, on its own core."""
        return int(self._searches[0].progress[0]["nodes"])

    @property
    def turns_ahead(self) -> int:
        """How deep its last search had begun to look."""
        return int(self._searches[0].progress[0]["depth"]) // TURN

    def judge_with(self, networks: Mapping[int, Sequence[Layer]]) -> None:
        self._most_snakes = sorted(networks)
        self._networks = [*(Network.of(networks[snakes]) for snakes in self._most_snakes), Network.of(None)]

    def act(self, seats: Array, moves: Array) -> None:
        if (self.budget or self.usual_budget).seconds:
            super().act(seats, moves)
        else:
            self.appraise(seats, moves, np.empty(seats.shape, np.float32))

    def appraise(self, seats: Array, moves: Array, logits: Array) -> None:
        budget, choice = self.budget or self.usual_budget, self._choose_networks(slice(None))
        (search,) = self._searches_for(budget)
        for index, network in enumerate(self._networks):
            if (own := seats & (choice == index)[:, None]).any():
                owner = next(self._owners) << 32
                _search_all(search, self._state, own, self._rules, network, budget.nodes, owner, moves, logits)

    def search(self, game: int, seats: Array, moves: Array, budget: Budget) -> Iterator[None]:
        network = self._networks[self._choose_networks([game]).item()]
        search, *helpers = searches = self._searches_for(budget)
        progress, owner = search.progress[0], next(self._owners) << 32 if budget.limits_nodes else 0
        for seat in np.flatnonzero(seats).tolist():
            left, spent = budget.start(), 0
            for number, each in enumerate(searches):
                begin(each, self._state, game, seat, self._rules, owner)
                each.progress["depth"] = TURN * (number % 2)  # so that they do not all go the same way
            while not progress["is_done"] and (room := left(spent)) > 0:
                task = seat, self._rules, network, min(room, MOST_SLICE, max(LEAST_SLICE, 8 * spent))
                helping = [_HELPERS.submit(go_on, each, *task) for each in helpers[: self.cores - 1]]
                go_on(search, *task)
                for done in helping:
                    done.result()
                spent, moves[seat] = spent + task[-1], progress["move"]
                progress["is_done"] |= search.frames[0]["count"] == 1
                yield

    def expected_line(self, seat: int) -> Array:
        line = np.zeros((MOST_TURNS, self._state.alive.shape[1]), np.int64)
        return line[: _follow_table(self._searches[0], seat, self._rules, line)]

    def _choose_networks(self, games: slice | list[int]) -> Array:
        """For each game, the number of the one for the fewest snakes that will do. After the last comes the hand."""
        choice: Array = np.searchsorted(self._most_snakes, self._state.alive[games].sum(axis=1))
        if self._most_snakes and not self._expects_hazards:
            choice[self._state.hazards[games].any(axis=1)] = len(self._most_snakes)
        return choice

    def _searches_for(self, budget: Budget) -> list[Search]:
        """Only a search against the clock gets helpers, which fill the same table: they would not repeat exactly."""
        count = 1 if budget.limits_nodes else self.cores
        entries = min(MOST_ENTRIES, max(LEAST_ENTRIES, 2 << budget.nodes.bit_length()))
        while len(self._searches) < count:
            table = self._searches[0].table if self._searches else Table.blank(entries)
            self._searches.append(Search.blank(self._rules, self._state.alive.shape[1], table))
        return self._searches[:count]


@on_cpu
def _search_all(
    search: Search,
    state: Board,
    seats: Array,
    rules: Rules,
    network: Network,
    nodes: int,
    owner: int,
    moves: Array,
    logits: Array,
) -> None:
    progress = search.progress[0]
    for game, seat in zip(*np.nonzero(seats)):  # noqa: B905 (Numba's has no such option)
        begin(search, state, game, seat, rules, owner + game)
        go_on(search, seat, rules, network, nodes)
        moves[game, seat], logits[game, seat] = progress["move"], progress["value"] / LOGIT


@on_cpu
def _follow_table(search: Search, seat: int, rules: Rules, line: Array) -> int:
    s = search.boards
    for turn in range(min(len(line), search.progress[0]["depth"] // TURN)):
        key = key_of(s, turn, search.progress[0]["salt"])
        ours = recall(search.table, key)[0] if turn else search.progress[0]["move"] << 2 * seat
        theirs = recall(search.table, mixed(key, ours + 1))[0]
        if min(ours, theirs) < 0 or s.status[turn] != RUNNING or not s.alive[turn, seat]:
            return turn
        for other in range(line.shape[1]):
            line[turn, other] = direction_in(ours | theirs, other) if s.alive[turn, other] else -1
        play_choice(s, turn, rules, ours | theirs, search.moves)
    return turn + 1
