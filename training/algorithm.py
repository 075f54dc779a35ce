"""The RLlib algorithm: PPO over columns."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch

from gridarena.models.network import Weights
from gridarena.models.rl_module import TEAMMATES, MaskedModule
from gridarena.training.config import TrainConfig
from gridarena.training.lagrangian import next_multiplier
from gridarena.training.league import League
from gridarena.training.learner import ColumnarLearner, Lesson
from gridarena.training.plan import MINIBATCHES, Plan
from gridarena.training.runner import ColumnarRunner, module_name
from gridarena.training.sampler import COLLISIONS, Sample
from gridarena.training.tally import Tally

T = TypeVar("T")
METRICS = "gridarena"
_LEARNT_FROM = (
    "planes",
    "features",
    "mask",
    "actions",
    "log_probabilities",
    "advantages",
    "value_targets",
    TEAMMATES,
)


def build_algorithm(plan: Plan) -> "ColumnarPPO":
    """Ray must be running already: RLlib would start it with its own, less private, settings."""
    torch.set_num_threads(plan.threads)
    names = [module_name(network) for network in range(plan.networks)]
    model_config = {"blueprint": plan.description.network.plain()}
    specs = {name: RLModuleSpec(MaskedModule, model_config=model_config) for name in names}
    config = (
        PPOConfig()
        .environment(env="gridarena", env_config=plan.config.plain())
        .env_runners(env_runner_cls=ColumnarRunner, num_env_runners=0, create_local_env_runner=True)
        .learners(learner_class=ColumnarLearner, num_learners=0, num_gpus_per_learner=plan.config.cluster.gpus)
        .multi_agent(policies=set(names), policy_mapping_fn=lambda *_, **__: names[0])
        .debugging(log_level="ERROR")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs))
    )
    return ColumnarPPO(config)


class ColumnarPPO(PPO):
    """`train()` plays one rollout and learns from it. Its result has that iteration's figures under METRICS."""

    def setup(self, config: Any) -> None:
        super().setup(config)
        self._plan = Plan(TrainConfig.parse(config.env_config))
        self._league = League(self._plan.config.opponents)
        self._figures: dict[str, float] = {}
        self.agent_steps = 0
        self.updates = 0
        self._multiplier, self._collisions = 0.0, 0

    def _setup_logdir(self) -> None:
        """RLlib would leave an empty folder in the user's home for every run."""

    def training_step(self) -> None:
        started = time.perf_counter()
        weights = self.weights()
        self._league.recruit(weights, self.agent_steps)
        opponents = self._league.entrants()
        samples = self._on_runners(lambda runner: runner.sample(weights=weights, opponents=opponents))
        sampled = time.perf_counter()

        algo = self._plan.config.algo
        seed = int(np.random.default_rng(self._plan.seed(MINIBATCHES, self.updates)).integers(2**63))
        lesson = Lesson(algo, *algo.annealed(self.agent_steps), seed, self._multiplier)
        learners: Any = self.learner_group
        losses = learners.update(batch=self._batch(samples), lesson=lesson)[0]

        self.updates += 1
        self.agent_steps += sum(sample.agent_steps for sample in samples)
        in_play = set().union(*(sample.opponents_in_play for sample in samples))
        self._league.record(Tally.merge(sample.scores for sample in samples), in_play)
        games = Tally.merge(sample.metrics for sample in samples)
        self._figures = {
            "game/finished": games.counts["game/turns"],
            **games.means(),
            **self._league.metrics(),
            **self._take_in_costs(games),
            **{f"train/{name}": value for name, value in losses.items()},
            "train/lr": lesson.lr,
            "speed/sampling_seconds": sampled - started,
            "speed/learning_seconds": time.perf_counter() - sampled,
        }

    def _take_in_costs(self, games: Tally) -> dict[str, float]:
        if not self._plan.source.has_costs:
            return {}
        safety = self._plan.config.safety
        self._collisions += round(games.sums.get(COLLISIONS, 0))
        self._multiplier = next_multiplier(self._multiplier, games.means().get("game/cost"), safety)
        figures: dict[str, float] = {"safety/collisions": self._collisions}
        return figures | ({"safety/multiplier": self._multiplier} if safety.method == "lagrangian" else {})

    def iterate(self) -> dict[str, float]:
        """`train()`, with only our own figures."""
        train: Callable[[], dict[str, Any]] = self.train
        figures: dict[str, float] = train()[METRICS]
        return figures

    def step(self) -> dict[str, Any]:
        return {**super().step(), METRICS: self._figures}

    def _batch(self, samples: Sequence[Sample]) -> MultiAgentBatch:
        parts = [sample.columns for sample in samples if sample.columns]
        batches = {}
        for network in range(self._plan.networks):
            chosen = [part["networks"] == network for part in parts]
            if any(rows.any() for rows in chosen):
                batches[module_name(network)] = SampleBatch(
                    {
                        name: np.concatenate([part[name][rows] for part, rows in zip(parts, chosen, strict=True)])
                        for name in _LEARNT_FROM
                        if name in parts[0]
                    }
                )
        return MultiAgentBatch(batches, sum(sample.agent_steps for sample in samples))

    def weights(self) -> list[Weights]:
        return self._on_learner(ColumnarLearner.weights)

    def load_weights(self, weights: Sequence[Weights]) -> None:
        self._on_learner(lambda learner: learner.load_weights(weights))

    def plain_state(self) -> dict[str, Any]:
        """All that a resume needs, as arrays and JSON. RLlib's own checkpoints are pickles, and hold less."""
        return {
            "agent_steps": self.agent_steps,
            "updates": self.updates,
            "multiplier": self._multiplier,
            "collisions": self._collisions,
            "weights": self.weights(),
            "moments": self._on_learner(ColumnarLearner.moments),
            "league": self._league.state(),
            "runners": self._on_runners(ColumnarRunner.get_state),
        }

    def load_plain_state(self, state: Mapping[str, Any]) -> None:
        self.agent_steps, self.updates = state["agent_steps"], state["updates"]
        self._multiplier, self._collisions = state["multiplier"], state["collisions"]
        self.load_weights(state["weights"])
        self._on_learner(lambda learner: learner.load_moments(state["moments"]))
        self._league.load(state["league"])
        self._on_runners(lambda runner: runner.set_state(state["runners"][runner.worker_index]))

    def _on_learner(self, call: Callable[[ColumnarLearner], T]) -> T:
        learners: Any = self.learner_group
        result: T = next(iter(learners.foreach_learner(call))).get()
        return result

    def _on_runners(self, call: Callable[[ColumnarRunner], T]) -> list[T]:
        runners: Any = self.env_runner_group
        results: list[T] = runners.foreach_env_runner(call)
        if not results:
            raise RuntimeError("no runner answered")  # RLlib would go on with an empty iteration
        return results
