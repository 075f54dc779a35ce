"""From the `env` section of a config to a user's env inside its wrappers."""

import contextlib
import copy
import importlib
import inspect
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from pydantic import ConfigDict, Field, field_validator

from gridarena.envs.custom.apis import Api, Tuples, api_of
from gridarena.envs.custom.stored import FORMAT
from gridarena.envs.registry import locate, refusing_exit
from gridarena.envs.vector.batch import Batch
from gridarena.envs.vector.one_game import one_game
from gridarena.envs.vector.vmas import Vmas, is_vmas
from gridarena.errors import InputError
from gridarena.options import Count, Name, Options, Positive

GYMNASIUM, SIZE = "gymnasium.make", "num_envs"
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
        """One game. Each copy gets options of its own, which it may use up."""
        target, spec = self.settings.target, self._spec()
        if spec and not spec.entry_point:
            return one_game(self.make_batch(1, **more))
        size = {SIZE: 1} if _takes_a_size(locate(target, "env._target_")) else {}
        env = self._wrapped(self._call("env._target_", target, size | self._options | more))
        with blaming(self.name):
            return one_game(self._batch(env, 1)) if isinstance(env, VectorEnv) else api_of(env, self.settings.tuples)

    def make_batch(self, size: int, **more: Any) -> Batch:
        """Of a vector env, or through an id's vector entry point."""
        target, options = self.settings.target, self._options | more | {SIZE: size}
        if target == GYMNASIUM:
            target = "gymnasium.make_vec"
            del options["disable_env_checker"]
        env = self._wrapped(self._call("env._target_", target, options))
        with blaming(self.name):
            return self._batch(env, size)

    def has_vector_entry_point(self) -> bool:
        """Wrappers are for one game, and so rule it out."""
        return bool((spec := self._spec()) and spec.vector_entry_point and not self.settings.wrappers)

    def _spec(self) -> EnvSpec | None:
        """Of an id. If there is none, `gymnasium.make` will say why."""
        if self.settings.target != GYMNASIUM:
            return None
        module, _, name = self.name.rpartition(":")
        if module:
            with refusing_exit(self.name), contextlib.suppress(Exception):
                importlib.import_module(module)
        return gymnasium.registry.get(name)

    def _batch(self, env: VectorEnv[Any, Any, Any], size: int) -> Batch:
        if SIZE in self._options:
            raise InputError(f"leave out env.{SIZE}; algo.games says how many games a vector env plays in training")
        if env.num_envs != size:
            raise InputError(f"it made {env.num_envs} games and not {size}; it should take the argument {SIZE}")
        if self.settings.tuples == "agents":
            raise InputError("env._tuples_: a vector env with several agents names them in possible_agents")
        return Batch(env)

    def _wrapped(self, env: Any) -> Any:
        env = Vmas(env) if is_vmas(env) else env
        for index, wrapper in enumerate(self.settings.wrappers):
            options = {key: value for key, value in wrapper.items() if key != "_target_"}
            env = self._call(f"env.wrappers.{index}._target_", wrapper.get("_target_"), options, env)
        return env

    def _call(self, key: str, target: Any, options: dict[str, Any], *env: Any) -> Any:
        function = locate(target, key)
        with refusing_exit(f"{target}, around {self.name}," if env else self.name):
            try:
                return function(*env, **copy.deepcopy(options))
            except (gymnasium.error.Error, ImportError) as error:
                raise InputError(f"{'env.id' if target == GYMNASIUM else key}: {error}") from None
            except Exception as error:
                raise InputError(f"{key}: {target} refused the options {options}: {described(error)}") from error


def _takes_a_size(function: Any) -> bool:
    try:
        return SIZE in inspect.signature(function).parameters
    except (TypeError, ValueError):  # compiled code may have no signature
        return False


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
