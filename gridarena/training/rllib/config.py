"""A training config as RLlib's `AlgorithmConfig`. Each of RLlib's settings is true, and is honoured or refused."""

import copy
import dataclasses
import itertools
import math
import warnings
from collections.abc import Mapping
from typing import Any, Self

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.utils import force_list

from gridarena.errors import InputError, InputWarning
from gridarena.keys import changed, flatten
from gridarena.models.network import seats_of
from gridarena.training.checks import checked_task
from gridarena.training.config import AUTO, OPEN, PPO, RLLIB_NAMES, TrainConfig
from gridarena.training.hooks import EVENTS, Hooks
from gridarena.training.task import Task

_SAME = {"seed": "seed", **RLLIB_NAMES, "evaluation_duration": "evaluation.interim_games"}
_SECTIONS = {"env_config": "env", "_model_config": "model"}
_SCHEDULES = {"lr": ("lr", "anneal_steps"), "entropy_coeff": ("entropy", "entropy_anneal_steps")}
_ONLY_PPOS = ("clip_param", "vf_loss_coeff", "entropy_coeff")
ASSUMED_STEPS = 10_000_000  # of the schedules, where the caller is to decide when to stop
_DEPEND_ON_THE_MACHINE = ("cluster.learners", "algo.games", "algo.minibatch")  # so `auto` waits until it is built
_BATCH = "_train_batch_size_per_learner"
# Where RLlib's defaults are not what we do
_FIXED = {
    "use_kl_loss": False,
    "kl_coeff": 0.0,
    "vf_clip_param": math.inf,
    "count_steps_by": "agent_steps",
    "metrics_num_episodes_for_smoothing": 0,
}
# These are RLlib's or Tune's own business, or are read by our Algorithm.
_FREE = {
    *("class", "algo_class", "settings", "shown", "_is_frozen", "_validate_config", "log_level", "log_sys_usage"),
    *("evaluation_interval", "callbacks_class", "placement_strategy", "disable_env_checking"),
    *("__trial_info__", "__stdout_file__", "__stderr_file__"),
    *(f"callbacks_{event}" for event in EVENTS),
}


@dataclasses.dataclass(frozen=True)
class ModuleOf:
    """A `policy_mapping_fn`."""

    modules: dict[str, str]

    @classmethod
    def of(cls, task: Task) -> Self:
        source, modules = task.source, dict[str, str]()
        for name, seats in zip(task.network_names, seats_of(task.description.blueprints, source.teams), strict=True):
            modules |= dict.fromkeys(itertools.compress(source.agents, seats), name)
        return cls(modules)

    def __call__(self, agent: str, *_: Any, **__: Any) -> str:
        return self.modules[agent]


class GridarenaConfig(PPOConfig):
    """`settings` holds gridarena's whole config. RLlib's attributes show it, and win where they have been changed."""

    def __init__(self, algo_class: type | None = None) -> None:
        from gridarena.training.rllib.algorithm import Gridarena

        super().__init__(algo_class or Gridarena)  # type: ignore[no-untyped-call]
        vars(self).update(_FIXED, log_sys_usage=False)
        self.settings: dict[str, Any] = {}
        self.shown: dict[str, Any] = {}

    @classmethod
    def of_command(cls, given: Mapping[str, Any]) -> Self:
        if given.get("sweep") is not None:
            raise InputError("sweep: give this config to a tune.Tuner, or the overrides to gridarena.train")
        config = TrainConfig.of_command(given)
        if config.algo.is_rllibs:
            raise InputError("algo: give RLlib's own algorithms to gridarena.train, or build them with gridarena.rllib")
        unused = {"run_dir": config.run_dir, "mirror": config.mirror, "tensorboard": config.tensorboard}
        for key in (key for key, value in (unused | {"wandb": config.wandb.mode == "online"}).items() if value):
            warnings.warn(f"{key} is for gridarena.train; an Algorithm writes nothing itself", InputWarning, 3)
        Hooks.of(config.hooks)
        has_budget = config.stop.steps or config.stop.seconds
        if not has_budget and config.algo.anneal_steps == config.algo.anneal_seconds == OPEN:
            config = config.with_values({"algo.anneal_steps": ASSUMED_STEPS})
        self, asked = cls().showing(checked_task(config)), flatten(config.plain())
        self.settings = changed(self.settings, {key: asked[key] for key in _DEPEND_ON_THE_MACHINE})
        return self

    def showing(self, task: Task) -> Self:
        """Take the task's config for `settings`."""
        self.settings = task.config.plain()
        flat, algo, names = flatten(self.settings), task.config.algo, task.network_names
        shown = {name: flat[key] for name, key in _SAME.items()} | {
            "env": task.source.name,
            "num_learners": task.config.cluster.learner_count if flat["cluster.learners"] else 0,
            "num_cpus_per_learner": flat["cluster.cpus"] or AUTO,
            _BATCH: algo.games * algo.rollout,
            "train_batch_size": algo.games * algo.rollout * task.config.cluster.collector_count,
            **{name: self.settings[key] for name, key in _SECTIONS.items()},
        }
        for name, (key, steps_key) in _SCHEDULES.items():
            (first, last), steps = algo.ends(key), getattr(algo, steps_key) or algo.anneal_steps
            shown[name] = first if first == last or not steps else [[0, first], [steps, last]]
        if algo.target != PPO:
            shown |= dict.fromkeys(_ONLY_PPOS if algo.epsilon else ["clip_param"])
        if len(names) > 1:
            shown |= {"policies": set(names), "policy_mapping_fn": ModuleOf.of(task)}
        self.shown = shown
        vars(self).update(copy.deepcopy(shown))
        return self

    def learners(self, **settings: Any) -> Self:
        if "num_learners" in settings:  # also if it is the number that `auto` came to
            self.shown["num_learners"] = None
        return super().learners(**settings)

    def get_state(self) -> dict[str, Any]:
        """RLlib would take a value of -1 for none, and put its own default there."""
        return {name: getattr(self, name) for name in (*_SAME, *_SCHEDULES)} | super().get_state()

    def validate(self) -> None:
        self.train_config()

    def hooks(self) -> list[Any]:
        """What `callbacks` was given."""
        return [make() for make in force_list(self.callbacks_class) if make is not RLlibCallback]

    def train_config(self) -> TrainConfig:
        if not self.settings:
            raise InputError("this config has no game; begin with gridarena.rllib_config(), and give all of it to Tune")
        before = type(self)()
        vars(before).update(self.shown)
        ours, theirs = ({**vars(each), "policies": set(each.policies)} for each in (self, before))
        edits = {name: value for name, value in ours.items() if name not in _FREE and value != theirs.get(name, ())}
        changes: dict[str, Any] = {}
        for name in sorted(edits, key=lambda name: name == _BATCH):
            changes |= self._translated(name, edits[name], changes)
        try:
            return TrainConfig.parse(changed(self.settings, changes))
        except InputError as error:
            names = [name.strip("_") for name in edits if _SAME.get(name, name) in str(error)]
            raise InputError(f"{error} (as set by {', '.join(names)})" if names else str(error)) from None

    def _translated(self, name: str, value: Any, others: Mapping[str, Any]) -> dict[str, Any]:
        """The keys of ours that one of RLlib's settings stands for."""
        if name in _ONLY_PPOS and self.shown[name] is None:
            raise InputError(f"{name}: it is PPO's, and the method is {self.settings['algo']['_target_']}")
        if name in _SAME:
            return {_SAME[name]: None if (name, value) == ("num_cpus_per_learner", AUTO) else value}
        if name in _SECTIONS and isinstance(value, Mapping):
            return {_SECTIONS[name]: value}
        if name in _SCHEDULES:
            return self._schedule(name, value)
        if name == _BATCH:
            games = self.num_envs_per_env_runner
            if value % games or others.get("algo.rollout", value // games) != value // games:
                raise InputError(
                    f"train_batch_size_per_learner: got {value}, but it is num_envs_per_env_runner, {games}, "
                    "times rollout_fragment_length"
                )
            return {"algo.games": games, "algo.rollout": value // games}
        honoured = sorted(each.strip("_") for each in (*_SAME, *_SECTIONS, *_SCHEDULES, _BATCH, "evaluation_interval"))
        raise InputError(
            f"{name.lstrip('_').removesuffix('_str')}: gridarena cannot honour {value!r} for this setting. Those of "
            f"RLlib that it takes are {', '.join(honoured).replace('lambda', 'lambda_')} and callbacks; "
            "its own are overrides of rllib_config()"
        )

    def _schedule(self, name: str, value: Any) -> dict[str, Any]:
        key, steps_key = _SCHEDULES[name]
        match value:
            case [[0, first], [steps, last]]:
                algo = self.settings["algo"]
                kept = {"algo.entropy_anneal_steps": algo["entropy_anneal_steps"] or algo["anneal_steps"]}
                kept = kept if self.entropy_coeff == self.shown["entropy_coeff"] else {}
                kept |= {"algo.anneal_seconds": None} if key == "lr" else {}
                return kept | {f"algo.{key}": first, f"algo.{key}_final": last, f"algo.{steps_key}": steps}
            case list() | tuple():
                raise InputError(f"{name}: a schedule should be one straight line, [[0, first], [agent_steps, last]]")
        return {f"algo.{key}": value, f"algo.{key}_final": value}
