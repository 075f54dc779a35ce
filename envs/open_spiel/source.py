"""An OpenSpiel game as a source. It declares what has to be found out about other envs."""

import functools
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from pyspiel import GameType

from gridarena.arrays import Array
from gridarena.envs.custom.recorder import Recorder
from gridarena.envs.custom.source import CustomSource
from gridarena.envs.open_spiel.best_response import gains
from gridarena.envs.open_spiel.simulator import TreeSimulator
from gridarena.envs.open_spiel.tree import Tree, tree_of
from gridarena.envs.sim.simulator import Observation


class OpenSpielSource(CustomSource):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self.name, self._views = config["game"], dict[str, Observation]()

    @property
    def _kind_of_game(self) -> Any:
        return self.api.env.unwrapped.game.get_type()

    def _found_teams(self) -> list[int]:
        is_cooperative = self._kind_of_game.utility == GameType.Utility.IDENTICAL
        return [0 if is_cooperative else seat for seat in range(len(self.agents))]

    @functools.cached_property
    def is_zero_sum(self) -> bool:
        is_constant = self._kind_of_game.utility in (GameType.Utility.ZERO_SUM, GameType.Utility.CONSTANT_SUM)
        return is_constant and self.team_count > 1

    @functools.cached_property
    def hides_information(self) -> bool:
        kind = self._kind_of_game
        is_open = kind.information == GameType.Information.PERFECT_INFORMATION
        return self.team_count > 1 and not (is_open and kind.dynamics == GameType.Dynamics.SEQUENTIAL)

    @property
    def has_tree(self) -> bool:
        settings = self.maker.settings
        is_as_declared = not (settings.wrappers or settings.max_turns) and self.team_count == len(self.agents) > 1
        return is_as_declared and tree_of(self.name) is not None

    @property
    def is_batched(self) -> bool:
        return self.has_tree

    def batched_simulator(self, size: int) -> TreeSimulator:
        return TreeSimulator(self, self._tree, size)

    @property
    def _tree(self) -> Tree:
        return cast(Tree, tree_of(self.name))

    def exploitability(self, chances: Array) -> float:
        """Of a policy that has these `chances` in each of the tree's views."""
        return float(gains(self._tree, chances).mean())

    def seats_of_views(self) -> Array:
        """(views, seats): whose each is."""
        seats: Array = np.equal.outer([view.seat for view in self._tree.views], range(len(self.agents)))
        return seats

    def views_as(self, reader: CustomSource) -> Observation:
        """All of the tree's, one a row, as that source gives them to a network."""
        if (key := repr(reader.view_config())) not in self._views:
            views, seats = self._tree.views, self.seats_of_views()
            recorder, moving = Recorder(reader, len(views), frames=1), np.zeros_like(seats)
            for row, (seat, observation) in enumerate(views):
                moving[row, seat] = observation["action_mask"].any()
                recorder.write(row, seat, observation, {}, moving[row, seat])
            recorder.finish(moving, np.zeros(len(views), np.int64))
            self._views[key] = Observation(*(part[seats] for part in recorder.observer.observation))
        return self._views[key]
