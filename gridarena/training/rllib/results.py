"""Our figures under the keys that RLlib's users and tools look for."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from gridarena.training.assessment import Row
from gridarena.training.counters import Counters

OURS = "gridarena"
_EPISODES = {"episode_return_mean": "game/return", "episode_len_mean": "game/turns"}
_LEARNER = {
    "policy_loss": "policy_loss",
    "vf_loss": "value_loss",
    "total_loss": "loss",
    "entropy": "entropy",
    "mean_kl_loss": "kl",
    "vf_explained_var": "explained_variance",
    "gradients_default_optimizer_global_norm": "grad_norm",
}
_OTHER_LEARNERS = {  # where one has two for the same figure, these count
    "mean_pi_loss": "policy_loss",
    "mean_vf_loss": "value_loss",
    "qf_loss": "value_loss",
    "default_optimizer_learning_rate": "lr",
    "curr_entropy_coeff": "entropy_bonus",
}


def training_result(
    figures: Mapping[str, float], latest: Mapping[str, float], before: Counters, now: Counters, modules: Sequence[str]
) -> dict[str, Any]:
    """`latest` has the last known value of each figure, for an iteration in which no game has ended."""

    def learner(module: str) -> dict[str, float]:
        prefix = f"train/{module}/" if len(modules) > 1 else "train/"
        return {theirs: figures.get(prefix + ours, math.nan) for theirs, ours in _LEARNER.items()} | {
            "default_optimizer_learning_rate": figures["train/lr"],
            "curr_entropy_coeff": figures["train/entropy_bonus"],
        }

    return {
        "env_runners": {
            **{theirs: latest.get(ours, math.nan) for theirs, ours in _EPISODES.items()},
            "num_episodes": now.episodes - before.episodes,
            "num_episodes_lifetime": now.episodes,
            "num_env_steps_sampled": now.env_steps - before.env_steps,
            "num_env_steps_sampled_lifetime": now.env_steps,
            "num_agent_steps_sampled": {"learning_seats": now.agent_steps - before.agent_steps},
            "num_agent_steps_sampled_lifetime": {"learning_seats": now.agent_steps},
        },
        "learners": {module: learner(module) for module in modules},
        "num_env_steps_sampled_lifetime": now.env_steps,
        "timers": {
            "env_runner_sampling_timer": figures["speed/sampling_seconds"],
            "learner_update_timer": figures["speed/learning_seconds"],
        },
        OURS: dict(figures),
    }


def learner_figures(result: Mapping[str, Any], modules: Sequence[str]) -> dict[str, float]:
    """The other way round: those of one of RLlib's own algorithms, under our names."""
    figures: dict[str, list[float]] = {}
    for module in modules:
        given = result.get("learners", {}).get(module, {})
        own = {ours: given[theirs] for theirs, ours in (_LEARNER | _OTHER_LEARNERS).items() if theirs in given}
        for prefix in ("train/", f"train/{module}/") if len(modules) > 1 else ("train/",):
            for name in (name for name, value in own.items() if math.isfinite(value)):
                figures.setdefault(prefix + name, []).append(float(own[name]))
    return {name: statistics.fmean(values) for name, values in figures.items()}


def evaluation_result(figures: Mapping[str, float], own: Sequence[Row], others: Sequence[Row]) -> dict[str, Any]:
    """`own` are the policy's rows: one, or one against each opponent."""

    def mean(key: str) -> float:
        return statistics.fmean(row[key] for row in own) if own else math.nan

    episodes = {"episode_return_mean": mean("return_mean"), "episode_len_mean": mean("turns_mean")}
    episodes["num_episodes"] = sum(row["games"] for row in own)
    return {"env_runners": episodes, OURS: dict(figures), "table": [*own, *others]}
