"""A run's stored config is the truth. A resume adds what was typed, as far as the run can take it on."""

import fnmatch
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gridarena.compose import Composed
from gridarena.errors import InputError, InputWarning
from gridarena.keys import changed, differing, flatten
from gridarena.models.places import CHECKPOINTS
from gridarena.training.collect.failure_replay import without_games
from gridarena.training.config import AUTO, Place, TrainConfig, settings_of

# A key that starts with one of these is built into what a checkpoint holds. Any other may change.
_FIXED = {
    "seed": "its random generators are under way",
    "init_from": "its weights have moved on",
    "env.": "its games in progress and its values belong to the old game",
    "model.": "its weights belong to the old network",
    "frame_stack": "its weights belong to the old network",
    "algo._target_": "its weights belong to the old method",
    "algo.normalise_": "its weights belong to the old network",
    "env_mix": "its games in progress belong to the old mix",
    "algo.policies": "its weights belong to the old networks",
    "algo.critic": "its weights belong to the old network",
    "algo.teacher": "its games in progress hold what the old teacher remembers",
    "algo.games": "its games in progress cannot be regrouped",
    "safety.method": "its network and its games belong to the old method",
    "safety.bound": "its games in progress carry budgets from the old bound",
    "runner": "its games in progress are stored in the old runner's form",
    "opponents.": "its league is built on the old opponents",
    "curriculum": "its games in progress belong to one of the old stages",
    "replay.snapshot_every": "its recent snapshots are spaced the old way",
    "replay.max_distance": "its recent snapshots are spaced the old way",
    **dict.fromkeys(("replay.files", "replay.from"), "its pool was filled from the old ones when it began"),
    "replay.pool_size": "its pool has the old size",
}
_SPANS = ("algo.anneal_steps", "algo.anneal_seconds")
# For these, `auto` means what it came to at the first start.
_PLANNED = (
    *_SPANS,
    *("algo.games", "algo.rollout", "algo.minibatch", "algo.epochs", "algo.gamma"),
    *("algo.normalise_observations", "algo.normalise_returns", "algo.regularisation", "algo.momentum"),
    *("evaluation.games", "evaluation.interim_games", "safety.multiplier_lr", "safety.multiplier_rise"),
)


def with_typed(stored: Mapping[str, Any], choices: Mapping[str, Any], given: Composed) -> dict[str, Any]:
    """`choices` are the files that the groups began with. A shipped file may have changed since, and is not read."""
    for group in given.typed_groups:
        choice = f"{group}={given.choices[group] or 'null'}"
        if group in choices and choices[group] != given.choices[group]:
            raise InputError(
                f"{choice}: {given['run_dir']} began with {group}={choices[group] or 'null'}. Give its first command, "
                "or only run_dir and the keys that are to change; or choose another run_dir"
            )
        if group not in choices and given.choices[group]:
            warnings.warn(f"{choice} is not read again: {given['run_dir']} keeps its stored values", InputWarning, 1)
    changes = {
        key: value
        for key, value in flatten(settings_of(given)).items()
        if any(f"{key}.".startswith(f"{each}.") or each.startswith(f"{key}.") for each in given.typed)
    }
    for key in ("players", "teammates"):
        if _stand_for(changes.get(f"opponents.{key}"), stored["opponents"][key]):
            del changes[f"opponents.{key}"]
    changes = {key: value for key, value in changes.items() if value != AUTO or key not in _PLANNED}
    if changes.keys() & _SPANS:  # the one that is typed takes the other's place
        changes = dict.fromkeys(_SPANS) | changes
    return amended(stored, changes) | {"run_dir": given["run_dir"]}


def amended(config: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A schedule that fell to a number does not rise because its first value is lowered."""
    result = changed(config, changes)
    for name in ("lr", "entropy"):
        first, last, new = config["algo"][name], config["algo"][f"{name}_final"], result["algo"][name]
        is_kept = last is not None and last == result["algo"][f"{name}_final"] and f"algo.{name}_final" not in changes
        if is_kept and isinstance(new, int | float) and new < last <= first:
            result["algo"][f"{name}_final"] = new
    return result


def _stand_for(typed: Any, stored: Sequence[str]) -> bool:
    """Whether these are names that a run has expanded, such as `runs/*`. What they match may have changed since."""
    if not (isinstance(typed, list) and stored):
        return False
    patterns = [str(Path(str(name)).expanduser()).replace(CHECKPOINTS, f"{CHECKPOINTS}*") for name in typed]
    matches = [[fnmatch.fnmatch(str(Path(name)), pattern) for pattern in patterns] for name in stored]
    return all(map(any, matches)) and all(map(any, zip(*matches, strict=True)))


def mirror_of(given: Composed, stored: Mapping[str, Any]) -> str | None:
    """A copy of a folder must not take over its original's mirror unasked."""
    place = Place.of(given)
    if "mirror" in given.typed or not stored.get("mirror"):
        return place.mirror
    if len({Path(str(each["run_dir"])).expanduser().resolve() for each in (given, stored)}) > 1:
        raise InputError(
            f"mirror: {stored['mirror']} is that of {stored['run_dir']}. If the folder has only moved, type that "
            "mirror; if this is a copy, type another, or mirror=null"
        )
    return Place.of(stored).mirror


def differences(stored: Mapping[str, Any], config: TrainConfig) -> dict[str, tuple[Any, Any]]:
    """The stored value and the new one, of each key that has changed."""
    before = TrainConfig.of_command({**stored, "run_dir": config.run_dir})
    return differing(before.plain(), config.plain())


def is_fixed(key: str) -> bool:
    return any(key.startswith(start) or start.startswith(f"{key}.") for start in _FIXED)


def require_resumable(stored: Mapping[str, Any], config: TrainConfig) -> None:
    problems = [
        f"{key}: got {now!r}, but the run has {before!r}, and {reason}"
        for key, (before, now) in differences(stored, config).items()
        for start, reason in _FIXED.items()
        if key.startswith(start)
    ]
    if problems:
        run = config.run_dir or "the checkpoint"
        advice = f"Leave those out, or start another run with init_from={config.run_dir or '<its folder>'}"
        raise InputError("\n".join([f"{run} cannot be resumed with this config.", *problems[:8], advice]))


def fitted(checkpoint: Mapping[str, Any], config: TrainConfig) -> list[dict[str, Any]]:
    """Its collectors. Their games are divided into retries and others, so another share of those gives them up."""
    collectors: list[dict[str, Any]] = checkpoint["algorithm"]["collectors"]
    is_same = checkpoint["config"]["replay"]["fraction"] == config.replay.fraction
    return collectors if is_same else list(map(without_games, collectors))
