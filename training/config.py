"""The schema of a training config. The values, with a comment each, are in configs/."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_serializer, model_validator

from gridarena.envs.options import Count, Integer, Name, Options, Positive, Real, Seed, Share
from gridarena.evaluation.command import MOST_GAMES, Games

Amount = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Steps = Annotated[Integer, Field(ge=1)]


class Algo(Options):
    games: Annotated[Integer, Field(ge=1, le=65_536)]
    rollout: Positive
    epochs: Positive
    minibatch: Positive
    gamma: Share
    gae_lambda: Share
    clip: Amount
    value_coeff: Weight
    grad_clip: Amount
    reward_scale: Amount
    lr: Amount
    lr_final: Weight
    entropy: Weight
    entropy_final: Weight
    anneal_steps: Steps
    policies: Literal["shared", "per_team"]
    critic: Literal["independent", "central"]
    team_credit: Real

    def annealed(self, agent_steps: int) -> tuple[float, float]:
        """The learning rate and the entropy bonus. They ignore `stop`, so a run can be extended seamlessly."""
        done = min(1.0, agent_steps / self.anneal_steps)
        lr_final, entropy_final = min(self.lr, self.lr_final), min(self.entropy, self.entropy_final)
        return self.lr + (lr_final - self.lr) * done, self.entropy + (entropy_final - self.entropy) * done


class Opponents(Options):
    self_play: Share
    scripted: list[Name]
    past_policies: Annotated[Integer, Field(ge=0, le=256)]
    freeze_every_steps: Steps
    blunders: Share

    @model_validator(mode="after")
    def _has_someone_to_play(self) -> Self:
        has_opponents = bool(self.scripted or self.past_policies)
        if self.self_play < 1 and not has_opponents:
            raise ValueError("self_play is below 1, so name some `scripted` players or set `past_policies`")
        if self.self_play == 1 and has_opponents:
            raise ValueError("self_play is 1, so the other opponents would never play; lower it")
        return self


class Replay(Options):
    fraction: Annotated[Real, Field(ge=0, lt=1)]
    snapshot_every: Positive
    min_distance: Positive
    max_distance: Annotated[Integer, Field(ge=1, le=10_000)]
    max_steps: Positive
    pool_size: Annotated[Integer, Field(ge=1, le=1_000_000)]
    retire_survived: Positive
    retire_lost: Positive

    @model_validator(mode="after")
    def _distances_fit(self) -> Self:
        if self.max_distance - self.min_distance + 1 < self.snapshot_every:
            raise ValueError(
                f"min_distance={self.min_distance} to max_distance={self.max_distance} should span at least "
                f"snapshot_every={self.snapshot_every} moves, so that a snapshot always lies in between"
            )
        return self


class Safety(Options):
    method: Literal["none", "lagrangian", "shield"]
    bound: Share = 0.0
    budget: Weight = 0.0
    multiplier_lr: Weight = 0.0
    multiplier_max: Weight = 0.0

    @model_validator(mode="after")
    def _keys_suit_the_method(self) -> Self:
        """Someone who gives a bound and forgets `safety=shield` must not believe that it holds."""
        for key in sorted(self.model_fields_set - {"method"}):
            if (needed := _SAFETY_KEYS[key]) != self.method:
                raise ValueError(f"safety.{key} applies only with safety={needed}, and the method is {self.method}")
        if missing := [
            key for key, owner in _SAFETY_KEYS.items() if owner == self.method and key not in self.model_fields_set
        ]:
            raise ValueError(
                f"safety.{missing[0]} is missing; safety={self.method} sets the method with all of its keys"
            )
        return self

    @model_serializer
    def _own_keys(self) -> dict[str, Any]:
        return {"method": self.method} | {
            key: getattr(self, key) for key, owner in _SAFETY_KEYS.items() if owner == self.method
        }

    @property
    def shield(self) -> float | None:
        return self.bound if self.method == "shield" else None


_SAFETY_KEYS = {
    "bound": "shield",
    "budget": "lagrangian",
    "multiplier_lr": "lagrangian",
    "multiplier_max": "lagrangian",
}


class Cluster(Options):
    cpus: Positive | None
    gpus: Count


class Stop(Options):
    seconds: Amount | None
    steps: Steps | None
    default_seconds: Amount

    def progress(self, agent_steps: int, seconds: float) -> float:
        """The share of the budget that is spent; 1 or more means stop."""
        limit = self.seconds if self.seconds or self.steps else self.default_seconds
        return max(seconds / limit if limit else 0, agent_steps / self.steps if self.steps else 0)


class Checkpointing(Options):
    every_seconds: Weight
    keep: Annotated[Integer, Field(ge=1)]


class Evaluation(Options):
    opponents: list[Name] | None
    env: dict[str, Any]
    games: Annotated[Integer, Field(ge=0, le=MOST_GAMES)]
    every_seconds: Weight | None
    interim_games: Games
    sample: bool = False


class Wandb(Options):
    mode: Literal["offline", "online", "disabled"]
    project: Annotated[Name, Field(max_length=128)]
    entity: Name | None
    group: Name | None

    @field_validator("project")
    @classmethod
    def _is_a_project_name(cls, name: str) -> str:
        if set(name) & set(forbidden := "/\\#?%:"):
            raise ValueError(f"it should hold none of {forbidden}")
        return name


class TrainConfig(Options):
    seed: Seed
    run_dir: Name | None
    runner: Literal["batched", "pettingzoo"]
    frame_stack: Annotated[Integer, Field(ge=1, le=16)]
    init_from: Name | None
    env: dict[str, Any]
    model: dict[str, Any] = Field(default={}, validate_default=True)
    algo: Algo
    opponents: Opponents
    replay: Replay
    safety: Safety
    cluster: Cluster
    stop: Stop
    checkpoint: Checkpointing
    evaluation: Evaluation
    wandb: Wandb

    @field_validator("model")
    @classmethod
    def _complete_model(cls, model: dict[str, Any]) -> dict[str, Any]:
        return {"_target_": "gridarena.models.MLP"} | {key: value for key, value in model.items() if value is not None}
