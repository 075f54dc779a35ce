"""The RLlib `Algorithm`. It holds the state of training, and hears from the Learners once an iteration."""

import bisect
import contextlib
import copy
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from ray.rllib.algorithms import Algorithm
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.utils import force_list
from ray.rllib.utils.checkpoints import Checkpointable
from ray.tune import PlacementGroupFactory, Trainable

from gridarena.cluster import embedded
from gridarena.cluster.joining import join
from gridarena.cluster.workers import describe_room
from gridarena.errors import InputError
from gridarena.machine import available_cpus
from gridarena.models.network import Weights
from gridarena.models.places import POLICY, StrPath
from gridarena.models.rl_module import MaskedModule
from gridarena.models.storage import save_policy
from gridarena.tally import Tally
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.algorithms.optimizer import Moments
from gridarena.training.checks import checked_task
from gridarena.training.collect.collector import Summary
from gridarena.training.collect.league import League, Opponent
from gridarena.training.counters import Counters
from gridarena.training.distributed.launch import Workers, bundles, code_of
from gridarena.training.distributed.sampling import Sampling, share_out
from gridarena.training.hooks import Hooks
from gridarena.training.initialization import first_checkpoint
from gridarena.training.resources import trajectory_bytes
from gridarena.training.resume import fitted
from gridarena.training.rllib.config import GridarenaConfig
from gridarena.training.rllib.results import training_result
from gridarena.training.rllib.trainee import Trainee


class Gridarena(Trainee, Algorithm):  # type: ignore[misc]
    """RLlib's checkpoints name this class, so it stays where it is."""

    config: GridarenaConfig

    def __init__(self, config: Any = None, env: Any = None, workers: Workers | None = None, **kwargs: Any) -> None:
        """With `workers` it is part of a run, which goes on to give it a state."""
        self._workers, self._is_part_of_a_run = workers, workers is not None
        self.counters = Counters()
        self._weights: list[Weights] | None = None
        self._latest: dict[str, float] = {}
        # With no Ray running, RLlib would find this machine's address by the route to a public one.
        with contextlib.ExitStack() as self._until_set_up:
            if not embedded.is_running():
                self._until_set_up.enter_context(embedded.on_loopback())
            super().__init__(config, env, **kwargs)

    def setup(self, config: Any) -> None:
        self._until_set_up.close()
        self._workers = self._workers or _own_workers(config)
        self.task, self.hooks, warn, self._learners, runners = self._workers
        self._sampling = Sampling(runners, warn) if runners.size else None
        self.config = config.copy(copy_frozen=False).showing(self.task)
        self.config.freeze()
        self._config_dict = self.config.to_dict()
        if not self._is_part_of_a_run:
            self.set_state(first_checkpoint(self.task))
        self.notify("on_algorithm_init", metrics_logger=self.metrics)

    def train(self) -> dict[str, Any]:
        return dict(Algorithm.train(self))

    def step(self) -> dict[str, Any]:
        """One rollout, and learning from it."""
        if self._workers is None:
            raise RuntimeError("this algorithm has been stopped; build another, or load a checkpoint")
        if len(self._learners.ready()) > len(self._learners.members):  # a successor has arrived
            self._load(self.get_state())
        config, now, before, started = self.task.config, self.counters, copy.copy(self.counters), time.perf_counter()
        schedule = self._schedule()
        figures, tallies = self._learn_from(self._sampling, schedule) if self._sampling else self._iterate(schedule)
        self._weights = None
        figures = self._clock(schedule, time.perf_counter() - started) | figures | Tally.merge(tallies).means()
        figures["cluster/learners"] = len(tallies)
        self._latest |= figures
        result = training_result(figures, self._latest, before, now, self.task.network_names)
        if (interval := self.config.evaluation_interval) and now.updates % interval == 0:
            result["evaluation"] = self.evaluate()
        is_spent = bool(config.stop.steps or config.stop.seconds) and self.spent() >= 1
        return result | {"training_iteration": now.updates, "done": is_spent}

    def _iterate(self, schedule: Schedule) -> tuple[dict[str, float], Sequence[Tally]]:
        opponents = self._prepare_rollout()
        summaries, tallies = zip(*self._learners.all(lambda learner: learner.iterate(opponents, schedule)), strict=True)
        return self._count(summaries), tallies

    def _learn_from(self, sampling: Sampling, schedule: Schedule) -> tuple[dict[str, float], Sequence[Tally]]:
        def request() -> None:
            opponents, weights = self._prepare_rollout(), self.weights()
            iteration, steps = self.counters.updates, self.counters.agent_steps
            sampling.request(iteration, lambda runner: runner.play(weights, opponents, iteration, steps))

        started = time.perf_counter()
        if not sampling.is_busy:
            request()
        summaries, trajectories = zip(*sampling.collect(), strict=True)
        stage, figures = self.counters.stage, self._count(summaries)
        if self.task.config.cluster.overlap:
            request()
        sent = len(summaries) * trajectory_bytes(self.task) / max(1, self.counters.agent_steps - schedule.agent_steps)
        figures |= {"cluster/runners": len(summaries), "cluster/bytes_per_step": sent}
        figures["speed/sampling_seconds"] = time.perf_counter() - started
        games = self.task.games_of(self.task.source_at(stage, schedule.iteration))
        shares = share_out(trajectories, games, len(self._learners.members))
        return figures, self._learners.each(lambda learner, own: learner.learn_from(own, stage, schedule), shares)

    def _prepare_rollout(self) -> list[Opponent]:
        """Move the curriculum and the league on."""
        counters, ends = self.counters, [stage.until_steps for stage in self.task.config.curriculum]
        if (stage := bisect.bisect(ends, counters.agent_steps)) != counters.stage:
            counters.stage = stage
            self._start_games([], {})
        self._league.recruit(self.weights, counters.agent_steps)
        return self._league.opponents()

    def _count(self, summaries: Sequence[Summary]) -> dict[str, float]:
        """Take in the rollouts of all collectors, and return their figures."""
        for summary in summaries:
            self.task.source.warnings |= summary.warnings
        in_play = set().union(*(summary.opponents_in_play for summary in summaries))
        self._league.record(Tally.merge(summary.scores for summary in summaries), in_play)
        return self.counters.count(summaries, self.task) | self._league.metrics()

    def notify(self, event: str, **arguments: Any) -> None:
        super().notify(event, **arguments)
        for call in force_list(vars(self.config).get(f"callbacks_{event}")):
            call(algorithm=self, **arguments)

    def weights(self) -> list[Weights]:
        if self._weights is None:
            self._weights = self._learners.first(lambda learner: learner.weights())
        return self._weights

    def _own_state(self) -> dict[str, Any]:
        learners, sampling = self._learners, self._sampling
        return {
            "moments": learners.first(lambda learner: learner.moments()),
            "references": learners.first(lambda learner: learner.references()),
            "league": self._league.state(),
            "collectors": sampling.states() if sampling else learners.all(lambda learner: learner.games_state()),
        }

    def _load_own(self, checkpoint: Mapping[str, Any]) -> None:
        own = checkpoint["algorithm"]
        self._iteration, self._league = self.counters.updates, League(self.task.config.opponents, own.get("league"))
        self._connect_learners()
        self._load_learnt(own["weights"], own.get("moments"), own.get("references", ()))
        self._start_games(fitted(checkpoint, self.task.config), own.get("first_pool", {}))

    def _connect_learners(self) -> None:
        """At first it waits for all, as it does on one machine. After a loss on a cluster, any one will do."""
        learners, cluster = self._learners, self.task.config.cluster
        if not (learners.members and cluster.address):
            learners.require_all("Learners")
        if not (members := learners.ready(cluster.patience_seconds)):
            raise InputError(
                f"cluster: no Learner has come back within cluster.patience_seconds={cluster.patience_seconds:g}. "
                f"{describe_room()}. The same command resumes the run from its last checkpoint"
            )
        learners.members = members
        if len(members) == 1:
            learners.first(lambda learner: learner.peers.leave())
        else:
            addresses = learners.all(lambda learner: learner.peers.listen())
            learners.each(lambda learner, rank: learner.peers.join(rank, addresses), range(len(members)))

    def _load_learnt(
        self, weights: list[Weights], moments: list[Moments] | None, references: Sequence[Weights] = ()
    ) -> None:
        self._weights = None
        self._learners.all(lambda learner: learner.load_learnt(weights, moments, references))

    def _start_games(self, states: Sequence[dict[str, Any]], new: dict[str, Any]) -> None:
        """Collectors for which there is no state start from `new`. States for which there is none are given up."""
        stage, iteration, count = self.counters.stage, self.counters.updates, self.task.config.cluster.collector_count
        states = [*states, *[new] * count][:count]
        if self._sampling:
            self._sampling.start(stage, iteration, states)
        else:
            starts = [(stage, rank, iteration, state) for rank, state in enumerate(states)]
            self._learners.each(lambda learner, start: learner.start_games(*start), starts)

    # The rest is RLlib's interface.

    @classmethod
    def get_default_config(cls) -> GridarenaConfig:
        return GridarenaConfig()

    @classmethod
    def default_resource_request(cls, config: Any) -> PlacementGroupFactory:
        """Within a trial, `auto` is one Learner."""
        given = config if isinstance(config, GridarenaConfig) else GridarenaConfig().update_from_dict(config)
        cluster = given.train_config().cluster
        own = {"CPU": cluster.cpus or 1, "GPU": cluster.gpus if cluster.has_local_learner else 0}
        return PlacementGroupFactory([own, *bundles(cluster)], given.placement_strategy)  # type: ignore[list-item]

    def _setup_logdir(self) -> None:
        """Outside Tune, RLlib would leave an empty folder in the user's home."""
        if self._storage:
            super()._setup_logdir()  # type: ignore[no-untyped-call]

    def cleanup(self) -> None:
        self.request_stop()
        if self._workers and not self._is_part_of_a_run:
            self._workers.close()
            self._workers = None

    def get_auto_filled_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """RLlib would copy the whole config for each result, while all other Learners wait."""
        return Trainable.get_auto_filled_metrics(self, *args, **kwargs) | {"config": self._config_dict}

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> MaskedModule | None:
        """A copy of one network as it is now."""
        if module_id not in (names := self.task.network_names):
            return None
        index = names.index(module_id)
        return MaskedModule.of(self.task.description.blueprints[index], self.weights()[index])

    def get_weights(self, policies: Sequence[str] | None = None) -> dict[str, Weights]:
        weights = dict(zip(self.task.network_names, copy.deepcopy(self.weights()), strict=True))
        return {name: weights[name] for name in policies or weights}

    def set_weights(self, weights: Mapping[str, Weights]) -> None:
        if unknown := weights.keys() - (now := self.get_weights()).keys():
            raise InputError(f"set_weights: there is no module {unknown.pop()!r}; there are {', '.join(now)}")
        self._load_learnt(list({**now, **weights}.values()), self._learners.first(lambda learner: learner.moments()))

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
