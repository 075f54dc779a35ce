"""This code beside a checkout of an earlier commit. The two take turns, and each one's median counts.

python -m benchmarks.release CHECKOUT
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import metrics_of, speed_of
from benchmarks.training import ROUNDS

HERE = Path(__file__).parent
QUIET = "evaluation.games=0", "evaluation.every_seconds=null", "evaluation.sample=false", "wandb.mode=disabled"
# With the settings that f61b5db had by default
RECIPES = {
    "an env that does nothing": "env=custom env._target_=idle.Idle algo.games=256 algo.rollout=32 algo.epochs=2 "
    "algo.minibatch=1024",
    "Battlesnake": "env.territory=false env.three_actions=false algo.games=512 algo.minibatch=3072",
}


def speed(checkout, recipe):
    with tempfile.TemporaryDirectory() as run:
        command = (
            sys.executable,
            "-m",
            "gridarena",
            "train",
            *QUIET,
            "stop.seconds=8",
            f"run_dir={run}",
            *recipe.split(),
        )
        subprocess.run(
            command,
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": f"{checkout}:{HERE}"},
            check=True,
            capture_output=True,
        )
        return speed_of(metrics_of(Path(run)))


if __name__ == "__main__":
    checkouts = HERE.parent, Path(sys.argv[1]).resolve()
    for name, recipe in RECIPES.items():
        now, then = np.median([[speed(each, recipe) for each in checkouts] for _ in range(ROUNDS)], axis=0)
        print(f"{name}: {now:,.0f} steps a second against {then:,.0f}, or {now / then:.2f} times", flush=True)
