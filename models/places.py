"""Where things lie in a run folder, and which policy a name stands for. Finding out needs no torch."""

import json
import os
from pathlib import Path
from typing import Any

import gridarena
from gridarena.envs.source import Source
from gridarena.errors import InputError

DESCRIPTION_FILE, WEIGHTS_FILE = "policy.json", "weights.safetensors"
# In a run folder
CONFIG_FILE, METRICS_FILE, EVALUATION_FILE, SWEEP_FILE = "config.yaml", "metrics.jsonl", "evaluation.json", "sweep.json"
POLICY, BEST, CHECKPOINTS = "policy", "best", "checkpoints"
CHECKPOINT_FORMAT = 3

ATTENTION = "gridarena.models.Attention"
MEMORY = "_gru_"  # in a `model` section, the one key beside `_target_` that is not the encoder's
CHAMPION = "champion"
CHAMPIONS = Path(gridarena.__file__).parent / "champions"
VARIANT_FILE = "variant.txt"  # says why a policy that is not its board's strongest is shipped; it plays only by name

StrPath = str | os.PathLike[str]


def is_checkpoint(path: StrPath) -> bool:
    return Path(path).suffix == ".safetensors" and Path(path).parent.name == CHECKPOINTS


def policy_folder(path: StrPath) -> Path:
    """For a checkpoint it is that of its run, whose description fits all of the run's weights."""
    prefix, colon, name = os.fspath(path).partition(":")
    if prefix == CHAMPION and colon:
        if name not in (names := champion_names()):
            raise InputError(f"there is no {path}; the champions are {', '.join(names)}")
        return CHAMPIONS / name
    start = Path(path).expanduser().parent.parent if is_checkpoint(path) else Path(path).expanduser()
    for folder in (start, start / POLICY):
        if (folder / DESCRIPTION_FILE).is_file():
            return folder
    raise InputError(f"{path} holds no policy: it has neither {DESCRIPTION_FILE} nor policy/{DESCRIPTION_FILE}")


def champion_names() -> list[str]:
    return sorted(path.parent.name for path in CHAMPIONS.glob(f"*/{DESCRIPTION_FILE}"))


def evaluation_names() -> list[str]:
    """Of the champions that judge positions for their game's search."""
    return [f"{CHAMPION}:{name}" for name in champion_names() if _stored(name)["network"].get("search_nodes")]


def _stored(name: str) -> dict[str, Any]:
    return dict(json.loads((CHAMPIONS / name / DESCRIPTION_FILE).read_bytes()))


def champion_of(source: Source) -> str | None:
    """The name of the best shipped policy for this game; of several, the one whose options are most like the game's."""
    ours, likeness = source.config(), {}
    for name in champion_names():
        stored = _stored(name)
        env, own_view = stored["env"], stored["view"]  # it sees through its own view in any game
        is_only_by_name = (CHAMPIONS / name / VARIANT_FILE).exists() or stored["network"].get("search_nodes")
        if env["name"] == ours.get("name") and not is_only_by_name:
            likeness[name] = sum(ours.get(key) == value for key, value in env.items() if key not in own_view)
    return f"{CHAMPION}:{max(likeness, key=likeness.__getitem__)}" if likeness else None
