"""What a policy thinks of each turn of a replay: its probabilities and its value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Simulator
from gridarena.evaluation.report.digits import MOST_DIGITS, written
from gridarena.models.inference import Inference
from gridarena.models.merging import Merger
from gridarena.models.network import seats_of
from gridarena.models.policy import Policy


class Opinions:
    def __init__(self, policy: Policy, simulator: Simulator, teams: Sequence[int]) -> None:
        observer = simulator.observer(policy.frame_stack, policy.description.view)
        self._inference = Inference(policy.networks, teams, observer.observation, values=True)
        seats = zip(policy.networks, seats_of(policy.description.blueprints, teams), strict=True)
        self._units = {seat: network.value_unit for network, own in seats for seat in own.nonzero()[0].tolist()}
        self._merger, self._q_values = Merger(simulator, observer), policy.description.network.q_values
        self.has_memory = bool(self._inference.memory.size)

    def form(self, seats: Array) -> None:
        self._inference.run(seats)
        self._choices = self._merger.merged(seats, self._inference.outputs["probabilities"], self._q_values)

    def of(self, seat: int, move_count: int) -> dict[str, Any]:
        """The probabilities are for the view's actions, and are shown for the moves that those amount to."""
        moves, outputs = self._choices.moves[0, seat], self._inference.outputs
        chances = np.bincount(moves, self._choices.chances[0, seat, : len(moves)], move_count)
        opinion: dict[str, Any] = {"chances": chances.round(4).tolist()}
        if "values" in outputs:
            value = outputs["values"].item(0, seat, 0) * self._units[seat]
            opinion |= {"value": float(f"{value:.{MOST_DIGITS}g}"), "written_value": written(value)}
        return opinion
