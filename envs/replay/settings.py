"""The keys of `replay`. Their values, with a comment each, are in configs/replay/default.yaml."""

from collections.abc import Mapping
from importlib import resources
from typing import Annotated, Any, Self

import yaml
from pydantic import Field, model_validator

from gridarena.options import Integer, Options, Positive, Real


class ReplaySettings(Options):
    fraction: Annotated[Real, Field(ge=0, lt=1)]
    snapshot_every: Positive
    min_distance: Positive
    max_distance: Annotated[Integer, Field(ge=1, le=10_000)]
    max_steps: Positive
    pool_size: Annotated[Integer, Field(ge=1, le=1_000_000)]
    retire_survived: Positive
    retire_lost: Positive

    @classmethod
    def with_defaults(cls, given: Mapping[str, Any]) -> Self:
        """`given` may be that section of a run's config, as long as it names no files."""
        defaults = yaml.safe_load(resources.files("gridarena.configs").joinpath("replay/default.yaml").read_bytes())
        settings = {key: value for key, value in {**defaults, **given}.items() if value or key not in ("files", "from")}
        return cls.parse(settings, "replay")

    @model_validator(mode="after")
    def _distances_fit(self) -> Self:
        if self.max_distance - self.min_distance + 1 < self.snapshot_every:
            raise ValueError(
                f"min_distance={self.min_distance} to max_distance={self.max_distance} should span at least "
                f"snapshot_every={self.snapshot_every} moves, so that a snapshot always lies in between"
            )
        return self
