"""What a policy thinks of each turn of a replay: its probabilities and its value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Observation, Simulator
from gridarena.evaluation.report.digits import MOST_DIGITS, written
from gridarena.models.inference import Inference
from gridarena.models.merging import Choices, Merger, merged_chances
from gridarena.models.network import seats_of
from gridarena.models.policy import Policy

TURNS_AT_ONCE = 64


class Opinions:
    """Unless it has memory, the network is given many turns at once, each as if it were a game."""

    def __init__(self, policy: Policy, simulator: Simulator, teams: Sequence[int], move_count: int) -> None:
        self._observer, self._move_count = simulator.observer(policy.frame_stack, policy.description.view), move_count
        self._merger, self._q_values = Merger(simulator, self._observer), policy.description.network.q_values
        self.has_memory = bool(policy.networks[0].memory_width)
        one_turn = simulator.acting, self._observer.moves, *self._observer.observation
        self._kept = [part.repeat(1 if self.has_memory else TURNS_AT_ONCE, axis=0) for part in one_turn]
        self._inference = Inference(policy.networks, teams, Observation(*self._kept[2:]), values=True)
        seats = zip(policy.networks, seats_of(policy.description.blueprints, teams), strict=True)
        self._units = {seat: network.value_unit for network, own in seats for seat in own.nonzero()[0].tolist()}
        self._waiting: list[dict[int, dict[str, Any]]] = []

    def add(self, seats: Array, shown: dict[int, dict[str, Any]]) -> None:
        """To what is `shown` of these seats on this turn. It is there by the time of `finish`."""
        for kept, part in zip(self._kept, (seats, self._merger.moves(seats), *self._observer.observation), strict=True):
            kept[len(self._waiting)] = part[0]
        self._waiting.append(shown)
        if len(self._waiting) == len(self._kept[0]):
            self.finish()

    def finish(self) -> None:
        (seats, moves, *_, mask), outputs = self._kept, self._inference.outputs
        seats[len(self._waiting) :] = False
        self._inference.run(seats)
        chances = outputs["probabilities"]
        if self._merger.has_alike_actions:
            chances = merged_chances(seats, Choices(moves, chances, mask), self._q_values)
        for turn, seat in np.argwhere(seats).tolist():
            # The probabilities are for the view's actions, and are shown for the moves that those amount to.
            by_move = np.bincount(moves[turn, seat], chances[turn, seat, : moves.shape[2]], self._move_count)
            (shown := self._waiting[turn][seat])["chances"] = by_move.round(4).tolist()
            if "values" in outputs:
                value = outputs["values"].item(turn, seat, 0) * self._units[seat]
                shown |= {"value": float(f"{value:.{MOST_DIGITS}g}"), "written_value": written(value)}
        self._waiting.clear()
