"""The global state that a central critic and a mixer are given: the env's own, or else what all seats observe."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Observation, Simulator
from gridarena.envs.source import Source
from gridarena.envs.view import Inputs

STATE, PRESENT = "state", "present"


def state_inputs(source: Source, frames: int, seats: int) -> Inputs:
    """For up to `seats`. An env's own state comes with the seat's number, and observations with who is present."""
    if own := source.state_inputs:
        return dataclasses.replace(own, features=seats)
    each = source.inputs.stacked(frames)
    high = 1.0 if source.roles and each.dtype != "uint8" else each.high
    return Inputs((seats * math.prod(each.shape),), 0, seats * (each.features + 1), each.dtype, high, each.categories)


def state_recorder(simulator: Simulator, source: Source) -> "StateRecorder":
    zeros, shape = simulator.device.zeros, simulator.acting.shape
    if own := source.state_inputs:
        return StateRecorder(simulator, {STATE: zeros((shape[0], 1, *own.shape), own.dtype)}, False)
    return StateRecorder(simulator, {PRESENT: zeros(shape, np.bool_)}, source.is_turn_based)


@dataclasses.dataclass(frozen=True)
class StateRecorder:
    """It keeps what a trajectory needs, beside its observations, for `StateReader`."""

    simulator: Simulator
    outputs: dict[str, Array]
    are_all_present: bool

    def record(self) -> None:
        if STATE in self.outputs:
            self.simulator.write_state(self.outputs[STATE][:, 0])
            return
        present = self.outputs[PRESENT]  # a game that was cut off keeps its seats, for the value to bootstrap from
        present[:] = (present & self.simulator.over[:, None]) | self.simulator.acting | self.are_all_present


class StateReader:
    """A seat is given its own observation first, then its teammates', and then those of each other team."""

    def __init__(self, inputs: Inputs, teams: Sequence[int], device: torch.device) -> None:
        self._inputs, self._device, seats, count = inputs, device, len(teams), max(teams) + 1
        order = [
            sorted(range(seats), key=lambda other: ((teams[other] - teams[own]) % count, (other - own) % seats))
            for own in range(seats)
        ]
        self._order = {where: torch.tensor(order, device=where) for where in {torch.device("cpu"), device}}

    def at(self, observation: Observation, outputs: Mapping[str, Any], rows: Tensor) -> tuple[Tensor, Tensor]:
        """Planes and features. The arrays end their leading axes with (games, seats), and `rows` count through them."""
        order, leading = self._order[rows.device], observation.mask.ndim - 1
        games, seats = rows // len(order), rows % len(order)

        def gathered(array: Any, places: Tensor) -> Tensor:
            flat = torch.as_tensor(array).flatten(0, leading - 1)
            return flat.index_select(0, places.flatten()).view(*places.shape, math.prod(flat.shape[1:]))

        if STATE in outputs:
            numbers = torch.arange(self._inputs.features, device=rows.device)
            planes, features = gathered(outputs[STATE], games), (seats[:, None] == numbers).float()
        else:
            places = games[:, None] * len(order) + order[seats]
            present = gathered(outputs[PRESENT], places)
            planes = gathered(observation.planes, places)
            planes = planes.mul_(present.view(torch.uint8)).flatten(1)
            features = (torch.cat([gathered(observation.features, places), present], dim=2) * present).flatten(1)
        return _widened(planes, *self._inputs.shape).to(self._device), _widened(features, self._inputs.features).to(
            self._device
        )


def _widened(rows: Tensor, width: int) -> Tensor:
    """A stage of a curriculum may have fewer seats than another."""
    return rows if rows.shape[1] == width else torch.nn.functional.pad(rows, (0, width - rows.shape[1]))
