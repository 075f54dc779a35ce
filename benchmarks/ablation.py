"""Compare two groups of finished runs, seed by seed.

python -m benchmarks.ablation --off runs/off/* --on runs/on/* [--duel GAMES]
"""

import argparse
import json
from pathlib import Path

import numpy as np
import yaml

from benchmarks.common import metrics_of
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.statistics.figures import summarize
from gridarena.evaluation.statistics.intervals import mean_interval
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.models.places import EVALUATION_FILE
from gridarena.training.exploit import EXPLOIT_FILE

FIGURES = ("win_rate", "rank_mean", "score_mean", "return_mean", "violation_rate")


def by_seed(runs):
    return {yaml.safe_load((run / "config.yaml").read_text())["seed"]: run for run in runs}


def figures(run):
    """Those that it ended with. For a run of `gridarena exploit`, the response's."""
    evaluation = json.loads(
        next(path for name in (EXPLOIT_FILE, EVALUATION_FILE) if (path := run / name).exists()).read_text()
    )
    rows = evaluation.get("against") or evaluation["players"][:1]
    found = {f"{key} ({row['name']})": row[key] for row in rows for key in FIGURES if key in row}
    return found | {"million agent steps": metrics_of(run)[-1]["agent_steps"] / 1e6}


def describe(samples):
    low, high = mean_interval(np.array(samples))
    return f"{np.mean(samples):.3f} ({low:.3f} to {high:.3f})"


def duel(on, off, games):
    """The share of games that the first wins, and the share that the second does."""
    source, players = seat_players([str(on), str(off)], env={})
    records = play(source, players, schedule(source, 2, games, seed=0))
    return [summarize(source, records, player)["win_rate"] for player in (0, 1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--off", nargs="+", type=Path, required=True)
    parser.add_argument("--on", nargs="+", type=Path, required=True)
    parser.add_argument("--duel", type=int, metavar="GAMES", help="also play each pair against each other")
    arguments = parser.parse_args()
    off, on = by_seed(arguments.off), by_seed(arguments.on)
    if off.keys() != on.keys() or len(off) < 2:
        parser.error(f"both groups need the same seeds, at least two; they have {sorted(off)} and {sorted(on)}")

    pairs = [(figures(off[seed]), figures(on[seed])) for seed in off]
    rows = {name: np.array([(first[name], second[name]) for first, second in pairs]).T for name in pairs[0][0]}
    if arguments.duel:
        rows["win_rate (each other)"] = np.array([duel(on[seed], off[seed], arguments.duel)[::-1] for seed in off]).T
    print(
        f"Means over seeds {sorted(off)}, with 95% intervals\n\n| figure | off | on | difference |\n|---|---|---|---|"
    )
    for name, (without, with_it) in rows.items():
        print(f"| {name} | {describe(without)} | {describe(with_it)} | {describe(with_it - without)} |")


if __name__ == "__main__":
    main()
