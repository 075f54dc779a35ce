"""A policy on disk: safetensors weights and JSON. Opening one runs no pickle."""

import json
import os
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from gridarena import archive
from gridarena.envs.custom.stored import env_from_format_2
from gridarena.envs.trust import require_importable
from gridarena.errors import InputError, require_format
from gridarena.files import write_atomically
from gridarena.models.network import Weights
from gridarena.models.places import CHECKPOINT_FORMAT, DESCRIPTION_FILE, WEIGHTS_FILE, is_checkpoint, policy_folder
from gridarena.models.policy import POLICY_FORMAT, Description, Policy


def save_policy(policy: Policy, folder: Path) -> None:
    """The description stays the same through a run, so the folder is whole at every moment of a new save."""
    tensors = {f"{i}.{name}": value for i, each in enumerate(policy.weights) for name, value in each.items()}
    write_atomically(folder / WEIGHTS_FILE, safetensors.numpy.save(tensors, _stamp(tensors)))
    write_atomically(folder / DESCRIPTION_FILE, json.dumps(policy.description.plain(), indent=2).encode() + b"\n")


def load_policy(path: str | os.PathLike[str], *, is_trusted: bool = False) -> Policy:
    """Open a policy folder, the policy of a run folder or of one of its checkpoints, or "champion:<name>".

    One that `is_trusted` may have any module imported for its network.
    """
    folder = policy_folder(path)
    checkpoint = Path(path).expanduser() if is_checkpoint(path) else None
    try:
        stored = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if isinstance(stored, dict):
            require_format(stored.get("format"), POLICY_FORMAT)
        description = Description.parse(stored, DESCRIPTION_FILE)
        if description.format <= 2:
            description = description.model_copy(update={"env": env_from_format_2(description.env)})
        for blueprint in () if is_trusted else (description.network, *description.roles.values()):
            require_importable(blueprint.model.get("_target_"))
        if checkpoint:
            state = archive.unpack(checkpoint.read_bytes())
            require_format(state["format"], CHECKPOINT_FORMAT)
            weights = state["algorithm"]["weights"]
        else:
            weights = _read_weights(folder / WEIGHTS_FILE, description.networks)
        if broken := [name for each in weights for name, value in each.items() if not np.isfinite(value).all()]:
            raise InputError(f"its weights {broken[0]} are not finite")
        return Policy(description, weights)
    except (OSError, ValueError, LookupError, RuntimeError, SafetensorError, archive.DamagedError) as error:
        raise InputError(f"the policy in {checkpoint or folder} cannot be opened: {error}") from None


def _stamp(tensors: Weights) -> dict[str, str]:
    return {archive.CHECKSUM: archive.checksum(tensors).tobytes().hex()}


def _read_weights(path: Path, networks: int) -> list[Weights]:
    with safetensors.safe_open(path, "numpy") as file:
        tensors, stamp = {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118
    if archive.CHECKSUM in (stamp or {}) and stamp != _stamp(tensors):  # format 1 has none
        raise InputError(f"{path.name} is damaged, as its checksum shows; copy it again")
    weights: dict[str, Weights] = {}
    for key, value in tensors.items():
        index, _, name = key.partition(".")
        weights.setdefault(index, {})[name] = value
    return [weights[str(index)] for index in range(networks)]
