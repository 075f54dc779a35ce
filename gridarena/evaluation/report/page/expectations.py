"""What a game's own search makes of each turn of a replay: its value, and the line of play that it expects."""

from typing import Any, cast

import numpy as np
from scipy import special

from gridarena.arrays import Array
from gridarena.envs.sim.search_actor import Budget, GameSearch
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player

MOST_TURNS_SHOWN = 10


class Expectations:
    """It searches again, with the player's own nodes or at most the usual ones."""

    has_memory = False

    def __init__(self, player: Player, source: Source, simulator: Simulator) -> None:
        actor = self._actor = cast(GameSearch, player.join(source, simulator))
        actor.budget = Budget(min((actor.budget or actor.usual_budget).nodes, actor.usual_budget.nodes))
        self._unplayed = simulator.blank_moves()

    def add(self, seats: Array, shown: dict[int, dict[str, Any]]) -> None:
        logits = np.zeros(seats.shape, np.float32)
        for seat in np.flatnonzero(seats[0]).tolist():
            self._actor.appraise(np.arange(seats.shape[1])[None] == seat, self._unplayed, logits)
            chance, line = float(special.expit(logits[0, seat])), self._actor.expected_line(seat)[:MOST_TURNS_SHOWN]
            lines = [moves[moves >= 0].tolist() for moves in line.T]
            shown[seat] |= {"value": round(chance, 4), "written_value": f"{chance:.2f}", "lines": lines}

    def finish(self) -> None:
        """It has put nothing off."""
