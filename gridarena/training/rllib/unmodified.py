"""One of RLlib's own algorithms, with its runners and Learners, as what a run trains."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import numpy as np
import torch
from ray.rllib.algorithms import Algorithm
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from ray.rllib.utils.schedules.scheduler import Scheduler
from torch.utils._pytree import tree_map_only

from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.cluster.workers import describe_room, free_cpus, require_room
from gridarena.errors import InputError
from gridarena.models.network import Weights
from gridarena.rllib.figures import figures_in
from gridarena.rllib.saving import networks_of, on_learners
from gridarena.tally import Tally
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.collect.collector import Summary
from gridarena.training.config import AUTO
from gridarena.training.counters import Counters
from gridarena.training.distributed.launch import bundles_with, code_of
from gridarena.training.distributed.sampling import NoRunnerError
from gridarena.training.hooks import ON_ROLLOUTS, Hooks
from gridarena.training.planning import placed
from gridarena.training.resources import learner_threads, trajectory_bytes
from gridarena.training.rllib.results import OURS, learner_figures
from gridarena.training.rllib.trainee import Trainee
from gridarena.training.rllib.unmodified_config import config_for, remote_learners
from gridarena.training.seeds import Stream
from gridarena.training.task import Task

_TURNS = "num_env_steps_sampled_lifetime"


class Unmodified(Trainee):
    rllib: Any
    """RLlib's `Algorithm`. It is built when it is given a state."""

    def __init__(self, task: Task, hooks: Hooks, warn: Callable[[str], None]) -> None:
        self.task, self.hooks, self.metrics, self.counters = task, hooks, MetricsLogger(root=True), Counters()
        self._warn, self._runners = warn, task.config.cluster.runners
        self._built = contextlib.ExitStack()
        self._weights: list[Weights] | None = None
        self.notify("on_algorithm_init", metrics_logger=self.metrics)

    def train(self) -> dict[str, Any]:
        schedule, started = self._schedule(), time.perf_counter()
        rates = self._follow(schedule)
        result, self._weights = dict(self.rllib.train()), None
        figures = self._count(figures_in(result), int(result.get(_TURNS, 0)))
        figures = self._clock(schedule, time.perf_counter() - started) | figures | rates
        figures |= learner_figures(result, self.task.network_names) | self._workers()
        result |= {OURS: figures, "training_iteration": self.counters.updates, "done": self.spent() >= 1}
        self.log_result(result)
        return result

    def weights(self) -> list[Weights]:
        if self._weights is None:
            networks = networks_of(self.rllib)
            self._weights = [networks[name][1] for name in self.task.network_names]
        return self._weights

    def close(self) -> None:
        self._built.close()

    def _count(self, games: Tally, turns_so_far: int) -> dict[str, float]:
        """RLlib returns an empty iteration if no runner has answered."""
        if not (steps := round(games.pop("agent_steps"))):
            raise NoRunnerError(describe_room())
        envs = self.task.config.algo.games * self.task.config.cluster.collector_count
        pool_size = round(games.means().get("replay/pool_size", 0) * envs)
        turns = turns_so_far - self.counters.env_steps
        return self.counters.count([Summary(steps, turns, games, Tally(), set(), pool_size, {})], self.task)

    def _workers(self) -> dict[str, float]:
        runners = self.rllib.env_runner_group.num_healthy_remote_workers() if self.rllib.env_runner_group else 0
        if runners < self._runners:
            self._warn(f"a runner is lost; going on with {runners}, until there is room for another")
        self._runners = runners
        return {"cluster/learners": self.task.config.cluster.learner_count, "cluster/runners": runners}

    def _follow(self, schedule: Schedule) -> dict[str, float]:
        """RLlib's own schedules know no seconds. One that is among the options is left to it."""
        algo = self.task.config.algo
        epsilon = algo.epsilon.at(schedule.progress) if algo.epsilon and "epsilon" not in algo.options else None

        def follow(learner: Any) -> None:
            for name, module in learner.module.items():
                if "lr" not in algo.options:
                    optimizer = learner.get_optimizer(name)
                    learner._optimizer_lr_schedules.pop(optimizer, None)
                    for group in optimizer.param_groups:
                        group["lr"] = schedule.lr
                if epsilon is not None:
                    module.unwrapped().network.distribution.epsilon.fill_(epsilon)
                if not algo.epsilon and "entropy_coeff" not in algo.options:
                    learner.entropy_coeff_schedulers_per_module[name] = Scheduler(schedule.entropy)

        on_learners(self.rllib, follow)
        return {} if epsilon is None else {"train/epsilon": epsilon}

    def _own_state(self) -> dict[str, Any]:
        names = self.task.network_names

        def moments(learner: Any) -> list[Any]:
            states = [learner.get_optimizer(name).state_dict()["state"] for name in names]
            return list(tree_map_only(torch.Tensor, lambda each: each.numpy(force=True).copy(), states))

        return {"moments": on_learners(self.rllib, moments)[0], "collectors": []}

    def _load_own(self, checkpoint: Mapping[str, Any]) -> None:
        own, names = checkpoint["algorithm"], self.task.network_names
        weights, moments = own["weights"], own.get("moments") or [{}] * len(names)

        def load(learner: Any) -> None:
            _end_with_its_thread(learner)
            for name, own_weights, own_moments in zip(names, weights, moments, strict=True):
                module, optimizer = learner.module[name].unwrapped(), learner.get_optimizer(name)
                for network in (module.network, *([module.target] if hasattr(module, "target") else [])):
                    network.load_weights(own_weights)
                optimizer.load_state_dict(
                    optimizer.state_dict() | {"state": tree_map_only(np.ndarray, torch.tensor, own_moments)}
                )

        self._build()
        on_learners(self.rllib, load)
        past = MetricsLogger()  # RLlib's own schedules go by these turns
        past.log_value(_TURNS, self.counters.env_steps, reduce="lifetime_sum", with_throughput=True)
        self.rllib.metrics.aggregate([past.reduce()], key="env_runners")
        state = {"rl_module": self.rllib.learner_group.get_weights(), _TURNS: self.counters.env_steps}
        # `sync_weights` does not wait, and is dropped if another is under way.
        self.rllib.env_runner_group.foreach_env_runner(lambda runner: runner.set_state(state))
        self._weights = None

    def _build(self) -> None:
        self.close()
        seed = Stream.GAMES.for_torch(self.task.config.seed, self.counters.updates) % 2**31
        config = config_for(self.task).debugging(seed=seed)
        with mock.patch.object(Algorithm, "_setup_logdir"):  # which leaves an empty folder in the user's home
            self.rllib = config.build_algo()
        self._built.callback(self.rllib.stop)
        torch.set_num_threads(learner_threads(self.task.config))


@contextlib.contextmanager
def running(task: Task, hooks: Hooks, warn: Callable[[str], None]) -> Iterator[Unmodified]:
    """With a Ray even if it needs no worker, since RLlib would start one that reaches out."""
    if own := [f"{name}.{method}" for method in ON_ROLLOUTS for name in hooks.methods(method)]:
        raise InputError(f"hooks: {own[0]} would never be called by RLlib's runners; wrap the env, or use algo=ppo")
    logging.getLogger("ray.rllib").setLevel(logging.ERROR)
    config_for(task)  # only to check it, before Ray starts
    cluster, needs = task.config.cluster, _bundles(task)
    cpus, gpus = (sum(bundle[kind] for bundle in needs) for kind in ("CPU", "GPU"))
    room = 16 * max(1, cluster.runners) * trajectory_bytes(task)
    # The workers' output stays out of sight, since RLlib fills it with warnings about itself. Errors come here anyway.
    with joined(cluster, code_of(task, hooks)) if cluster.address else local_ray(cpus or 1, gpus, room, False):
        if cluster.learners == AUTO:
            task = placed(task, free_cpus())
        if needs := _bundles(task):
            require_room(needs, "RLlib's runners and Learners", cluster.patience_seconds)
        with contextlib.closing(Unmodified(task, hooks, warn)) as algorithm:
            yield algorithm


def _bundles(task: Task) -> list[dict[str, int]]:
    return bundles_with(remote_learners(task.config.cluster), task.config.cluster)


def _end_with_its_thread(learner: Any) -> None:
    """APPO and IMPALA learn in a thread. If that died, RLlib would wait for it for ever."""
    if not (thread := getattr(learner, "_learner_thread", None)):
        return
    updated: threading.Event = learner._agg_event
    wait = updated.wait

    def wait_while_it_lives() -> None:
        while not wait(timeout=1):
            if not thread.is_alive():
                raise RuntimeError("RLlib's learner thread has died, of the error above")

    vars(updated)["wait"] = wait_while_it_lives
