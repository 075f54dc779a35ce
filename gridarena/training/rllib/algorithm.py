"""The RLlib `Algorithm`. `gridarena train` drives it too, and adds the run folder."""

import contextlib
import copy
import numbers
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
import torch
from ray.rllib.algorithms import Algorithm
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.utils import force_list
from ray.rllib.utils.checkpoints import Checkpointable
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from ray.tune import PlacementGroupFactory, Trainable

from gridarena.cluster import embedded
from gridarena.cluster.joining import join
from gridarena.errors import InputError
from gridarena.evaluation.tournament.matches import Watcher, unwatched
from gridarena.keys import flatten
from gridarena.machine import available_cpus
from gridarena.models.network import Weights
from gridarena.models.places import CHECKPOINT_FORMAT, POLICY, StrPath
from gridarena.models.policy import Policy
from gridarena.models.rl_module import MaskedModule
from gridarena.models.storage import save_policy
from gridarena.training.assessment import as_metrics, assess, own_rows
from gridarena.training.beginning import beginning_of, first_state
from gridarena.training.checkpoints import upgraded
from gridarena.training.checks import checked_task
from gridarena.training.distributed.driver import Driver
from gridarena.training.distributed.launch import Workers, bundles, code_of
from gridarena.training.hooks import Hooks
from gridarena.training.resources import trajectory_bytes
from gridarena.training.resume import fitted, unresumable
from gridarena.training.rllib.config import GridarenaConfig
from gridarena.training.rllib.results import OURS, evaluation_result, training_result
from gridarena.training.seeds import Stream


class Gridarena(Algorithm):
    """RLlib's checkpoints name this class, so it stays where it is."""

    config: GridarenaConfig
    metrics: MetricsLogger

    def __init__(self, config: Any = None, env: Any = None, workers: Workers | None = None, **kwargs: Any) -> None:
        """With `workers` it is part of a run, which goes on to give the driver its state."""
        self._workers, self._is_part_of_a_run = workers, workers is not None
        self.seconds, self.is_done = 0.0, False
        """The time spent on training, and whether a hook has asked to stop."""
        self._latest: dict[str, float] = {}
        # With no Ray running, RLlib would find this machine's address by the route to a public one.
        is_private = not embedded.is_running()
        with contextlib.ExitStack() as self._until_set_up:
            if is_private:
                self._until_set_up.enter_context(embedded.on_loopback())
            super().__init__(config, env, **kwargs)

    @classmethod
    def get_default_config(cls) -> GridarenaConfig:
        return GridarenaConfig()

    @classmethod
    def default_resource_request(cls, config: Any) -> PlacementGroupFactory:
        """Within a trial, `auto` is one Learner."""
        given = config if isinstance(config, GridarenaConfig) else GridarenaConfig().update_from_dict(config)
        cluster = given.train_config().cluster
        own = {"CPU": cluster.cpus or 1, "GPU": cluster.gpus * cluster.has_local_learner}
        return PlacementGroupFactory([own, *bundles(cluster)], given.placement_strategy)  # type: ignore[list-item]

    def setup(self, config: Any) -> None:
        self._until_set_up.close()
        workers = self._workers = self._workers or _own_workers(config)
        self.task, self.hooks, self.driver = workers.task, workers.hooks, Driver(workers)
        self.config = config.copy(copy_frozen=False).showing(self.task)
        self.config.freeze()
        self._config_dict = self.config.to_dict()
        if not self._is_part_of_a_run:
            self.driver.load_state(first_state(self.task, beginning_of(self.task)))
            self.notify("on_algorithm_init", metrics_logger=self.metrics)

    def _setup_logdir(self) -> None:
        """Outside Tune, RLlib would leave an empty folder in the user's home."""
        if self._storage:
            super()._setup_logdir()  # type: ignore[no-untyped-call]

    def cleanup(self) -> None:
        self.request_stop()
        if self._workers and not self._is_part_of_a_run:
            self._workers.close()
            self._workers = None

    def request_stop(self) -> None:
        """End the run or the Tune trial after this iteration."""
        self.is_done = True

    def notify(self, event: str, **arguments: Any) -> None:
        for call in (*self.hooks.methods(event).values(), *force_list(vars(self.config).get(f"callbacks_{event}"))):
            call(algorithm=self, **arguments)

    def step(self) -> dict[str, Any]:
        """One rollout, and learning from it."""
        if self._workers is None:
            raise RuntimeError("this algorithm has been stopped; build another, or load a checkpoint")
        before, started = copy.copy(self.driver.counters), time.perf_counter()
        figures, now = self.driver.step(), self.driver.counters
        self.seconds += (seconds := time.perf_counter() - started)
        figures = {
            "iteration": now.updates,
            "agent_steps": now.agent_steps,
            "seconds": self.seconds,
            "time": time.time(),
            "speed/agent_steps_per_second": (now.agent_steps - before.agent_steps) / seconds,
            "speed/memory_gb": psutil.Process().memory_info().rss / 1e9,
            **figures,
        }
        self._latest |= figures
        result = training_result(figures, self._latest, before, now, self.task.network_names)
        if (interval := self.config.evaluation_interval) and now.updates % interval == 0:
            result["evaluation"] = self.evaluate()
        stop = self.task.config.stop
        is_spent = bool(stop.steps or stop.seconds) and stop.progress(now.agent_steps, self.seconds) >= 1
        return result | {"training_iteration": now.updates, "done": is_spent}

    def get_auto_filled_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """RLlib would copy the whole config for each result, while all other Learners wait."""
        return Trainable.get_auto_filled_metrics(self, *args, **kwargs) | {"config": self._config_dict}

    def log_result(self, result: dict[str, Any]) -> None:
        """The numbers that callbacks add to the result, or to the metrics logger, join our own figures."""
        known, was_done = set(result), result["done"]
        self.notify("on_train_result", metrics_logger=self.metrics, result=result)
        result |= self.metrics.compile()
        added = flatten({key: value for key, value in result.items() if key not in known})
        result[OURS] |= {f"custom/{key}": float(v) for key, v in added.items() if isinstance(v, numbers.Real)}
        self.is_done |= result["done"] and not was_done
        result["done"] |= self.is_done

    def evaluate(self, *, final: bool = False, watch: Watcher = unwatched) -> dict[str, Any]:  # type: ignore[override]
        """Against the scripted players, with the game's own rewards. The `final` games have chosen nothing."""
        self.notify("on_evaluate_start", metrics_logger=self.metrics)
        task, settings = self.task, self.task.config.evaluation
        task.judged_on.require_an_end()
        games, stream = settings.interim_games, Stream.INTERIM_EVALUATION
        if final:
            games, stream = settings.games, Stream.FINAL_EVALUATION
        rows = assess(task, self.policy(), games, stream.of(task.config.seed), baselines=final, watch=watch)
        result = evaluation_result(as_metrics(task, rows, "final" if final else "eval"), rows, own_rows(task, rows))
        self.notify("on_evaluate_end", metrics_logger=self.metrics, evaluation_metrics=result)
        return result

    def policy(self) -> Policy:
        """A copy of the networks as they are now."""
        cluster = self.task.config.cluster
        device = "cuda" if cluster.gpus and cluster.has_local_learner else "cpu"
        return Policy(self.task.description, self.driver.weights(), device)

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> MaskedModule | None:
        """A copy of one network as it is now."""
        if module_id not in (names := self.task.network_names):
            return None
        index = names.index(module_id)
        return MaskedModule.of(self.task.description.blueprints[index], self.driver.weights()[index])

    def get_weights(self, policies: Sequence[str] | None = None) -> dict[str, Weights]:
        weights = dict(zip(self.task.network_names, copy.deepcopy(self.driver.weights()), strict=True))
        return {name: weights[name] for name in policies or weights}

    def set_weights(self, weights: Mapping[str, Weights]) -> None:
        if unknown := weights.keys() - (now := self.get_weights()).keys():
            raise InputError(f"set_weights: there is no module {unknown.pop()!r}; there are {', '.join(now)}")
        self.driver.load_learnt(list({**now, **weights}.values()), self.driver.moments())

    def get_state(self, components: Any = None, **kwargs: Any) -> dict[str, Any]:
        """In the format of a run's checkpoints."""
        return {
            "format": CHECKPOINT_FORMAT,
            "config": self.task.config.plain(),
            "ledger": {"seconds": self.seconds},
            "algorithm": self.driver.plain_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        state = upgraded(state, "this checkpoint")
        if problems := [each for each in unresumable(state["config"], self.task.config) if not each.startswith("seed")]:
            raise InputError("\n".join(["the checkpoint does not fit this config.", *problems]))
        self.go_on_from(fitted(state, self.task.config))
        self.notify("on_checkpoint_loaded")

    def go_on_from(self, checkpoint: Mapping[str, Any]) -> None:
        self.driver.load_state(checkpoint["algorithm"])
        self.seconds, self._iteration = checkpoint["ledger"].get("seconds", 0.0), self.driver.counters.updates

    def get_checkpointable_components(self) -> list[Any]:
        return []

    def save_to_path(self, path: StrPath | None = None, **kwargs: Any) -> str:
        """With each module where RLlib has it, and on a local disk with a policy for `load_policy`."""
        is_local = "://" not in str(path) and not kwargs.get("filesystem")
        saved: str = super().save_to_path(_absolute(path, **kwargs) if path else None, **kwargs)
        for name in self.task.network_names:
            module: Any = self.get_module(name)
            place = f"{saved if is_local else path}/learner_group/learner/rl_module/{name}"
            module.save_to_path(place, filesystem=kwargs.get("filesystem"))
        if is_local:
            save_policy(self.policy(), Path(saved, POLICY))
        self.notify("on_checkpoint_saved", path=Path(saved))
        return saved

    def restore_from_path(self, path: StrPath, *args: Any, **kwargs: Any) -> None:
        Checkpointable.restore_from_path(self, _absolute(path, **kwargs), *args, **kwargs)

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        self.save_to_path(checkpoint_dir)

    def load_checkpoint(self, checkpoint_dir: Any) -> None:
        self.restore_from_path(checkpoint_dir)


def _own_workers(config: GridarenaConfig) -> Workers:
    """As in RLlib, a Ray that has to be started for them stays up, for other algorithms to share."""
    task = checked_task(config.train_config())
    hooks, cluster = Hooks.of(task.config.hooks, config.hooks()), task.config.cluster
    if cluster.address and not embedded.is_running():
        join(cluster, code_of(task, hooks))
    elif bundles(cluster) and not embedded.is_running():
        cpus = max(available_cpus(), sum(bundle["CPU"] for bundle in bundles(cluster)))
        embedded.start_local_ray(cpus, torch.cuda.device_count(), 4 * cluster.runners * trajectory_bytes(task))
    return Workers.send_for(task, hooks, warnings.warn)


def _absolute(path: StrPath, filesystem: Any = None, **_: Any) -> str:
    """RLlib takes no relative path."""
    return os.fspath(path) if filesystem or "://" in str(path) else str(Path(path).expanduser().absolute())
