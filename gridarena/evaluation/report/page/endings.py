"""How a replay ended, and why each loser lost, in the words that the pictures and the tables use too."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.game import Game
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report.findings import ON_SCORE
from gridarena.evaluation.statistics.figures import has_lost


class Ending:
    """Each array is (seats,)."""

    def __init__(self, replay: Replay, sides: Sequence[str]) -> None:
        """`sides` names each seat's player, which for a mixed team is the team."""
        self.replay, self._sides, self.is_cut_off = replay, np.array(sides), False
        self.costs = np.zeros(len(replay.players))
        self.failed_on = np.full(len(replay.players), replay.turns)
        """The turn of the move by which it first died or had a cost; otherwise the number of turns."""
        with contextlib.closing(replay.game.simulator(1)) as simulator:
            for turn, outcome in enumerate(replay.play_back(simulator), start=-1):
                if outcome is not None:
                    self.costs += outcome.costs[0]
                    self.failed_on[outcome.failed[0] & (self.failed_on > turn)] = turn
                    self.is_cut_off = bool(outcome.truncated.any())
            self.place, self.won, self.score = (each[0] for each in simulator.results(ONLY))
            self.fates = simulator.fates(ONLY)[0]
        self._struck = {seat: self._whom_it_struck(seat) for seat in np.flatnonzero(self.fates).tolist()}

    def _whom_it_struck(self, seat: int) -> str:
        game, turn = self.replay.game, int(self.failed_on[seat])
        if not isinstance(game, Game) or turn == self.replay.turns:
            return ""
        others = game.struck(self.replay.at(turn).state, 0, self.replay.moves[turn], seat, self.fates[seat])
        kinds = {other: "teammate" if game.teams[other] == game.teams[seat] else "rival" for other in others}
        return f" ({' and '.join(f'its {kinds[other]} {game.agents[other]}' for other in others)})" if others else ""

    def verdict(self) -> str:
        game, players = self.replay.game, self._sides
        if game.team_count == 1:
            loss = self.loss_of(np.ones(len(players), np.bool_))
            return f"lost: {loss['cause']}" if loss else "won" if self.won.any() else "no failure"
        if not game.has_winner:
            return "no winner"
        losses = {name: self.loss_of(players == name) for name in dict.fromkeys(players.tolist())}
        first = " and ".join(dict.fromkeys(players[self.place == 0].tolist()))
        causes = [f"{name}: {loss['cause']}" for name, loss in losses.items() if loss]
        outcome = f"won by {first}" if self.won.any() else f"a draw for {first}"
        return "; ".join(["not recorded to its end" if self._is_unfinished else outcome, *causes])

    def result_of(self, seat: int) -> str:
        if not self.replay.game.has_winner or self._is_unfinished:
            return ""
        return (
            "won" if self.won[seat] else "drew" if self.place[seat] == 0 < self.replay.game.team_count - 1 else "lost"
        )

    @property
    def _is_unfinished(self) -> bool:
        return bool(self.replay.positions and (self.fates == 0).sum() > 1)

    def loss_of(self, own: Array) -> dict[str, Any] | None:
        """The turn and the cause, if the player of these seats has lost: those of the seat that lasted longest."""
        if not has_lost(self.replay.game, self, own):
            return None
        seat = max(np.flatnonzero(own).tolist(), key=lambda each: (self.failed_on[each], -self.place[each]))
        return {"turn": min(int(self.failed_on[seat]), self.replay.turns - 1), "cause": self.words_for(seat) or "lost"}

    def words_for(self, seat: int) -> str:
        """What befell a seat; nothing if all went well."""
        game, leader = self.replay.game, int(self.place.argmin())
        fate = game.fate_names[self.fates[seat]]
        words = []
        if self.fates[seat]:
            words.append(game.fate_words.get(fate, fate) + self._struck[seat])
        elif self.costs[seat]:
            words.append("collided")
        words = [f"probably {each}" for each in words] if seat in self.replay.guessed else words
        is_level = self.failed_on[seat] >= self.failed_on[self.place == 0].max()
        if self.place[seat] and is_level and self.score[seat] < self.score[leader]:
            words.append(f"{ON_SCORE}, {self.score[seat]:g} to {self.score[leader]:g}")
        if not words and self.is_cut_off and game.has_winner and not self.won[seat]:
            words.append("cut off by a limit")
        return ", and ".join(words)
