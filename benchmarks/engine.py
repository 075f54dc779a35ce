"""The engine's speed, and matches in which one snake of a player meets as many of its opponent as the game has seats.

python -m benchmarks.engine engine@5ms minimax@5ms --games 400 [--snakes 4] [--ruleset royale]

A match runs on one core. An opponent that is a server is asked for one move at a time, so that it has a whole core too.
"""

import argparse
import time
from unittest import mock

import numpy as np

from benchmarks.ladder import NAME, Timed, milliseconds, share_of
from gridarena.envs.registry import make_game
from gridarena.envs.sim.search_actor import Budget
from gridarena.evaluation.players import remote
from gridarena.evaluation.players.roster import player_in, seat_players
from gridarena.evaluation.tournament.matches import Records, play, schedule

PHASES = {"early": 10, "middle": 80, "late": 200}  # turns
POSITIONS, NODES = 40, 20_000
GAMES_AT_ONCE = 4  # so few that the transposition table still holds each one's last turn


def speed(scale):
    """The positions are from games of `minimax@200`, which repeat exactly."""
    rows = []
    for snakes in (2, 4):
        game, count = make_game(NAME, {"num_snakes": snakes}), max(4, round(POSITIONS * scale))
        simulator = game.simulator(count)
        guide, *actors = (player_in(game, name).join(game, simulator) for name in ("minimax@200", "minimax", "engine"))
        simulator.reset(np.arange(count), np.arange(count))
        next(actors[0].search(0, simulator.acting[0], simulator.blank_moves()[0], Budget(NODES)))  # to compile
        for phase, turn in PHASES.items():
            while simulator.turns.max() < turn:
                guide.act(simulator.acting, moves := simulator.blank_moves())
                simulator.step(moves)
            (by_hand, depth), (learnt, learnt_depth) = (_searched(actor, simulator) for actor in actors)
            rows.append(
                {
                    "snakes": str(snakes),
                    "position": phase,
                    "minimax, nodes/s": f"{by_hand:,.0f}",
                    "engine": f"{learnt:,.0f}",
                    "cost of its node": f"{by_hand / learnt:.2f}",
                    f"turns ahead in {NODES:,} nodes": f"{depth:.1f} and {learnt_depth:.1f}",
                }
            )
    return rows


def _searched(actor, simulator):
    """Nodes a second, and the mean depth of the searches that were not cut short by a result or a forced move."""
    nodes, depths, started = 0, [], time.process_time()
    for game, seat in np.argwhere(simulator.acting):
        seats = np.arange(simulator.acting.shape[1]) == seat
        list(actor.search(game, seats, simulator.blank_moves()[0], Budget(NODES)))
        nodes += actor.nodes
        depths += [actor.turns_ahead] * (actor.nodes == NODES)
    return nodes / (time.process_time() - started), np.mean(depths)


class WhileRivalled(Timed):
    """It does not think once its opponent is dead, since the rest of such a game would change no figure."""

    def join(self, source, simulator):
        self.simulator = simulator
        return super().join(source, simulator)

    def act(self, seats, moves):
        super().act(seats & (self.simulator.acting & ~seats).any(axis=1, keepdims=True), moves)


def match(names, games, env, seed):
    game, players = seat_players(names, {"name": NAME, **env})
    lineup = [[0] + [1] * (len(game.agents) - 1)]
    play(game, players, schedule(game, lineup, 1, seed=[seed, 1]))  # to compile
    timed, plan = [Timed(players[0]), WhileRivalled(players[1])], schedule(game, lineup, games, seed)
    parts = (plan.part(slice(first, first + GAMES_AT_ONCE)) for first in range(0, games, GAMES_AT_ONCE))
    records = Records.join([play(game, timed, part) for part in parts])
    wins, losses = records.won[records.lineups == 0].sum(), (records.place[records.lineups == 0] > 0).sum()
    print(f"{' against '.join(names)}, {games} games of {env}, seed {seed}")
    print(f"wins {share_of(wins, games)}, losses {losses / games:.1%}")
    print(f"ms a move: {milliseconds(*(each.seconds for each in timed), *(each.moves for each in timed))}")
    for warning in game.warnings.values():
        print(warning)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs=2)
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--snakes", type=int, default=2)
    parser.add_argument("--ruleset", default="standard")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with mock.patch.object(remote, "REQUESTS_AT_ONCE", 1):
        match(given.players, given.games, {"num_snakes": given.snakes, "ruleset": given.ruleset}, given.seed)


if __name__ == "__main__":
    main()
