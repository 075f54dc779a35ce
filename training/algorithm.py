"""The RLlib algorithm: PPO over columns."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from gridarena.models.network import Weights
from gridarena.models.rl_module import MaskedModule
from gridarena.training.lagrangian import next_multiplier
from gridarena.training.league import League
from gridarena.training.learner import Batches, ColumnarLearner, Lesson
from gridarena.training.learners import Learners
from gridarena.training.plan import MINIBATCHES, Plan
from gridarena.training.runner import ColumnarRunner, Orders, Outset, module_name
from gridarena.training.runners import LocalRunner, RemoteRunners, Runners
from gridarena.training.sampler import COLLISIONS, Sample
from gridarena.training.tally import Tally

METRICS = "gridarena"


def _rllib_config(plan: Plan) -> PPOConfig:
    """RLlib builds the local runner and Learner. Remote ones are our own, so that losing one is no failure."""
    cluster, names = plan.config.cluster, [module_name(network) for network in range(plan.networks)]
    model_config = {"blueprint": plan.description.network.plain()}
    specs = {name: RLModuleSpec(MaskedModule, model_config=model_config) for name in names}
    return (
        PPOConfig()
        .environment(env="gridarena", env_config=plan.config.plain())
        .env_runners(env_runner_cls=ColumnarRunner, num_env_runners=0, create_local_env_runner=True)
        .learners(learner_class=ColumnarLearner, num_gpus_per_learner=0 if cluster.learners else cluster.gpus)
        .multi_agent(policies=set(names), policy_mapping_fn=lambda *_, **__: names[0])
        .debugging(log_level="ERROR", log_sys_usage=False)
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs))
    )


class ColumnarPPO(PPO):
    """`train()` plays one rollout and learns from it. Its result has that iteration's figures under METRICS."""

    def __init__(self, plan: Plan, warn: Callable[[str], None]) -> None:
        """Ray must be running already: RLlib would start it with its own, less private, settings."""
        for chatty in ("ray.rllib", "ray._common.deprecation"):  # about RLlib's own APIs, which a user cannot change
            logging.getLogger(chatty).setLevel(logging.ERROR)
        torch.set_num_threads(plan.threads)
        super().__init__(_rllib_config(plan))
        self._plan, cluster = plan, plan.config.cluster
        group: Any = self.learner_group
        local_runner: Any = self.env_runner
        self._learner: ColumnarLearner = next(iter(group.foreach_learner(lambda learner: learner))).get()
        self._runners: Runners = (
            RemoteRunners(self.config, cluster, warn) if cluster.runners else LocalRunner(local_runner)
        )
        self._learners = Learners(
            self._learner, self.config, MultiRLModuleSpec.from_module(self._learner.module), cluster, warn
        )
        self._league = League(plan.config.opponents)
        self._figures: dict[str, float] = {}
        self.agent_steps = self.updates = self._stage = self._collisions = 0
        self._multiplier = 0.0

    def _setup_logdir(self) -> None:
        """RLlib would leave an empty folder in the user's home for every run."""

    def begin(self, weights: Sequence[Weights], pool: dict[str, Any]) -> None:
        """`pool` is the state that every sampler starts from."""
        self._learner.load_weights(weights)
        self._start([pool] * max(1, self._plan.config.cluster.runners))

    def resume(self, state: Mapping[str, Any]) -> None:
        """`begin`, from a `plain_state`."""
        self.agent_steps, self.updates, self._stage = state["agent_steps"], state["updates"], state.get("stage", 0)
        self._multiplier, self._collisions = state["multiplier"], state["collisions"]
        self._learner.load_memory(state)
        self._league.load(state["league"])
        self._start([runner["sampler"] for runner in state["runners"]])

    def plain_state(self) -> dict[str, Any]:
        """All that a resume needs, as arrays and JSON. RLlib's own checkpoints are pickles, and hold less."""
        return {
            "agent_steps": self.agent_steps,
            "updates": self.updates,
            "stage": self._stage,
            "multiplier": self._multiplier,
            "collisions": self._collisions,
            **self._learner.memory(),
            "league": self._league.state(),
            "runners": [{"sampler": state} for state in self._runners.states()],
        }

    def weights(self) -> list[Weights]:
        return self._learner.weights()

    def iterate(self) -> dict[str, float]:
        """`train()`, with only our own figures."""
        train: Callable[[], dict[str, Any]] = self.train
        figures: dict[str, float] = train()[METRICS]
        return figures

    def step(self) -> dict[str, Any]:
        return {**super().step(), METRICS: self._figures}

    def training_step(self) -> None:
        started, config = time.perf_counter(), self._plan.config
        if not self._runners.is_busy:
            self._request()
        samples = self._runners.collect()
        seed = int(np.random.default_rng(self._plan.seed(MINIBATCHES, self.updates)).integers(2**63))
        lesson = Lesson(config.algo, *config.algo.annealed(self.agent_steps), seed, self._multiplier)
        figures = self._take_in(samples)
        if config.cluster.overlap:
            self._request()
        sampled = time.perf_counter()

        losses = self._learners.learn(self._batches(samples), lesson)
        self._figures = {
            **figures,
            **({"cluster/learners": self._learners.count} if config.cluster.learners else {}),
            **{f"train/{name}": value for name, value in losses.items()},
            "train/lr": lesson.lr,
            "speed/sampling_seconds": sampled - started,
            "speed/learning_seconds": time.perf_counter() - sampled,
        }

    def cleanup(self) -> None:
        self._runners.stop()
        self._learners.stop()
        super().cleanup()

    def _start(self, states: Sequence[dict[str, Any]]) -> None:
        self._runners.start(Outset(self._stage, self.updates), states)
        self._learners.start()

    def _request(self) -> None:
        if (stage := self._plan.stage_at(self.agent_steps)) != self._stage:
            self._stage = stage
            self._runners.start(Outset(stage, self.updates))
        weights = self.weights()
        self._league.recruit(weights, self.agent_steps)
        self._runners.request(Orders(weights, self._league.entrants()))

    def _take_in(self, samples: Sequence[Sample]) -> dict[str, float]:
        """Count the runners' rollouts, and return their figures."""
        config, agent_steps = self._plan.config, sum(sample.agent_steps for sample in samples)
        self.updates += 1
        self.agent_steps += agent_steps
        in_play = set().union(*(sample.opponents_in_play for sample in samples))
        self._league.record(Tally.merge(sample.scores for sample in samples), in_play)
        games = Tally.merge(sample.metrics for sample in samples)
        figures = {"game/finished": games.counts["game/turns"], **games.means(), **self._league.metrics()}
        if self._plan.source.has_costs:
            self._collisions += round(games.sums.get(COLLISIONS, 0))
            self._multiplier = next_multiplier(self._multiplier, figures.get("game/cost"), config.safety)
            figures["safety/collisions"] = self._collisions
        if config.safety.method == "lagrangian":
            figures["safety/multiplier"] = self._multiplier
        if config.replay.fraction:
            figures["replay/pool_size"] = sum(sample.pool_size for sample in samples)
        if config.curriculum:
            figures["curriculum/stage"] = self._stage
        if config.cluster.runners:
            sent = sum(column.nbytes for sample in samples for column in sample.columns.values())
            figures |= {"cluster/runners": len(samples), "cluster/bytes_per_step": sent / max(1, agent_steps)}
        return figures

    def _batches(self, samples: Sequence[Sample]) -> Batches:
        parts = [sample.columns for sample in samples if sample.columns]
        if not parts:
            return {}
        joined = (
            parts[0] if len(parts) == 1 else {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        )
        batches = {}
        for network in np.unique(joined["networks"]):
            rows = joined["networks"] == network if self._plan.networks > 1 else slice(None)
            batches[module_name(network)] = {
                name: column[rows] for name, column in joined.items() if name != "networks"
            }
        return batches
