"""Free-for-all Snake for language models and people, driven like a TextArena environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.envs.adapters.single import ONLY, SingleGame
from gridarena.envs.ffa_snake import messages, rules
from gridarena.envs.ffa_snake.game import FreeForAll
from gridarena.envs.snakes.board import FATES
from gridarena.errors import InputError
from gridarena.options import Count, Options


class _Patience(Options):
    max_retries: Count


class TextSnake:
    """Players answer one after another, and their moves are carried out together."""

    def __init__(
        self,
        width: int | None = None,
        height: int | None = None,
        num_apples: int | None = None,
        max_turns: int | None = None,
        *,
        preset: str = "standard",
        max_retries: int = 3,
    ) -> None:
        given = {"width": width, "height": height, "num_apples": num_apples, "max_turns": max_turns, "preset": preset}
        self._max_retries = _Patience.parse({"max_retries": max_retries}).max_retries
        self._single = SingleGame(FreeForAll.create(given), observed=False)
        self._unread: list[list[str]] = []
        self._turn: dict[int, tuple[int, str]] = {}  # the move and the words of those who have answered
        self._retries = 0
        self._invalid: list[int] = []
        self._rewards: dict[int, float] = {}

    def reset(self, num_players: int, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        single = self._single
        if num_players != len(single.game.agents):
            single = SingleGame(
                FreeForAll.create({**single.game.options.plain(), "num_players": num_players}), observed=False
            )
        single.reset(seed, options)
        self._single, self._turn, self._retries = single, {}, 0
        players, settings = range(len(single.game.agents)), single.game.options.plain()
        self._invalid, self._rewards = [0 for _ in players], dict.fromkeys(players, 0.0)
        self._unread = [[messages.introduction(player, settings), self._board()] for player in players]

    def get_observation(self) -> tuple[int, str]:
        """Whose turn it is, and all that this player has been told since it last answered."""
        player = self._current_player()
        return player, "\n".join(self._unread[player])

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """The current player's answer. Returns whether the game is over, and whether the answer held a move."""
        self._single.require_running()
        player = self._current_player()
        if not isinstance(action, str):
            raise InputError(f"action: got {action!r}, but it should be text with a move, such as '[up]'")
        move = messages.read_move(action)
        self._invalid[player] += move is None
        if move is None and self._retries < self._max_retries:
            # The board stays in the text, so that a player with no memory can still answer.
            self._unread[player].append(messages.retry(self._max_retries - self._retries))
            self._retries += 1
        else:
            self._turn[player] = rules.FORFEIT if move is None else move, messages.quote(player, action)
            self._unread[player], self._retries = [], 0
            if len(self._turn) == self._single.simulator.acting.sum():
                self._play_turn()
        return self._single.over, {"invalid_move": move is None}

    def close(self) -> tuple[dict[int, float] | None, dict[int, dict[str, Any]]]:
        """Each player's reward (None for an unfinished game), and how its game went."""
        state = self._single.state
        places = self._single.simulator.results(ONLY).place[0]
        info = {
            player: {
                "rank": int(places[player]) + 1,
                "score": int(state.score[0, player]),
                "fate": FATES[state.fate[0, player]],
                "turn_count": int(state.turn[0] if state.alive[0, player] else state.died_on[0, player]),
                "invalid_moves": self._invalid[player],
            }
            for player in self._rewards
        }
        return dict(self._rewards) if self._single.over else None, info

    def position(self) -> dict[str, Any]:
        return self._single.game.position(self._single.state, 0)

    def _current_player(self) -> int:
        """After the end it is a survivor, or player 0, so that the last board can be read."""
        living = np.flatnonzero(self._single.state.alive[0]).tolist()
        return next((player for player in living if player not in self._turn), 0)

    def _play_turn(self) -> None:
        moves = np.zeros((1, len(self._unread)), np.int64)
        moves[0, list(self._turn)] = [move for move, _ in self._turn.values()]
        outcome = self._single.step(moves)
        self._rewards = dict(enumerate(outcome.rewards[0].tolist()))
        fates = self._single.state.fate[0]
        news = [words for _, words in self._turn.values()]
        news += [messages.death(player, FATES[fates[player]]) for player in np.flatnonzero(outcome.failed[0]).tolist()]
        news += ["[GAME] Board after simultaneous moves:", self._board()]
        for unread in self._unread:
            unread.extend(news)
        self._turn = {}

    def _board(self) -> str:
        options = self._single.game.options
        return messages.board(self.position(), options.width, options.height)
