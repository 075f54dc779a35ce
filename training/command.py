"""`gridarena train`: check everything that can be checked, and only then start Ray."""

import contextlib
import datetime
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig

from gridarena.envs.errors import InputError
from gridarena.training.config import TrainConfig
from gridarena.training.embedded_ray import local_ray
from gridarena.training.plan import Plan
from gridarena.training.progress import Progress
from gridarena.training.resume import check_resumable
from gridarena.training.run_folder import PROVENANCE, RunFolder
from gridarena.training.tracking import tracked


def train(given: Mapping[str, Any]) -> None:
    if "experiment" in given:  # where Hydra puts a file that does not say where it belongs
        raise InputError(
            "experiment: its file should begin with '# @package _global_', with no byte-order mark before it"
        )
    config = TrainConfig.parse({key: value for key, value in given.items() if key != PROVENANCE})
    plan = Plan(config.model_copy(update={"run_dir": _run_dir(config)}))
    folder, progress = RunFolder(Path(str(plan.config.run_dir)).expanduser()), Progress()
    # A new run's model is checked before its folder is made.
    first_weights = None if folder.has_checkpoints else plan.first_weights()

    with folder.locked(), contextlib.ExitStack() as stack:
        checkpoint = folder.newest_checkpoint(progress.warn)
        if checkpoint is not None:
            check_resumable(checkpoint["config"], plan.config)
        progress.say(f"{'Resuming' if checkpoint else 'Training'} {plan.source.name} in {folder.path}")

        stack.enter_context(local_ray(plan.threads, plan.config.cluster.gpus))
        from gridarena.training.algorithm import build_algorithm  # RLlib must be imported after local_ray
        from gridarena.training.trainer import Ledger, Trainer

        algorithm = build_algorithm(plan)
        stack.callback(algorithm.stop)
        if checkpoint is None:
            algorithm.load_weights(first_weights or plan.first_weights())
            ledger = Ledger(run_id=secrets.token_hex(6))
        else:
            algorithm.load_plain_state(checkpoint["algorithm"])
            ledger = Ledger(**checkpoint["ledger"])
        folder.write_config(plan.config)
        folder.rewind_metrics(algorithm.updates)

        log = stack.enter_context(tracked(plan.config, folder.path, ledger.run_id, progress.warn))
        trainer = Trainer(plan, folder, algorithm, ledger, progress, log)
        if signal := trainer.train():
            addition = "" if config.run_dir else f" with run_dir={folder.path}"
            progress.say(f"Stopped and saved. To go on, give the same command{addition}")
            sys.exit(128 + signal)
        progress.say(f"The policy is in {folder.policy}")
        trainer.report()


def _run_dir(config: TrainConfig) -> str:
    """Each job of a Hydra multirun gets a folder of its own."""
    game = str(config.env.get("name", "custom"))
    path = Path(config.run_dir or f"runs/{game}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
    job: Any = HydraConfig.get().job if HydraConfig.initialized() else {}
    return str(path / str(job["num"]) if "num" in job and config.run_dir else path)
