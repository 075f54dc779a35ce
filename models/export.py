"""`gridarena export`: a policy as one ONNX file, or one for each role."""

import json
import logging
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gridarena.envs.custom.source import IDENTITY
from gridarena.envs.view import Frame, Inputs
from gridarena.errors import InputError
from gridarena.files import write_atomically
from gridarena.models.network import Blueprint, Weights, frozen
from gridarena.models.places import ATTENTION
from gridarena.models.policy import Policy
from gridarena.models.storage import load_policy
from gridarena.options import Name, Options


class ExportConfig(Options):
    policy: Name
    out: Name


class _Exported(nn.Module):
    def __init__(self, blueprint: Blueprint, weights: Sequence[Weights], identity: int) -> None:
        super().__init__()
        self.networks, self._inputs = nn.ModuleList(frozen(blueprint, each) for each in weights), blueprint.inputs
        self._identity = identity

    def forward(
        self,
        planes: Tensor,
        mask: Tensor | None = None,
        features: Tensor | None = None,
        agent: Tensor | None = None,
        team: Tensor | None = None,
        memory: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        inputs, nothing = self._inputs, planes.new_zeros((planes.shape[0], 0), dtype=torch.float32)
        features, mask = nothing if features is None else features, nothing if mask is None else mask
        if agent is not None:
            one_hot = agent[:, None] % self._identity == torch.arange(self._identity)
            features = torch.cat([features, one_hot.float()], dim=1)
        features = nn.functional.pad(features, (0, 1)) if inputs.waits else features

        def answers(network: Any) -> tuple[Tensor, ...]:
            parameters, embeddings = network(planes, features, mask, memory)
            remembered = () if memory is None else (embeddings[:, -network.memory_width :],)
            return *self._answers(network.distribution.chances(parameters)), *remembered

        chosen, *others = map(answers, self.networks)
        for index, theirs in enumerate(others, start=1):
            assert team is not None
            is_theirs = team[:, None] % len(self.networks) == index
            chosen = tuple(torch.where(is_theirs, *pair) for pair in zip(theirs, chosen, strict=True))
        return chosen

    def _answers(self, chances: Tensor) -> list[Tensor]:
        """The probabilities of any choices, and the likeliest of any real numbers in the env's units."""
        ranges, first = self._inputs.ranges, _mask_size(self._inputs)
        answers = [chances[:, :first]] if first else []
        if ranges:
            low, high = torch.tensor([each or (-1.0, 1.0) for each in ranges]).T
            limit = torch.tensor([1.0 if each else math.inf for each in ranges])
            means = chances[:, first : first + len(ranges)]
            answers.append((low + high) / 2 + (high - low) / 2 * means.clamp(-limit, limit))
        return answers


def _mask_size(inputs: Inputs) -> int:
    return inputs.actions - len(inputs.ranges)


def to_onnx(policy: Policy, role: str | None = None) -> bytes:
    """It takes only the inputs that this policy needs."""
    blueprint, weights, roles = policy.description.network, policy.weights, policy.description.roles
    if role is not None:
        blueprint, weights = roles[role], [weights[list(roles).index(role)]]
    inputs, identity = blueprint.inputs, policy.description.view.get(IDENTITY, 0)
    masked, observed = _mask_size(inputs), inputs.features - identity - inputs.waits
    planes, features, _ = (torch.from_numpy(part[0]) for part in Frame.blank(inputs, 1, 2))
    example = {"planes": planes} | ({"mask": torch.ones(2, masked, dtype=torch.bool)} if masked else {})
    example |= {"features": features[:, :observed].clone()} if observed else {}
    example |= {"agent": torch.arange(2)} if identity else {}
    example |= {"team": torch.arange(2)} if len(weights) > 1 else {}
    width = policy.networks[0].memory_width
    example |= {"memory": torch.zeros(2, width)} if width else {}
    outputs = {"probabilities": masked, "actions": len(inputs.ranges), "next_memory": width}
    axes = {name: {0: "batch"} for name in example}
    if inputs.entities and blueprint.model["_target_"] == ATTENTION:
        example["planes"], axes["planes"][1] = planes.new_zeros(2, 3, inputs.shape[1]), "entities"
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about torch's own internals
        program: Any = torch.onnx.export(
            _Exported(blueprint, weights, identity).eval(),
            kwargs=example,
            input_names=list(example),
            output_names=[name for name, size in outputs.items() if size],
            dynamic_shapes=axes,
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
    policy = load_policy(config.policy)
    policy.require_actions(f"policy: {config.policy}")
    for role in policy.description.roles or [None]:
        out = config.out if role is None else f"{config.out.removesuffix('.onnx')}.{role}.onnx"
        write_atomically(Path(out).expanduser(), to_onnx(policy, role))
        print(f"Wrote {out}")
