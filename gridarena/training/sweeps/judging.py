"""The one game on which all trials of a sweep are judged, whatever games they train on."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from gridarena.envs.game import Game
from gridarena.envs.registry import is_custom, locate, make_source
from gridarena.errors import InputError
from gridarena.keys import changed, flatten, shown
from gridarena.training.config import TrainConfig
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.space import Sweep, Values
from gridarena.training.task import Task
from gridarena.training.watchdog import watchdog

VALUES_CHECKED = 16  # of each key
_HOW_A_POLICY_READS = ("_layout_", "_roles_")  # a user's env
_UNLESS_GIVEN: dict[str, Any] = {"wrappers": [], "_teams_": None, "_infos_": True, "_max_turns_": None}


def with_one_game(config: TrainConfig, sweep: Sweep) -> TrainConfig:
    """Its `evaluation.env` undoes what the space does to the rewards and the rules."""
    first = sweep.propose(0, Stream.SEARCH.of(config.seed))
    tried = list(_values_tried(sweep))
    if key := next((key for each in tried for key in each if key.startswith("evaluation.env.")), None):
        raise InputError(f"sweep.space: it cannot hold {key}, since all trials are judged on one game")
    tried = [of_env for each in tried if (of_env := _of_env(each))]
    if not tried:
        return config
    with watchdog(config):
        rules = _rules(config, _of_env(flatten(first)), tried) | config.evaluation.env
        for values in tried:
            _require_fit(config, rules, _of_env(flatten(first)) | values)
    return _judged_with(config, rules)


def _values_tried(sweep: Sweep) -> Iterator[Values]:
    """One key at a time: its first choices, or the ends of its range."""
    for key, axis in sweep.space.items():
        for value in (axis.choice or axis.uniform or axis.log_uniform or axis.integer or ())[:VALUES_CHECKED]:
            yield flatten({key: value})


def _of_env(values: Values) -> Values:
    return {key: value for key, value in values.items() if key.startswith("env.")}


def _options_in(tried: list[Values]) -> list[str]:
    return list(dict.fromkeys(key.split(".")[1] for values in tried for key in values))


def _rules(config: TrainConfig, first: Values, tried: list[Values]) -> dict[str, Any]:
    """Options as they are without the space. Of a `Game` they are all but its view, since some follow from others."""
    swept = _options_in(tried)
    if is_custom(config.env) or "wrappers" in (*config.env, *swept):
        # An option with no value and no default that can be seen has the first that the space gives it.
        usual = _defaults(config.env) | config.env
        for values in (first, *tried):
            usual = changed({}, values).get("env", {}) | usual
        return {key: usual[key] for key in swept if key not in _HOW_A_POLICY_READS}
    game = make_source(config.env, config.evaluation.env)
    assert isinstance(game, Game)
    if set(swept) <= set(game.view_options):
        return {}
    return {key: value for key, value in game.options.plain().items() if key not in game.view_options}


def _defaults(env: Mapping[str, Any]) -> dict[str, Any]:
    """Those in the signature of what makes a user's env, as far as a config can hold them."""
    try:
        parameters = inspect.signature(locate(env["_target_"], "env._target_")).parameters.values()
    except (KeyError, TypeError, ValueError):
        return dict(_UNLESS_GIVEN)
    plain = {each.name: each.default for each in parameters if isinstance(each.default, int | float | str | None)}
    return plain | _UNLESS_GIVEN


def _require_fit(config: TrainConfig, rules: dict[str, Any], values: Values) -> None:
    try:
        trial = config.model_copy(update=changed({"env": config.env}, values))
        view = Task(_judged_with(trial, {})).unshielded.view_config()
    except InputError:
        return  # values that make no game fail only their own trial
    try:
        Task(_judged_with(trial, rules))
    except InputError as error:
        own = {key: trial.env[key] for key in _options_in([values]) if key not in view}
        named = " ".join(f"env.{key}={shown(value)}" for key, value in own.items() if value != rules.get(key))
        if not named:
            raise
        raise InputError(
            f"sweep.space: a trial with {named} cannot play the one game on which all trials are judged. "
            f"Leave that out of the space, or train on each game apart with -m.\n{error}"
        ) from None


def _judged_with(config: TrainConfig, rules: dict[str, Any]) -> TrainConfig:
    return config.model_copy(update={"evaluation": config.evaluation.model_copy(update={"env": rules})})
