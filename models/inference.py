"""Running networks on the seats of a simulator. Training, evaluation and `Policy.act` all come here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridarena.arrays import Array
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.simulator import Observation
from gridarena.models.network import Network, seats_of
from gridarena.models.state import StateReader


class Inference:
    """`outputs` has arrays that begin with (games, seats): `probabilities`, and with `values` the critic's too.

    For real actions, `probabilities` has their means and deviations. A recurrent network's `memory` is as it was
    before the step.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        teams: Sequence[int],
        observation: Observation,
        device: Device = HOST,
        values: bool = False,
        memory: Array | None = None,
        state: Mapping[str, Array] | None = None,
    ) -> None:
        """Without a `memory` it has its own. `state` is a `StateRecorder`'s outputs, which some critics need."""
        self._networks, self._observation, self._state = networks, observation, state or {}
        team, blueprint = np.asarray(teams), networks[0].blueprint
        played = seats_of([network.blueprint for network in networks], teams)
        self._seats = list(map(device.put, played))
        is_alike = np.any([seats & seats[:, None] for seats in played], axis=0)
        self._are_teammates = device.put((team == team[:, None]) & is_alike & ~np.eye(len(team), dtype=np.bool_))
        widths = {"probabilities": max(network.distribution.width for network in networks)}
        if values and (state or blueprint.q_values or not blueprint.state):
            widths["values"] = 1 + blueprint.cost_critic
        if width := networks[0].memory_width:
            widths["memory"] = width
        if values and blueprint.central_critic:
            widths["teammates"] = max(network.width for network in networks)
        shape = observation.mask.shape[:2]
        self.outputs = {name: device.zeros((*shape, width), np.float32) for name, width in widths.items()}
        self.memory = device.zeros((*shape, width), np.float32) if memory is None else memory
        self._readers = {network: StateReader(network, teams) for network in networks if state}

    @torch.inference_mode()
    def run(self, which: Array, absent: Array | None = None, moving: Array | None = None) -> None:
        """Fill the outputs of these seats. Those that are `moving`, by default all, remember what they have seen.

        A critic of teammates takes those that are not `absent`.
        """
        outputs = self.outputs
        for network, seats in zip(self._networks, self._seats, strict=True):
            rows = (_ChosenRows if isinstance(which, np.ndarray) else _AllRows)(which & seats, network.device)
            if rows.is_empty:
                continue
            before = rows.take(self.memory) if network.memory_width else None
            parameters, embeddings = network(*map(rows.take, self._observation), before)
            if before is not None:
                rows.put(outputs["memory"], before)
                after = embeddings[:, -network.memory_width :]
                rows.put(self.memory, after if moving is None else after.where(rows.take(moving)[:, None], before))
            rows.put(outputs["probabilities"], network.distribution.chances(parameters))
            context = None
            if "teammates" in outputs:
                context = self._mean_of_teammates(rows, embeddings, which if absent is None else which & ~absent)
                rows.put(outputs["teammates"], context)
            if "values" not in outputs:
                continue
            if network.blueprint.q_values:
                rows.put(outputs["values"], parameters.amax(dim=1, keepdim=True))
                continue
            if self._state:
                context = self._readers[network].at(self._observation, self._state, rows.numbers)
            rows.put(outputs["values"], network.values(embeddings, context))

    def _mean_of_teammates(self, rows: "_ChosenRows | _AllRows", embeddings: Tensor, present: Array) -> Tensor:
        rows.put(self.outputs["teammates"], embeddings)  # for a moment, to have them by game and seat
        weights = torch.as_tensor(present[:, None, :] & self._are_teammates).float()
        means = weights @ torch.as_tensor(self.outputs["teammates"]) / weights.sum(dim=2, keepdim=True).clamp(min=1)
        return rows.take(means.numpy() if isinstance(present, np.ndarray) else means)[:, : embeddings.shape[1]]


class _ChosenRows:
    """Of NumPy arrays only the chosen seats are gathered, so the others cost no forward pass."""

    def __init__(self, which: Array, device: torch.device) -> None:
        self._rows, self._device = np.flatnonzero(which), device
        self.is_empty, self.numbers = not len(self._rows), torch.from_numpy(self._rows)

    def take(self, array: Any) -> Tensor:
        return torch.from_numpy(_by_row(array).take(self._rows, axis=0)).to(self._device)

    def put(self, array: Any, values: Tensor) -> None:
        _by_row(array)[self._rows, : values.shape[1]] = values.cpu().numpy()


class _AllRows:
    """Of tensors all seats go through the network, since a CUDA graph needs shapes that never change."""

    is_empty = False

    def __init__(self, which: Any, device: torch.device) -> None:
        self._which = which.view(-1, 1)

    @property
    def numbers(self) -> Tensor:
        return torch.arange(len(self._which), device=self._which.device)

    def take(self, array: Any) -> Tensor:
        rows: Tensor = _by_row(array)
        return rows

    def put(self, array: Any, values: Tensor) -> None:
        _by_row(array)[:] = torch.where(self._which, values, _by_row(array))


def _by_row(array: Any) -> Any:
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
