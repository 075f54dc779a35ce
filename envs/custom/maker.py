"""From the `env` section of a config to a user's env inside its wrappers."""

import contextlib
import copy
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

import gymnasium
from pydantic import ConfigDict, Field, field_validator

from gridarena.envs.custom.apis import Api, Tuples, api_of
from gridarena.envs.custom.stored import FORMAT
from gridarena.envs.registry import locate, refusing_exit
from gridarena.errors import InputError
from gridarena.options import Count, Name, Options, Positive

GYMNASIUM = "gymnasium.make"
Layout = Literal["channels_last", "channels_first", "whole"]
TeamsWord = Literal["one", "each", "roles"]
_PLUMBING = ("gridarena", "gymnasium", "pettingzoo", "supersuit")


class Settings(Options):
    """The keys that are gridarena's. The env is given all others."""

    model_config = ConfigDict(extra="ignore")

    target: Name = Field(alias="_target_")
    wrappers: list[dict[str, Any]] = Field(default=[], max_length=64)
    teams: list[Count] | TeamsWord | None = Field(None, alias="_teams_")
    roles: list[Annotated[Name, Field(pattern=r"^[\w-]+$")]] | Literal["one"] | None = Field(None, alias="_roles_")
    layout: Layout | None = Field(None, alias="_layout_")
    tuples: Tuples | None = Field(None, alias="_tuples_")
    identity: Annotated[Count, Field(le=4096)] | None = Field(None, alias="_identity_")
    entities: Annotated[Count, Field(le=4096)] | None = Field(None, alias="_entities_")
    leave_out: bool = Field(False, alias="_leave_out_")
    infos: bool = Field(True, alias="_infos_")
    max_turns: Positive | None = Field(None, alias="_max_turns_")
    format: Literal[2] | None = Field(None, alias=FORMAT)

    @field_validator("teams", mode="before")
    @classmethod
    def _are_teams(cls, teams: Any) -> Any:
        is_a_list = isinstance(teams, list | tuple) and all(type(team) is int and team >= 0 for team in teams)
        if not (is_a_list or teams in (None, *get_args(TeamsWord))):
            raise ValueError("it should be one, each, roles, or a list with a team for each agent, numbered from 0")
        return teams

    @field_validator("layout", mode="before")
    @classmethod
    def _is_a_layout(cls, layout: Any) -> Any:
        """Only stored runs and policies of format 1 hold "whole", so the message does not offer it."""
        if layout not in (None, *get_args(Layout)):
            raise ValueError("it should be channels_last or channels_first")
        return layout


OWN_KEYS = [field.alias or name for name, field in Settings.model_fields.items()]


class Maker:
    def __init__(self, config: Mapping[str, Any]) -> None:
        if unknown := [key for key in config if re.fullmatch(r"_\w+_", str(key)) and key not in OWN_KEYS]:
            offered = ", ".join(key for key in OWN_KEYS if key != FORMAT)
            raise InputError(f"env.{unknown[0]}: unknown key. Besides the env's options: {offered}")
        self.settings = settings = Settings.parse(config, "env")
        self._options = {key: value for key, value in config.items() if key not in OWN_KEYS}
        self.name = settings.target
        if settings.target == GYMNASIUM:
            if not isinstance(config.get("id"), str):
                raise InputError("env: name a Gymnasium env with env.id, or what makes your env with env._target_")
            # Gymnasium's checker warns of a reward for each agent, and ours sees more.
            self.name, self._options = config["id"], {"disable_env_checker": True, **self._options}

    def make(self, **more: Any) -> Api:
        """Each copy gets options of its own, which it may use up."""
        env = self._call("env._target_", self.settings.target, self._options | more)
        for index, wrapper in enumerate(self.settings.wrappers):
            options = {key: value for key, value in wrapper.items() if key != "_target_"}
            env = self._call(f"env.wrappers.{index}._target_", wrapper.get("_target_"), options, env)
        with blaming(self.name):
            return api_of(env, self.settings.tuples)

    def _call(self, key: str, target: Any, options: dict[str, Any], *env: Any) -> Any:
        function = locate(target, key)
        with refusing_exit(f"{target}, around {self.name}," if env else self.name):
            try:
                return function(*env, **copy.deepcopy(options))
            except (gymnasium.error.Error, ImportError) as error:
                raise InputError(f"{'env.id' if target == GYMNASIUM else key}: {error}") from None
            except Exception as error:
                raise InputError(f"{key}: {target} refused the options {options}: {described(error)}") from error


@contextlib.contextmanager
def blaming(where: str) -> Iterator[None]:
    """Around calls of a user's env."""
    with refusing_exit(where):
        try:
            yield
        except Exception as error:
            raise InputError(f"{where}: {described(error)}") from error


def described(error: BaseException) -> str:
    """With the frames of the user's own code."""
    if isinstance(error, InputError):
        return str(error)
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in (*_PLUMBING, "contextlib")
    ]
    lines = [f"{type(error).__name__}: {error}\n", *traceback.StackSummary.extract(frames).format()]
    return "".join(lines).rstrip()
