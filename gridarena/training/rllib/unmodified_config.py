"""The config of one of RLlib's own algorithms, from that of a run."""

import difflib
import math
from typing import Any

from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec

from gridarena.envs.registry import locate
from gridarena.errors import InputError
from gridarena.keys import flatten
from gridarena.rllib import GameEnv, MaskedModule, log_figures
from gridarena.rllib.normalisation import Normalise
from gridarena.rllib.settings import Settings
from gridarena.training.config import AUTO, RLLIB_NAMES, Cluster
from gridarena.training.planning import moves_a_turn
from gridarena.training.rllib.config import ModuleOf
from gridarena.training.task import Task

FRAGMENTS_AN_ITERATION = 8  # of each runner, where an update follows every fragment
# The run could not be judged, saved or resumed with another value.
_THE_RUNS = ("env", "env_config", "policies", "policy_mapping_fn", "rl_module_spec", "seed", "dueling", "noisy")


def config_for(task: Task) -> AlgorithmConfig:
    """It has been validated, and needs no Ray yet."""
    algo, kind = task.config.algo, locate(task.config.algo.target, "algo._target_")
    config = kind.get_default_config() if isinstance(kind, type) and issubclass(kind, Algorithm) else None
    if not isinstance(config, PPOConfig | IMPALAConfig | DQNConfig):
        raise InputError(f"algo._target_: of RLlib's algorithms, PPO, APPO, IMPALA and DQN work, and not {algo.target}")
    if isinstance(config, DQNConfig) != (algo.epsilon is not None):
        raise InputError("algo.epsilon: DQN explores by that, and the others do not")
    ours = flatten(task.config.plain())
    same = {name: ours[key] for name, key in RLLIB_NAMES.items() if name in vars(config)}
    config.update_from_dict(same | _games(task) | _workers(task) | _batches(task, config))
    _add_modules(config, task)
    _add_options(config, algo.options)
    try:
        config.validate()
    except (ValueError, TypeError, AssertionError) as error:
        raise InputError(f"algo: RLlib refuses its settings: {error}") from None
    return config


def remote_learners(cluster: Cluster) -> int:
    """RLlib has one in this process, or all of them in others."""
    is_here = cluster.learners == AUTO or (cluster.has_local_learner and cluster.learner_count == 1)
    return 0 if is_here else cluster.learner_count


def _games(task: Task) -> dict[str, Any]:
    """Each env has a pool of its own."""
    settings = {key: value for key, value in task.config.plain().items() if key in Settings.model_fields}
    settings["replay"]["pool_size"] = math.ceil(task.config.replay.pool_size / task.config.algo.games)
    return {
        "env": GameEnv,
        "env_config": settings,
        "disable_env_checking": True,  # RLlib's check plays masked actions
        "normalize_actions": False,
        "callbacks_on_sample_end": log_figures,
        "callbacks_on_environment_created": _copy_nothing,
        "log_sys_usage": False,
    }


def _copy_nothing(*, env: Any, **_: Any) -> None:
    """A `GameEnv`'s observations are copies already."""
    env.copy = False


def _workers(task: Task) -> dict[str, Any]:
    """On one machine a runner's error ends the run. On a cluster it may be a lost node, so the others go on."""
    cluster = task.config.cluster
    return {
        "num_learners": remote_learners(cluster),
        "num_cpus_per_learner": cluster.cpus or 1,
        "restart_failed_env_runners": bool(cluster.address),
        "create_env_on_local_worker": bool(cluster.address),  # it plays while no runner is left
        "env_runner_health_probe_timeout_s": 0.1,  # it waits so long for a lost one, before every update
        "sample_timeout_s": cluster.patience_seconds,
    }


def _batches(task: Task, config: AlgorithmConfig) -> dict[str, Any]:
    """RLlib counts a game's turns where it samples, and a seat's steps where it learns."""
    algo, cluster = task.config.algo, task.config.cluster
    fragment, learners = algo.games * algo.rollout, cluster.learner_count
    turns = fragment * max(1, cluster.runners)
    settings: dict[str, Any] = {"lr": algo.lr, "entropy_coeff": algo.entropy, "min_time_s_per_iteration": 0}
    if isinstance(config, PPOConfig):
        size = math.ceil(turns / learners)  # RLlib refuses a larger minibatch, though a turn has several steps
        batch = {"_train_batch_size_per_learner": size, "minibatch_size": min(algo.minibatch, size)}
        return settings | batch | {"use_kl_loss": False, "vf_clip_param": math.inf}
    settings |= {"minibatch_size": None, "min_sample_timesteps_per_iteration": FRAGMENTS_AN_ITERATION * turns}
    if isinstance(config, IMPALAConfig):  # with no timeout it would take a core to ask for rollouts
        return settings | {"_train_batch_size_per_learner": fragment, "timeout_s_sampler_manager": 0.05}
    updates = algo.epochs * turns * moves_a_turn(task) / (algo.minibatch * learners)
    return settings | {
        "_train_batch_size_per_learner": algo.minibatch,
        "training_intensity": updates * algo.minibatch * learners / (fragment * (cluster.runners + 1)),
        "replay_buffer_config": {"type": "MultiAgentEpisodeReplayBuffer", "capacity": 50_000},
        "num_epochs": 1,
        "epsilon": None,  # ours follows the budget, which may be in seconds
        "dueling": False,
    }


def _add_modules(config: Any, task: Task) -> None:
    algo, specs = task.config.algo, {}
    for name, blueprint in zip(task.network_names, task.description.blueprints, strict=True):
        specs[name] = RLModuleSpec(MaskedModule, model_config={"blueprint": blueprint.plain()})
    config.multi_agent(policies=set(specs), policy_mapping_fn=ModuleOf.of(task))
    config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs))
    if algo.normalise_observations or algo.normalise_returns or algo.reward_scale != 1:
        config.learners(learner_connector=lambda *_: Normalise(algo.gamma, algo.reward_scale))


def _add_options(config: AlgorithmConfig, options: dict[str, Any]) -> None:
    """Some settings are properties, with an attribute of the same name behind an underscore."""
    known = {name.removeprefix("_"): name for name in vars(config)} | {name: name for name in vars(config)}
    for name, value in options.items():
        if name in _THE_RUNS:
            raise InputError(f"algo.options.{name}: the run sets this, from its env, model, algo.policies and seed")
        if name not in known:
            close = "".join(f"; did you mean {each}?" for each in difflib.get_close_matches(name, known, n=1))
            raise InputError(f"algo.options.{name}: {type(config).__name__} has no such setting{close}")
        if name not in RLLIB_NAMES or not isinstance(value, int | float):  # such a number is among our keys by now
            before = getattr(config, known[name])
            is_merged = isinstance(before, dict) and isinstance(value, dict)
            config.update_from_dict({known[name]: before | value if is_merged else value})
