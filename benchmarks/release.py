"""This code beside a checkout of an earlier commit. The two take turns, and each one's median counts.

python -m benchmarks.release CHECKOUT [ROW ...]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import metrics_of, seconds_of, speed_of
from benchmarks.tournament import GAMES
from benchmarks.training import ROUNDS

HERE = Path(__file__).parent
QUIET = "evaluation.games=0", "evaluation.every_seconds=null", "evaluation.sample=false", "wandb.mode=disabled"
# With the settings that f61b5db had by default
IDLE = "env=custom env._target_=idle.Idle algo.games=256 algo.rollout=32 algo.epochs=2 algo.minibatch=1024"
BATTLESNAKE = (
    "env.territory=false env.three_actions=false algo.games=512 algo.minibatch=3072 "
    "opponents.self_play=0.35 opponents.past_policies=2"
)


def run(checkout, *arguments):
    """Returns its seconds."""
    return seconds_of(*arguments, cwd=checkout, env=os.environ | {"PYTHONPATH": f"{checkout}:{HERE}"})


def speed(checkout, recipe):
    with tempfile.TemporaryDirectory() as folder:
        run(checkout, "train", *QUIET, *recipe.split(), f"run_dir={folder}")
        return speed_of(metrics_of(Path(folder)))


def compare(name, measure, checkouts):
    now, then = np.median([list(map(measure, checkouts)) for _ in range(ROUNDS)], axis=0)
    print(f"{name}: {now:,.1f} against {then:,.1f}, or {now / then:.2f} times", flush=True)


def idle(checkouts):
    compare("steps a second in an env that does nothing", lambda each: speed(each, f"{IDLE} stop.seconds=6"), checkouts)


def battlesnake(checkouts):
    """Over the same steps, since a step costs more as the snakes and the league grow."""
    compare("steps a second in Battlesnake", lambda each: speed(each, f"{BATTLESNAKE} stop.steps=2000000"), checkouts)


def tournament(checkouts):
    """The earlier code trains the two policies, so that both can open them."""
    with tempfile.TemporaryDirectory() as folder:
        for seed in "01":
            run(checkouts[1], "train", *QUIET, "stop.steps=2000000", f"seed={seed}", f"run_dir={folder}/{seed}")

        def seconds(checkout, games=GAMES):
            with tempfile.TemporaryDirectory() as out:
                return run(checkout, "evaluate", f"players=[{folder}/0,{folder}/1]", f"games={games}", f"out={out}")

        for checkout in checkouts:
            seconds(checkout, games=2)  # which compiles
        compare(f"seconds for a tournament of {GAMES:,} games", seconds, checkouts)


if __name__ == "__main__":
    rows = {row.__name__: row for row in (idle, battlesnake, tournament)}
    for name in sys.argv[2:] or rows:
        rows[name]((HERE.parent, Path(sys.argv[1]).resolve()))
