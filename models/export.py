"""`gridarena export`: a policy as one ONNX file."""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gridarena.envs.view import Frame
from gridarena.errors import InputError
from gridarena.files import write_atomically
from gridarena.models.network import frozen
from gridarena.models.policy import Policy
from gridarena.models.storage import load_policy
from gridarena.options import Name, Options


class ExportConfig(Options):
    policy: Name
    out: Name


class _Exported(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.networks = nn.ModuleList(frozen(policy.description.network, each) for each in policy.weights)

    def forward(
        self, planes: Tensor, mask: Tensor, features: Tensor | None = None, team: Tensor | None = None
    ) -> Tensor:
        features = planes.new_zeros((planes.shape[0], 0), dtype=torch.float32) if features is None else features
        chances: Tensor
        chances, *others = (network(planes, features, mask).log_probabilities.exp() for network in self.networks)
        for index, theirs in enumerate(others, start=1):
            assert team is not None
            chances = torch.where(team[:, None] % len(self.networks) == index, theirs, chances)
        return chances


def to_onnx(policy: Policy) -> bytes:
    """It takes `features` only if the view has some, and `team` only if each team has a network of its own."""
    inputs = policy.description.network.inputs
    planes, features, _ = (torch.from_numpy(part[0]) for part in Frame.blank(inputs, 1, 2))
    example = {"planes": planes, "mask": torch.ones(2, inputs.actions, dtype=torch.bool)}
    example |= {"features": features} if inputs.features else {}
    example |= {"team": torch.arange(2)} if len(policy.weights) > 1 else {}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about torch's own internals
        program: Any = torch.onnx.export(
            _Exported(policy).eval(),
            kwargs=example,
            input_names=list(example),
            output_names=["probabilities"],
            dynamic_shapes={name: {0: "batch"} for name in example},
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props["gridarena"] = json.dumps(policy.description.plain())
    return bytes(program.model_proto.SerializeToString())


def export(given: Mapping[str, Any]) -> None:
    config = ExportConfig.parse(given)
    if not config.out.endswith(".onnx"):
        raise InputError(f"out: got {config.out}, but it should end in .onnx")
    write_atomically(Path(config.out).expanduser(), to_onnx(load_policy(config.policy)))
    print(f"Wrote {config.out}")
