"""An OpenSpiel game in which one player moves at a time."""

import difflib
from typing import Any, NamedTuple

import pyspiel

from gridarena.errors import InputError


def load_game(name: Any) -> Any:
    """A name may have options, as in `goofspiel(num_cards=4)`."""
    if (short := str(name).partition("(")[0]) not in (known := pyspiel.registered_names()):
        nearest = ", ".join(difflib.get_close_matches(short, known, cutoff=0))
        raise InputError(f"OpenSpiel has no game {short!r}; the nearest are {nearest}")
    game = pyspiel.load_game(name)
    kind = game.get_type()
    if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise InputError(f"{short} is a mean-field game, and has no players to train one by one")
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise InputError(f"OpenSpiel gives {short} no tensor, of the information state or of the observation")
    return game


class Position(NamedTuple):
    """Where players move at once, they choose in turn, and the state takes no notice until all have."""

    state: Any
    chosen: list[int]

    @classmethod
    def first(cls, game: Any) -> "Position":
        (position := cls(game.new_initial_state(), []))._skip_idle()
        return position

    def mover(self) -> int:
        return len(self.chosen) if self.state.is_simultaneous_node() else int(self.state.current_player())

    def actions(self) -> list[int]:
        actions: list[int] = self.state.legal_actions(self.mover())
        return actions

    def play(self, action: int) -> None:
        """A player's, or chance's."""
        if self.state.is_simultaneous_node():
            self.chosen.append(action)
        else:
            self.state.apply_action(action)
        self._skip_idle()

    def _skip_idle(self) -> None:
        """Pass for the players that have no part in a joint move, and make that move once it is complete."""
        while self.state.is_simultaneous_node():
            if len(self.chosen) == self.state.num_players():
                self.state.apply_actions(self.chosen)
                self.chosen.clear()
            elif self.actions():
                return
            else:
                self.chosen.append(0)

    def after(self, action: int) -> "Position":
        (child := Position(self.state.clone(), list(self.chosen))).play(action)
        return child
