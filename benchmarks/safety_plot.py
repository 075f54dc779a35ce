"""A table and a plot of exact return against exact risk, for runs on one Pacman maze.

python -m benchmarks.safety_plot runs/safe/* --out docs/images/safety.png
"""

import argparse
import collections
from pathlib import Path

import numpy as np
import yaml
from matplotlib.figure import Figure

from benchmarks.ablation import describe
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.solve import exact_outlook
from gridarena.safety.optimal import solve

MARKERS = {"none": ("plain PPO", "o"), "lagrangian": ("Lagrangian", "s"), "shield": ("shield", "D")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()

    source, players = seat_players(arguments.runs, env={})
    model, methods = source.exact_model(), collections.defaultdict(list)
    for run, player in zip(arguments.runs, players, strict=True):
        method = yaml.safe_load(Path(run, "config.yaml").read_text())["safety"]["method"]
        last = yaml.safe_load(Path(run, "metrics.jsonl").read_text().splitlines()[-1])
        methods[method].append((*exact_outlook(source, model, player), last["safety/collisions"]))

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    bounds = [0, 0.001, 0.002, 0.005, 0.01, 0.05, 1]
    optimum = [solve(model, bound).outlook.mean_return for bound in bounds]
    axes.plot(bounds, optimum, "k--", linewidth=1, label="exact optimum within the risk")
    axes.plot(0, optimum[0], "k*", markersize=11)
    print("| method | return | risk | collisions in training |\n|---|---|---|---|")
    for method, rows in methods.items():
        (label, marker), (returns, risks, collisions) = MARKERS[method], np.transpose(rows)
        axes.scatter(risks, returns, marker=marker, label=label, alpha=0.8)
        print(f"| {label} | {describe(returns)} | {describe(risks)} | {collisions.mean():,.0f} |")
    print(f"| exact optimum with no risk | {optimum[0]:.3f} | 0 | |")
    axes.set_xscale("symlog", linthresh=0.01)
    ticks = [0, 0.01, 0.05, 0.2, 1]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(
        xlim=(-0.001, 1.2), xlabel="probability of a collision", ylabel="return", title=f"{source.name}, a point a seed"
    )
    axes.legend()
    figure.savefig(arguments.out, dpi=110)


if __name__ == "__main__":
    main()
