"""What a collector fills and an algorithm learns from. Every array begins with (turns + 1, games, seats).

A turn holds what was observed before its step, and what that step gave. The last turn holds only observations.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.device import Device
from gridarena.envs.sim.simulator import Observation

REWARD, COST = range(2)


class Steps(NamedTuple):
    """The masks are true only for learning seats."""

    observed: Array  # this row's observation and outputs are meaningful; one or more of the next three say why
    acted: Array  # the seat made a move
    waiting: Array  # it has no move to make, but its episode goes on: it is not its turn, or a late reward may come
    truncated: Array  # the rows before it are cut off here, and this one is only there to bootstrap from
    terminated: Array  # the seat's episode ended with this turn's step
    rewards: Array  # (..., 2): the REWARD and the COST


class Trajectory(NamedTuple):
    steps: Steps
    observations: Observation
    actions: Array
    outputs: dict[str, Array]
    """What the learning actor worked out on its way to the actions."""

    @classmethod
    def blank(
        cls, turns: int, observation: Observation, actions: Array, outputs: Mapping[str, Array], device: Device
    ) -> Self:
        def like(array: Array) -> Array:
            return device.zeros((turns + 1, *array.shape), device.get(array[:0]).dtype)

        shape = (turns + 1, *observation.mask.shape[:2])
        steps = Steps(*(device.zeros(shape, np.bool_) for _ in range(5)), device.zeros((*shape, 2), np.float32))  # type: ignore[call-arg]
        outputs = {name: like(array) for name, array in outputs.items()}
        return cls(steps, Observation(*map(like, observation)), like(actions), outputs)

    def record(self, turn: int, observation: Observation, actions: Array, outputs: Mapping[str, Array]) -> None:
        for whole, part in zip(self.observations, observation, strict=True):
            whole[turn] = part
        self.actions[turn] = actions
        for name, whole in self.outputs.items():
            whole[turn] = outputs[name]

    def map(self, function: Callable[..., Any], others: Sequence["Trajectory"] = ()) -> "Trajectory":
        """With `function` applied to each array, together with the same array of the `others`."""
        steps, observations, actions, outputs = zip(self, *others, strict=True)
        return Trajectory(
            Steps(*map(function, *steps)),
            Observation(*map(function, *observations)),
            function(*actions),
            {name: function(*(each[name] for each in outputs)) for name in self.outputs},
        )
