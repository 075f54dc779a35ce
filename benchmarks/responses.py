"""What a trained best response gains on Battlesnake policies, on one core. It goes on from the runs that OUT holds.

python -m benchmarks.responses OUT full planted plain league ... [--seeds 0 1 2]
"""

import argparse
import itertools
import json
from pathlib import Path

import numpy as np

import gridarena
from benchmarks.common import metrics_of
from benchmarks.defaults import python
from gridarena.envs.snakes.views import OPPONENTS, PLANE_COUNT
from gridarena.models.places import EVALUATION_FILE
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.training.exploit import EXPLOIT_FILE

QUIET = "cluster.learners=1", "evaluation.every_seconds=null", "evaluation.sample=false", "wandb.mode=disabled"
LEAGUE = "opponents.self_play=0.3", "opponents.past_policies=6", "opponents.blunders=0"
REGULARISED = ("algo.regularisation=0.2",)
ARMS = {
    "blunderers": ("opponents.self_play=0.35", "opponents.past_policies=2"),
    "plain": ("opponents=self_play",),
    "regularised": ("opponents=self_play", *REGULARISED),
    "league": LEAGUE,
    "both": (*LEAGUE, *REGULARISED),
}


def trained(run, *keys):
    if not (run / EVALUATION_FILE).exists():
        python("gridarena", "train", *keys, f"run_dir={run}")
    wins = json.loads((run / EVALUATION_FILE).read_bytes())["against"][-1]["win_rate"]
    return {"steps": metrics_of(run)[-1]["agent_steps"], "wins against flood_fill": wins}


def answered(player, *keys):
    run = player.with_name(f"{player.name}-response")
    if not (run / EXPLOIT_FILE).exists():
        python("gridarena", "exploit", f"player={player}", *keys, *QUIET, f"run_dir={run}")
    response, itself = (each["win_rate"] for each in json.loads((run / EXPLOIT_FILE).read_bytes())["players"])
    return {"the response wins": response, "the policy in its seat": itself, "gain": response - itself}


def weakened(run):
    """A copy whose picture of the board has no opponents in it. Its computed features still tell of them."""
    policy, folder = gridarena.load_policy(run), run.with_name(f"{run.name}-weakened")
    weights = {name: np.array(each) for name, each in policy.weights[0].items()}
    first = weights["encoder.dense.of_values.weight"]
    first.reshape(len(first), PLANE_COUNT, -1)[:, OPPONENTS] = 0
    folder.mkdir(exist_ok=True)
    save_policy(Policy(policy.description, [weights]), folder)
    return folder


def responses(out, name, seed):
    """`full` is that of `make train`, and `planted` the same with a weakness. The arms are short runs."""
    if name in ARMS:
        run = out / f"{name}-{seed}"
        figures = trained(run, "stop.seconds=45", f"seed={seed}", *QUIET, *ARMS[name])
        return figures | answered(run, "stop.steps=2000000", f"seed={seed + 100}")
    figures = trained(run := out / f"full-{seed}", f"seed={seed}")
    budget = "stop.steps=5000000", "evaluation.games=2000", f"seed={seed + 100}"
    return figures | answered(run, *budget) if name == "full" else answered(weakened(run), *budget)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="+", choices=["full", "planted", *ARMS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    for seed, name in itertools.product(given.seeds, given.rows):
        figures = ", ".join(f"{key} {value:.3g}" for key, value in responses(given.out, name, seed).items())
        print(f"{name}, seed {seed}: {figures}", flush=True)


if __name__ == "__main__":
    main()
