"""Reading run folders, which may be under way, or damaged."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from gridarena.errors import InputError
from gridarena.keys import flatten
from gridarena.models.places import CONFIG_FILE, METRICS_FILE

STRENGTH = "eval/strength"
MOST_NAMED = 3  # keys in a name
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


def put_on_one_scale(runs: Mapping[Path, list[dict[str, float]]]) -> list[Path]:
    """In formats 1 and 2, the strength in a contest was no rating. Beside ratings it is taken out of these metrics.

    Returns the runs that have had any.
    """
    judged = [(run, line) for run, lines in runs.items() for line in lines if STRENGTH in line]
    contests = [(run, line) for run, line in judged if "eval/return_mean" not in line]
    former = [(run, line) for run, line in contests if f"{STRENGTH}_low" not in line]
    if len(former) == len(contests):
        return []
    for _, line in former:
        del line[STRENGTH]
    return list(dict.fromkeys(run for run, _ in former))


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


def differing_keys(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if len({repr(config.get(key)) for config in configs}) > 1]


def setting(key: str, value: Any) -> str:
    return str(value).rpartition(".")[2] if key.endswith("._target_") else f"{key}={value}"


def names_of(methods: Sequence[Mapping[str, Any]]) -> list[str]:
    """By the settings in which they differ. Of many, it takes only as many as tell them apart, and classes first."""

    def named(keys: Sequence[str]) -> list[str]:
        return [", ".join(setting(key, method.get(key)) for key in keys) for method in methods]

    if len(differing := differing_keys(methods)) <= MOST_NAMED:
        return named(differing)
    keys: list[str] = []
    for key in sorted(differing, key=lambda key: not key.endswith("._target_")):
        keys += [key] if len(set(named([*keys, key]))) > len(set(named(keys))) else []
    return named(keys)
