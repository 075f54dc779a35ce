"""The config of a `GameEnv`."""

import functools
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from gridarena.envs.registry import make_source
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.options import Integer, Options, Share
from gridarena.safety.shielded import shielded


class Safety(Options):
    method: Literal["none", "shield"] = "none"
    bound: Share = 0.0


class Settings(Options):
    """These sections of a run's config."""

    env: dict[str, Any]
    runner: Literal["batched", "pettingzoo"] = "batched"
    frame_stack: Annotated[Integer, Field(ge=1, le=16)] = 1
    replay: dict[str, Any] = Field(default={})
    safety: Safety = Safety()

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """It may be the whole config of a run."""
        given = {key: value for key, value in config.items() if key in cls.model_fields or "algo" not in config}
        settings = cls.parse(given, "env_config")
        if settings.safety.bound and settings.shield is None:
            raise InputError("env_config.safety: a bound applies only with the method shield")
        return settings

    @property
    def shield(self) -> float | None:
        return self.safety.bound if self.safety.method == "shield" else None

    def source(self, is_shielded: bool = True) -> Source:
        return _source(json.dumps(self.env), self.shield if is_shielded else None)


@functools.lru_cache(maxsize=4)
def _source(env: str, shield: float | None) -> Source:
    """A runner's many envs share it, since it takes long to probe a user's env or to build a shield."""
    return shielded(make_source(json.loads(env)), shield)
