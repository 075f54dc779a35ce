"""Reading run folders, which may be under way, or damaged."""

import contextlib
import json
from pathlib import Path
from typing import Any

import yaml

from gridarena.errors import InputError
from gridarena.keys import flatten
from gridarena.models.places import CONFIG_FILE, METRICS_FILE

_NOT_OF_THE_METHOD = ("seed", "run_dir", "mirror", "wandb", "checkpoint", "provenance", "defaults", "tensorboard")


def read_metrics(run: Path) -> list[dict[str, float]]:
    """Its whole lines. Those that are torn or damaged are left out."""
    lines = []
    for text in (run / METRICS_FILE).read_bytes().splitlines():
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            line = json.loads(text)
            if "agent_steps" in line.keys() and all(type(value) in (int, float) for value in line.values()):  # noqa: SIM118
                lines.append(line)
    return lines


def read_config(run: Path) -> dict[str, Any]:
    """With dotted keys, and as it was asked for: what a run has chosen for itself is no difference of method."""
    try:
        config = flatten(yaml.safe_load((run / CONFIG_FILE).read_bytes()))
        return config | dict.fromkeys(config.get("provenance.auto_keys", ()), "auto")
    except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
        raise InputError(f"{run / CONFIG_FILE} cannot be read as a run's config: {error}") from None


def method_of(config: dict[str, Any]) -> dict[str, Any]:
    """What the runs of one method have in common."""
    return {key: value for key, value in config.items() if key.partition(".")[0] not in _NOT_OF_THE_METHOD}
