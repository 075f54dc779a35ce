"""Official Battlesnake: the champion's duels, with the time that each side really took, and the server under load."""

import asyncio
import concurrent.futures
import gc
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time

import httpx
import numpy as np
import psutil

from gridarena.envs.adapters.single import ONLY
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.statistics.intervals import rate_interval
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.machine import available_cpus, one_torch_thread

NAME = "official_battlesnake"
DUELS = (
    ("champion", "flood_fill"),
    ("search:champion@100", "champion"),
)
GAMES, GAMES_AT_ONCE, MOVES = 1000, 20, 10_000


class Timed:
    def __init__(self, player):
        self.player, self.frames, self.seconds, self.moves = player, player.frames, 0.0, 0

    def join(self, source, simulator):
        self.actor = self.player.join(source, simulator)
        return self

    def act(self, seats, moves):
        started = time.perf_counter()
        self.actor.act(seats, moves)
        self.seconds, self.moves = self.seconds + time.perf_counter() - started, self.moves + seats.sum()


def share_of(wins, games):
    low, high = rate_interval(int(wins), games)
    return f"{wins / games:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def milliseconds(our_seconds, their_seconds, our_moves, their_moves):
    return f"{1000 * our_seconds / our_moves:.2f} and {1000 * their_seconds / their_moves:.2f}"


def share_of_a_duel(names, games, first, step, seed=0):
    game, players = seat_players(list(names), {"name": NAME})
    with one_torch_thread():
        play(game, players, schedule(game, 2, 1, seed=[seed, 1]))  # to compile
        timed = [Timed(player) for player in players]
        records = play(game, timed, schedule(game, 2, games, seed).part(slice(first, None, step)))
    wins = [(records.won & (records.lineups == index)).sum() for index in range(2)]
    return [*wins, records.turns.sum(), *(each.seconds for each in timed), *(each.moves for each in timed)]


def duels(scale, pairs=DUELS):
    games, cores, rows = round(GAMES * scale), available_cpus(), []
    with concurrent.futures.ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        for names in pairs:
            shares = [pool.submit(share_of_a_duel, names, games, first, cores) for first in range(cores)]
            wins, losses, turns, *spent = np.sum([each.result() for each in shares], axis=0)
            rows.append(
                {
                    "player": names[0],
                    "against": names[1],
                    "wins": share_of(wins, games),
                    "losses": f"{losses / games:.1%}",
                    "turns": f"{turns / games:.0f}",
                    "ms a move": milliseconds(*spent),
                }
            )
    return rows


def serving(scale):
    """The games are against `flood_fill`. They are run on the server's own cores, and tell it its latency."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "gridarena", "serve", "port=0", f"out={folder}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
                latencies, results, memory = asyncio.run(_load(url, round(MOVES * scale), psutil.Process(server.pid)))
            finally:
                server.terminate()
    figures = dict(zip(("median ms", "99.9%", "most"), np.quantile(latencies, [0.5, 0.999, 1]), strict=True))
    late = {"moves": f"{len(latencies):,}", "late": str(sum(each >= 500 for each in latencies))}
    quarters = ", ".join(f"{max(part) / 1e6:.0f}" for part in np.array_split(memory, 4))
    rest = {"won": f"{sum(results)} of {len(results)}", "most MB, by quarter": quarters}
    return [late | {key: f"{ms:.0f}" for key, ms in figures.items()} | rest]


async def _load(url, count, server):
    game, latencies, results, memory = make_game(NAME, {}), [], [], []

    async def table(client, simulator, seeds):
        while len(latencies) < count:
            simulator.reset(ONLY, seeds.integers(2**63, size=1))
            game_id, latency, moves = str(simulator.seeds[0]), "", simulator.blank_moves()
            await client.post("/start", json=game.request(simulator.state, 0, 0, game_id))
            while not simulator.over[0] and len(latencies) < count:
                body, started = game.request(simulator.state, 0, 0, game_id), time.perf_counter()
                body["you"]["latency"] = latency
                answer = (await client.post("/move", json=body)).raise_for_status().json()
                latencies.append(1000 * (time.perf_counter() - started))
                memory.append(server.memory_info().rss)
                latency = str(int(latencies[-1]))
                simulator.play_scripted("flood_fill", simulator.acting, moves)
                moves[0, 0] = game.keys[answer["move"]]
                simulator.step(moves)
            await client.post("/end", json=game.request(simulator.state, 0, 0, game_id))
            results.extend(simulator.results(ONLY).won[:, 0][simulator.over].tolist())

    play(game, seat_players(["flood_fill"], {"name": NAME})[1], schedule(game, 1, 1, 0))  # to compile
    gc.freeze()  # or this process's own pauses would count as the server's
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        tables = (table(client, game.simulator(1), np.random.default_rng(seed)) for seed in range(GAMES_AT_ONCE))
        await asyncio.gather(*tables)
    return latencies, results, memory
