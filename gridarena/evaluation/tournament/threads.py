"""Playing a schedule on every core. Our own games and players hold no state, and let go of the GIL."""

import concurrent.futures
import contextlib
import math
import threading
from collections.abc import Sequence

from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player, Scripted, Trained, members_in
from gridarena.evaluation.players.searching import ScriptedSearch, TrainedSearch, split_budget
from gridarena.evaluation.tournament.matches import Records, Schedule, Watcher, play, unwatched
from gridarena.machine import available_cpus, keep_freed_memory, one_torch_thread

LEAST_GAMES_IN_A_THREAD = 150


def play_on_cores(
    source: Source, players: Sequence[Player], plan: Schedule, watch: Watcher = unwatched, most: float = math.inf
) -> Records:
    keep_freed_memory()
    least = 1 if any(each.uses_games_search for each in members_in(players)) else LEAST_GAMES_IN_A_THREAD
    threads, stop = int(min(most, available_cpus(), len(plan.numbers) // least)), threading.Event()
    if threads < 2 or not _allows_threads(source) or not all(map(_shares_well, members_in(players))):
        with one_torch_thread():
            return play(source, players, plan, watch)

    def share(first: int) -> Records:
        return play(
            source, players, plan.part(slice(first, None, threads)), lambda ended: watch(ended) or stop.is_set()
        )

    with one_torch_thread(), contextlib.ExitStack() as stack:
        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(threads))
        stack.callback(stop.set)  # so that Ctrl-C does not have to wait for the games
        return Records.join(list(pool.map(share, range(threads))))


def _allows_threads(source: Source) -> bool:
    """A user's env may hold state of its own, such as the global generators."""
    return "_target_" not in source.config()


def _shares_well(player: Player) -> bool:
    """One that plays against the clock should not have to wait for the GIL."""
    budget = split_budget(player.name)[1]
    return type(player) in (Trained, Scripted, ScriptedSearch, TrainedSearch) and not (budget and budget.seconds)
