"""The schema of a training config. The values, with a comment each, are in configs/."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_serializer,
    model_validator,
)

from gridarena.cluster.joining import Connection
from gridarena.envs.registry import targets_in
from gridarena.envs.replay.settings import ReplaySettings
from gridarena.errors import InputError
from gridarena.evaluation.config import MOST_GAMES, Games
from gridarena.files import below
from gridarena.keys import changed
from gridarena.options import Amount, Count, Integer, Name, Options, Positive, Real, Seed, Share
from gridarena.training.migrations import CONFIG_FORMAT, upgraded_config

AUTO, MOST_LEARNERS = "auto", 256
PPO = "gridarena.training.algorithms.ppo.PPO"
MLP = "gridarena.models.MLP"
PROVENANCE = "provenance"
PAST, PAST_TEAMMATES = "past", 2  # the name for frozen copies among the teammates, and how many there are
# RLlib's name for a key of ours
RLLIB_NAMES = {
    "gamma": "algo.gamma",
    "lambda_": "algo.gae_lambda",
    "clip_param": "algo.clip",
    "vf_loss_coeff": "algo.value_coeff",
    "grad_clip": "algo.grad_clip",
    "num_epochs": "algo.epochs",
    "minibatch_size": "algo.minibatch",
    "num_envs_per_env_runner": "algo.games",
    "rollout_fragment_length": "algo.rollout",
    "num_env_runners": "cluster.runners",
    "num_learners": "cluster.learners",
    "num_cpus_per_learner": "cluster.cpus",
    "num_gpus_per_learner": "cluster.gpus",
}

Weight = Annotated[Real, Field(ge=0)]
Steps = Annotated[Integer, Field(ge=1)]
OPEN = -1
"""What `auto` is among numbers, until the run is planned."""
T = TypeVar("T")


def _read_auto(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    return OPEN if value == AUTO else check(value)


def _truth_or_auto(value: Any) -> Any:
    if value == AUTO or isinstance(value, bool):
        return value
    raise ValueError(f"it should be true, false or {AUTO}")


OrAuto = Annotated[T, WrapValidator(_read_auto), PlainSerializer(lambda value: AUTO if value == OPEN else value)]
Switch = Annotated[bool | Literal["auto"], BeforeValidator(_truth_or_auto)]


class Epsilon(Options):
    final: Share
    share: Amount
    temperature: Share = 0.0

    def at(self, progress: float) -> float:
        """When the schedules have come that far."""
        return 1 + (self.final - 1) * min(1.0, progress / self.share)


class Algo(Options):
    model_config = ConfigDict(serialize_by_alias=True)

    target: Name = Field(alias="_target_")
    options: dict[str, Any]
    epsilon: Epsilon | None = None
    lenience: Share = 0.0
    games: OrAuto[Annotated[Integer, Field(ge=1, le=65_536)]]
    rollout: OrAuto[Positive]
    epochs: OrAuto[Positive]
    minibatch: OrAuto[Positive]
    gamma: OrAuto[Share]
    gae_lambda: Share
    clip: Amount
    value_coeff: Weight
    grad_clip: Amount
    reward_scale: Amount
    normalise_observations: Switch
    normalise_returns: Switch
    lr: Amount
    lr_final_share: Weight
    lr_final: Weight | None
    entropy: Weight
    entropy_final_share: Weight
    entropy_final: Weight | None
    anneal_steps: OrAuto[Steps | None]
    anneal_seconds: OrAuto[Amount | None]
    entropy_anneal_steps: Steps | None
    policies: Literal["shared", "per_team"]
    critic: Literal["independent", "central", "teammates"]
    team_credit: Real
    precision: Literal["auto", "float32", "bfloat16"]
    optimizer: Literal["adam", "muon"]
    symmetric: bool
    teacher: Name | None
    imitation: Weight
    regularisation: OrAuto[Weight]
    renewals: Weight
    momentum: OrAuto[Annotated[Real, Field(ge=0, lt=1)]]

    @property
    def is_rllibs(self) -> bool:
        return self.target.startswith("ray.rllib.")

    def ends(self, name: str) -> tuple[float, float]:
        """The first and the last value of "lr" or "entropy"."""
        first, last = getattr(self, name), getattr(self, f"{name}_final")
        return first, first * getattr(self, f"{name}_final_share") if last is None else last

    def progress(self, agent_steps: int, seconds: float) -> float:
        """How far the schedules have come, from 0 to 1."""
        return min(1.0, _share_spent(agent_steps, self.anneal_steps, seconds, self.anneal_seconds))

    def annealed(self, agent_steps: int, seconds: float) -> tuple[float, float]:
        """The learning rate and the entropy bonus."""
        done = entropy_done = self.progress(agent_steps, seconds)
        if self.entropy_anneal_steps:
            entropy_done = min(1.0, agent_steps / self.entropy_anneal_steps)
        (lr, last_lr), (entropy, last_entropy) = self.ends("lr"), self.ends("entropy")
        return lr + (last_lr - lr) * done, entropy + (last_entropy - entropy) * entropy_done


def _share_spent(steps: int, most_steps: int | None, seconds: float, most_seconds: float | None) -> float:
    """Of the limit that is nearer."""
    return max(steps / most_steps if most_steps else 0, seconds / most_seconds if most_seconds else 0)


class Opponents(Options):
    self_play: Share
    scripted: list[Name]
    players: list[Name]
    past_policies: Annotated[Integer, Field(ge=0, le=256)]
    freeze_every_steps: Steps
    blunders: Share
    teammates: list[Name]
    teammate_share: Annotated[Real, Field(gt=0, le=1)]

    @property
    def has_past_teammates(self) -> bool:
        return PAST in self.teammates

    @property
    def fixed_teammates(self) -> list[str]:
        return [name for name in self.teammates if name != PAST]

    @property
    def named(self) -> dict[str, list[str]]:
        """The players that it names as `evaluate` would, by key."""
        return {"opponents.players": self.players, "opponents.teammates": self.fixed_teammates}

    @model_validator(mode="after")
    def _has_someone_to_play(self) -> Self:
        has_opponents = bool(self.scripted or self.players or self.past_policies)
        if self.self_play < 1 and not has_opponents:
            raise ValueError("self_play is below 1, so name some `scripted` or other `players`, or set `past_policies`")
        if self.self_play == 1 and has_opponents:
            raise ValueError("self_play is 1, so the other opponents would never play; lower it")
        return self


class FailureReplaySettings(ReplaySettings):
    model_config = ConfigDict(serialize_by_alias=True)

    files: list[Name] = Field(default=[])
    player: Name | None = Field(alias="from")

    @model_validator(mode="after")
    def _files_are_played(self) -> Self:
        if self.player and not self.files:
            raise ValueError("from is the name of a player in replay.files; give those too, as replay.files=[folder]")
        if self.files and not self.fraction:
            raise ValueError("files would never be played with fraction=0; set replay.fraction, to 0.25 say")
        return self


class Safety(Options):
    method: Literal["none", "lagrangian", "shield"]
    bound: Share = 0.0
    budget: Weight = 0.0
    margin: Share = 0.0
    multiplier_lr: OrAuto[Weight] = 0.0
    multiplier_max: Weight = 0.0
    multiplier_rise: OrAuto[Weight | None] = None

    @model_validator(mode="after")
    def _keys_suit_the_method(self) -> Self:
        """Someone who gives a bound and forgets `safety=shield` must not believe that it holds.

        A game's file may limit the multiplier, for the runs that have one.
        """
        for key in sorted(self.model_fields_set - {"method", "multiplier_max"}):
            if (needed := _SAFETY_KEYS[key]) != self.method:
                raise ValueError(f"safety.{key} applies only with safety={needed}, and the method is {self.method}")
        given = {*self.model_fields_set, "margin", "multiplier_rise"}  # which may be left out
        if missing := [key for key, owner in _SAFETY_KEYS.items() if owner == self.method and key not in given]:
            raise ValueError(
                f"safety.{missing[0]} is missing; safety={self.method} sets the method with all of its keys"
            )
        return self

    @model_serializer(mode="wrap")
    def _own_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if _SAFETY_KEYS.get(key) in (None, self.method)}

    @property
    def shield(self) -> float | None:
        return self.bound if self.method == "shield" else None


_SAFETY_KEYS = {
    "bound": "shield",
    "budget": "lagrangian",
    "margin": "lagrangian",
    "multiplier_lr": "lagrangian",
    "multiplier_max": "lagrangian",
    "multiplier_rise": "lagrangian",
}


def _number_or_auto(learners: Any) -> Any:
    if learners == AUTO or (str(learners).removesuffix(".0").isdecimal() and float(learners) <= MOST_LEARNERS):
        return learners
    raise ValueError(f"it should be {AUTO}, or a number from 0 to {MOST_LEARNERS}")


class Cluster(Connection):
    cpus: Positive | None
    gpus: Count
    runners: Annotated[Integer, Field(ge=0, le=4096)] = 0
    learners: Annotated[int | Literal["auto"], BeforeValidator(_number_or_auto)] = 0
    overlap: bool = False

    @model_validator(mode="after")
    def _has_someone_to_overlap_with(self) -> Self:
        if self.overlap and not self.runners:
            raise ValueError("overlap needs another process to sample in; set cluster.runners to 1 or more")
        return self

    @property
    def learner_count(self) -> int:
        """0 stands for one Learner too, as does `auto` until it has been worked out."""
        return max(1, self.learners) if isinstance(self.learners, int) else 1

    @property
    def is_one_process(self) -> bool:
        """As a sweep's trial has to be. There, `auto` is one."""
        return not self.runners and self.learner_count == 1

    @property
    def collector_count(self) -> int:
        return self.runners or self.learner_count

    @property
    def has_local_learner(self) -> bool:
        """Whether the first Learner is the command's own process. Several GPUs are all left to Ray to hand out."""
        return self.learners == 0 or not (self.address or (self.gpus and self.learner_count > 1))

    @property
    def remote_learner_count(self) -> int:
        return self.learner_count - 1 if self.has_local_learner else self.learner_count


class Stage(Options):
    """A part of training that is played under other options, such as a smaller board."""

    until_steps: Steps
    env: dict[str, Any]


class Stop(Options):
    seconds: Amount | None
    steps: Steps | None
    default_seconds: Amount

    @property
    def time_limit(self) -> float | None:
        return self.seconds if self.seconds or self.steps else self.default_seconds

    def progress(self, agent_steps: int, seconds: float) -> float:
        """The share of the budget that is spent; 1 or more means stop."""
        return _share_spent(agent_steps, self.steps, seconds, self.time_limit)


class Checkpointing(Options):
    every_seconds: Weight
    keep: Annotated[Integer, Field(ge=1)]


class Evaluation(Options):
    opponents: list[Name] | None
    env: dict[str, Any]
    games: OrAuto[Annotated[Integer, Field(ge=0, le=MOST_GAMES)]]
    every_seconds: Weight | None
    every_steps: Steps | None
    interim_games: OrAuto[Games]
    sample: Switch = False

    @property
    def has_interims(self) -> bool:
        return self.every_seconds is not None or self.every_steps is not None


def _project_name(name: str) -> str:
    if set(name) & set(forbidden := "/\\#?%:"):
        raise ValueError(f"it should hold none of {forbidden}")
    return name


Project = Annotated[Name, Field(max_length=128), AfterValidator(_project_name)]


class Wandb(Options):
    mode: Literal["offline", "online", "disabled"]
    project: Project
    entity: Name | None
    group: Name | None
    name: Name | None = None
    video_every_seconds: Weight | None = 300


def settings_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """Of what Hydra has composed, which may be a run's own config.yaml."""
    if "experiment" in given:  # where Hydra puts a file that does not say where it belongs
        raise InputError("experiment: its file should begin with '# @package _global_'")
    version = given[PROVENANCE].get("format") if isinstance(given.get(PROVENANCE), Mapping) else CONFIG_FORMAT
    return upgraded_config({key: value for key, value in given.items() if key not in (PROVENANCE, "defaults")}, version)


class Place(Options):
    """Where a run is, which has to be known before its stored config can be."""

    run_dir: Name | None
    mirror: Name | None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Place":
        return Place.parse({key: given.get(key) for key in Place.model_fields})

    @field_validator("mirror")
    @classmethod
    def _from_any_folder(cls, mirror: str | None) -> str | None:
        return str(Path(mirror).expanduser().absolute()) if mirror and "://" not in mirror else mirror

    @model_validator(mode="after")
    def _mirror_is_fit(self) -> Self:
        if self.mirror and self.run_dir and Path(self.mirror).resolve() == Path(self.run_dir).expanduser().resolve():
            raise ValueError("mirror: it is run_dir itself; name another place")
        if re.match(r"\w+://[^/?]*:.*@", self.mirror or ""):
            raise ValueError(
                "mirror: a key in the URI would be stored with the config; "
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead"
            )
        return self


class TrainConfig(Place):
    seed: Seed
    runner: Literal["batched", "pettingzoo"]
    frame_stack: Annotated[Integer, Field(ge=1, le=16)]
    init_from: Name | None
    env: dict[str, Any]
    model: dict[str, Any] = Field(default={}, validate_default=True)
    algo: Algo
    opponents: Opponents
    replay: FailureReplaySettings
    safety: Safety
    cluster: Cluster
    stop: Stop
    checkpoint: Checkpointing
    evaluation: Evaluation
    wandb: Wandb
    curriculum: list[Stage] = Field(default=[], max_length=64)
    env_mix: list[dict[str, Any]] = Field(max_length=64)
    hooks: list[dict[str, Any]] = Field(max_length=64)
    tensorboard: bool
    objective: Name

    @classmethod
    def of_command(cls, given: Mapping[str, Any]) -> Self:
        return cls.parse({key: value for key, value in settings_of(given).items() if key != "sweep"})

    @model_validator(mode="wrap")
    @classmethod
    def _follow_rllibs_options(cls, given: Any, check: ValidatorFunctionWrapHandler) -> Any:
        """A number there for which we have a key is that key's value, so that the plan and the resources are true."""
        config = check(given)
        options = config.algo.options if config.algo.is_rllibs else {}
        same = {key: options[name] for name, key in RLLIB_NAMES.items() if isinstance(options.get(name), int | float)}
        return check(changed(config.plain(), same)) if same else config

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some dotted keys set."""
        return self.parse(changed(self.plain(), changes))

    @property
    def partners(self) -> list[str]:
        """The players that take part in training: the fixed opponents and teammates, and the teacher."""
        return [*itertools.chain(*self.opponents.named.values()), *filter(None, [self.algo.teacher])]

    @property
    def targets(self) -> list[str]:
        """The dotted paths that a worker has to be able to import."""
        own = re.findall(r"(?:^|\+)python:([^+]+)", "+".join(self.partners))
        sections = self.env, self.model, self.algo.plain(), *self.hooks
        return [*own, *(target for section in sections for target in targets_in(section))]

    def alone(self, here: bool = False) -> Self:
        """As one of many runs that have a process each. With `here`, only what this machine can check is left."""
        own = {"address": None, "cpus": self.cluster.cpus or 1, "learners": 1}
        own |= {"cpus": 1, "gpus": 0} if here and self.cluster.address else {}
        return self.model_copy(update={"cluster": self.cluster.model_copy(update=own)})

    def part(self, whole: Path, name: str, label: str | None = None) -> dict[str, Any]:
        """The keys of one of several runs that share a folder, a mirror and a W&B group."""
        group = self.wandb.group or whole.resolve().name
        wandb = {"group": group, "name": label or f"{self.wandb.name or group}-{name}"}
        return {"run_dir": str(whole / name), "mirror": below(self.mirror, name), "wandb": wandb}

    @field_validator("curriculum")
    @classmethod
    def _stages_follow_each_other(cls, stages: list[Stage]) -> list[Stage]:
        if any(first.until_steps >= second.until_steps for first, second in itertools.pairwise(stages)):
            raise ValueError("each until_steps should be larger than the one before: they count from the run's start")
        return stages

    @field_validator("model")
    @classmethod
    def _complete_model(cls, model: dict[str, Any]) -> dict[str, Any]:
        return {"_target_": MLP} | {key: value for key, value in model.items() if value is not None}
