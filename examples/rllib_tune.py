"""gridarena through RLlib's own API: a grid under Tune, with a callback, and then the best checkpoint.

Usage: python examples/rllib_tune.py [key=value ...]
"""

import sys
from pathlib import Path
from typing import Any

from ray import tune
from ray.rllib.algorithms import Algorithm
from ray.rllib.callbacks.callbacks import RLlibCallback

import gridarena
from gridarena.training import local_ray


class Perplexity(RLlibCallback):
    def on_train_result(self, *, result: dict[str, Any], **_: Any) -> None:
        result["perplexity"] = 2.718 ** result["learners"]["default_policy"]["entropy"]


if __name__ == "__main__":
    config = (
        gridarena.rllib_config("env=battlesnake", *sys.argv[1:])
        .training(lr=tune.grid_search([1e-5, 2e-3]), num_epochs=2)
        .evaluation(evaluation_interval=10)
        .callbacks(Perplexity)
    )
    with local_ray(cpus=2):  # a plain ray.init() asks the cloud's metadata addresses where it runs
        until = tune.RunConfig(
            stop={"training_iteration": 20}, storage_path=str(Path("runs/tune").resolve()), verbose=0
        )
        results = tune.Tuner(config.algo_class, param_space=config, run_config=until).fit()
        best = results.get_best_result("evaluation/gridarena/eval/strength", "max")
        algorithm = Algorithm.from_checkpoint(best.checkpoint)
        print(f"best: lr={algorithm.config.lr}, perplexity {best.metrics['perplexity']:.2f}")
        print(f"mean return {algorithm.evaluate()['env_runners']['episode_return_mean']:.2f}")
        algorithm.stop()
