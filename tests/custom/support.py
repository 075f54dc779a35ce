"""Training on a user's env in this process."""

import contextlib

from benchmarks.common import LoneLearner
from gridarena.envs.registry import make_source
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from tests.support import TINY, last_wins

HERE = "tests.custom.envs"


def custom(name, *overrides):
    return "env=custom", f"env._target_={HERE}.{name}", *overrides


def source_of(name, **options):
    return make_source({"_target_": f"{HERE}.{name}", **options})


def random_games(source, games=6):
    return play(source, [Scripted("random")], schedule(source, 1, games, seed=0))


def trained(folder, *overrides, iterations=15):
    """Saves the policy in `folder`, and returns the figures of its last rollout."""
    quick = ("algo.rollout=8", "algo.minibatch=64", "algo.lr=0.01", "algo.gamma=0.9", "algo.gae_lambda=0.5")
    lone = LoneLearner(*last_wins([*TINY, *quick, *overrides]))
    with contextlib.closing(lone.learner):
        for _ in range(iterations):
            lone.iterate()
        save_policy(Policy(lone.learner.task.description, lone.learner.weights()), folder)
        return lone.learner.collector.collect().metrics.means()
