"""The global state that a central critic and a mixer are given: the env's own, or else what all seats observe."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from gridarena.envs.sim.simulator import Observation, Simulator
from gridarena.envs.source import Source
from gridarena.envs.view import Inputs
from gridarena.models.network import Network

STATE, PRESENT = "state", "present"


def state_fields(source: Source, frames: int, seats: int, over_seats: bool) -> dict[str, Any]:
    """Of a `Blueprint`, for up to `seats`. An env's own state comes with the seat's number, unless `over_seats`."""
    if not over_seats and (own := source.state_inputs):
        return {"state": dataclasses.replace(own, features=seats)}
    each = source.inputs.stacked(frames)
    is_padded = source.roles and each.dtype != "uint8"
    return {"state": dataclasses.replace(each, high=1.0) if is_padded else each, "state_seats": seats}


class StateRecorder:
    """It keeps what a trajectory needs, beside its observations, for `StateReader`."""

    def __init__(self, simulator: Simulator, source: Source, over_seats: bool) -> None:
        self._simulator, self._are_all_present = simulator, source.is_turn_based
        zeros, shape = simulator.device.zeros, simulator.acting.shape
        if not over_seats and (own := source.state_inputs):
            self.outputs = {STATE: zeros((shape[0], 1, *own.shape), own.dtype)}
        else:
            self.outputs = {PRESENT: zeros(shape, np.bool_)}

    def record(self) -> None:
        if STATE in self.outputs:
            self._simulator.write_state(self.outputs[STATE][:, 0])
            return
        present = self.outputs[PRESENT]  # a game that was cut off keeps its seats, for the value to bootstrap from
        present[:] = (present & self._simulator.over[:, None]) | self._simulator.present | self._are_all_present


class StateReader:
    """Each observation is embedded alone. A seat gets its own first, then its teammates', then other teams'."""

    def __init__(self, network: Network, teams: Sequence[int]) -> None:
        seats, count = len(teams), max(teams) + 1
        order = [
            sorted(range(seats), key=lambda other: ((teams[other] - teams[own]) % count, (other - own) % seats))
            for own in range(seats)
        ]
        self._network, self._order = network, torch.tensor(order, device=network.device)
        numbers = torch.tensor(list(teams), device=network.device)
        self._are_allies = numbers[self._order] == numbers[:, None]

    def at(self, observation: Observation, outputs: Mapping[str, Any], rows: Tensor) -> Tensor:
        """The arrays end their leading axes with (games, seats), and `rows` count through them."""
        network, flat = self._network, self._flattener(observation)
        if STATE in outputs:
            return network.encode_state(*self.shown(observation, outputs, rows))
        places = self._places(rows)
        planes, features, present = flat(observation.planes), flat(observation.features), flat(outputs[PRESENT])
        if planes.is_cuda and len(places) >= len(planes):  # a CUDA graph needs shapes that never change
            parts = (network.encode_state(planes, features) * present[:, None]).index_select(0, places)
        else:  # each that is present, once. What an absent seat's row was left with could change the others' rounding
            stand_in = places[present[places].byte().argmax()]
            needed, which = places.where(present[places], stand_in).unique(return_inverse=True)
            embedded = network.encode_state(planes.index_select(0, needed), features.index_select(0, needed))
            parts = embedded.index_select(0, which) * present[places, None]
        if network.seat_attention:
            shape = len(rows), len(self._order), -1
            parts, are_allies = parts.view(shape), self._are_allies[rows.to(places.device) % len(self._order), :, None]
            others = torch.cat([parts, are_allies], dim=2)[:, 1:]
            return cast(Tensor, network.seat_attention(parts[:, 0], others, present[places].view(shape[:2])[:, 1:]))
        joined = parts.view(len(rows), -1)  # a stage of a curriculum may have fewer seats than another
        return torch.nn.functional.pad(joined, (0, network.state_width - joined.shape[1]))

    def shown(self, observation: Observation, outputs: Mapping[str, Any], rows: Tensor) -> tuple[Tensor, Tensor]:
        """The planes and features that `at` embeds."""
        flat, seats = self._flattener(observation), len(self._order)
        if STATE in outputs:
            rows = rows.to(self._order.device)
            numbers = torch.arange(cast(Inputs, self._network.blueprint.state).features, device=rows.device)
            return flat(outputs[STATE])[rows // seats], ((rows % seats)[:, None] == numbers).float()
        places = self._places(rows).unique()
        places = places[flat(outputs[PRESENT])[places]]
        return flat(observation.planes)[places], flat(observation.features)[places]

    def _places(self, rows: Tensor) -> Tensor:
        """For each row, those of all seats of its game."""
        rows, seats = rows.to(self._order.device), len(self._order)
        return (rows[:, None] // seats * seats + self._order[rows % seats]).flatten()

    def _flattener(self, observation: Observation) -> Callable[[Any], Tensor]:
        return lambda array: torch.as_tensor(array, device=self._order.device).flatten(0, observation.mask.ndim - 2)
