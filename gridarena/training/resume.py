"""Which changes of config a run can take on when it is resumed."""

import warnings
from collections.abc import Mapping
from typing import Any

from omegaconf import OmegaConf

from gridarena.config_files import CONFIGS
from gridarena.envs.registry import make_source
from gridarena.errors import InputError, InputWarning
from gridarena.keys import changed, flatten
from gridarena.training.collect.failure_pool import without_games
from gridarena.training.config import TrainConfig
from gridarena.training.task import Task

# A key that starts with one of these is built into what a checkpoint holds. Any other may change.
_FIXED = {
    "seed": "its random generators are under way",
    "init_from": "its weights have moved on",
    "env.": "its games in progress and its values belong to the old game",
    "model.": "its weights belong to the old network",
    "frame_stack": "its weights belong to the old network",
    "algo._target_": "its weights belong to the old method",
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


def unresumable(stored: Mapping[str, Any], config: TrainConfig) -> list[str]:
    """What keeps a checkpoint with the `stored` config from going on under this one."""
    before, now = flatten(up_to_date(stored)), flatten(config.plain())
    return [
        f"{key}: got {now.get(key)!r}, but the run has {before.get(key)!r}, and {reason}"
        for key in {**before, **now}
        for start, reason in _FIXED.items()
        if key.startswith(start) and before.get(key) != now.get(key)
    ][:8]


def is_fixed(key: str) -> bool:
    return any(key.startswith(start) or start.startswith(f"{key}.") for start in _FIXED)


def check_resumable(stored: Mapping[str, Any], config: TrainConfig) -> None:
    if problems := unresumable(stored, config):
        raise InputError(
            "\n".join([f"{config.run_dir} cannot be resumed with this config.", *problems])
            + f"\nGive the old values, or start another run_dir with init_from={config.run_dir}"
        )


def fitted(checkpoint: dict[str, Any], config: TrainConfig) -> dict[str, Any]:
    """The games in progress are divided into retries and others, so with another share of those they are given up."""
    if checkpoint["config"]["replay"]["fraction"] == config.replay.fraction:
        return checkpoint
    collectors = list(map(without_games, checkpoint["algorithm"]["collectors"]))
    return checkpoint | {"algorithm": checkpoint["algorithm"] | {"collectors": collectors}}


def as_begun(stored: Mapping[str, Any], config: TrainConfig) -> TrainConfig:
    """So that the command of a run or a sweep of format 1 goes on with it."""
    return _with_critic_of(stored, _with_defaults_of(stored, config))


def _with_defaults_of(stored: Mapping[str, Any], config: TrainConfig) -> TrainConfig:
    """One that is built on Battlesnake's former defaults keeps its own values wherever it is given today's."""
    if config.env.get("name") != "battlesnake" or stored["algo"].get("symmetric"):
        return config
    former = _by_key(_file("experiment/battlesnake_plain") | {"opponents": _file("opponents/blunderers")})
    before, now = former | _by_key(stored), _by_key(config.plain())
    today = _by_key(_file("tuning/battlesnake"))
    given = [key for key, value in today.items() if _number(now.get(key)) == _number(value)]
    kept = {key: before[key] for key in given if before.get(key, now[key]) != now[key]}
    if not any(is_fixed(key) and kept[key] == former[key] for key in kept.keys() & former):
        return config
    values = " ".join(f"{key}={_number(value)}" for key, value in kept.items())
    warnings.warn(
        f"it began with the defaults that are now experiment=battlesnake_plain, and keeps {values}", InputWarning, 1
    )
    return TrainConfig.parse(changed(config.plain(), kept))


def _file(name: str) -> Any:
    return OmegaConf.to_container(OmegaConf.load(CONFIGS / f"{name}.yaml"))


def _by_key(config: Mapping[str, Any]) -> dict[str, Any]:
    return flatten(config, is_leaf=lambda value: "at_most" in value)


def _number(value: Any) -> Any:
    return value["at_most"] if isinstance(value, dict) else value


def _with_critic_of(stored: Mapping[str, Any], config: TrainConfig) -> TrainConfig:
    if (stored["algo"]["critic"], config.algo.critic) != ("teammates", "central"):
        return config
    warnings.warn("algo.critic: it began with the critic that is now called teammates, and keeps it", InputWarning, 1)
    return config.model_copy(update={"algo": config.algo.model_copy(update={"critic": "teammates"})})


def changes_to_learning(stored: Mapping[str, Any], config: TrainConfig) -> list[str]:
    """An upgrade can change a default, which a resumed run would otherwise take on unnoticed."""
    before, now = (flatten({"algo": each["algo"]}) for each in (up_to_date(stored), config.plain()))
    return [f"{key} from {before.get(key)} to {value}" for key, value in now.items() if before.get(key) != value]


def read_as_before(task: Task, stored: Mapping[str, Any]) -> Task:
    """A user's env keeps the layout and the roles that its run has, unless they are given."""
    config = as_begun(stored, task.config)
    env = config.env | {
        key: stored["env"][key] for key in stored["env"].keys() & {"_layout_", "_roles_"} - {*config.env}
    }
    return task.with_config(config) if env == task.config.env else Task(config.model_copy(update={"env": env}))


def up_to_date(stored: Mapping[str, Any]) -> dict[str, Any]:
    """With the keys that have been added since it was stored, at their defaults."""
    config = TrainConfig.parse(stored).plain()
    return config | ({"env": make_source(config["env"]).config()} if "_target_" not in config["env"] else {})
