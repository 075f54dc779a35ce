"""A player that is told the game in words. Only a reply that is whole, and holds no move, is held against it."""

import concurrent.futures
import random
import threading
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.game import Game
from gridarena.envs.sim.actor import Actor, SeatBySeat
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.language.journal import WHOLE, Exchange, Journal
from gridarena.evaluation.players.language.settings import LanguageSettings
from gridarena.evaluation.players.language.speakers import Agent, Endpoint, OutageError, Reply, Speaker
from gridarena.evaluation.players.player import NO_MOVE, Player

SPEAKERS: dict[str, Callable[[str, LanguageSettings], Speaker]] = {"llm": Endpoint, "text": Agent}
LONGEST_WAIT_SECONDS = 120
PAID_TOKEN_BUDGET = 1_000_000
GIVE_UPS_IN_A_ROW = 4  # then the model is taken to be down, and its other games are not kept waiting
BE_BRIEF = "[GAME] Your message was too long, and was cut off. Answer with your move alone."


class LanguagePlayer(Player):
    journal: Journal
    """The tournament hands it one before any game."""

    def __init__(self, name: str, source: Source, settings: LanguageSettings) -> None:
        if not isinstance(source, Game) or (narrator := source.narrator()) is None:
            raise InputError(
                f"players: {name} reads and writes, and {source.name} cannot be told in words; ffa_snake can"
            )
        self.name, self.narrator, self.settings = name, narrator, settings
        kind, _, target = name.partition(":")
        self.speaker = SPEAKERS[kind](target, settings)
        self.trouble: str | None = None
        """Why it last gave no move."""
        self._give_ups, self._has_stopped = 0, threading.Event()

    @property
    def token_budget(self) -> int | None:
        if self.settings.token_budget != "auto":
            return self.settings.token_budget
        return None if self.speaker.is_free else PAID_TOKEN_BUDGET

    def join(self, source: Source, simulator: Simulator) -> Actor:
        state: Any = cast(ArraySimulator, simulator).state

        def question(game: int, seat: int) -> Exchange:
            prompt = self.narrator.prompt(state, game, seat)
            return Exchange(
                self.name, int(simulator.labels[game]), int(simulator.turns[game]), seat, "move", prompt, ""
            )

        def choose(games: Array, seats: Array) -> Array:
            pool = concurrent.futures.ThreadPoolExecutor(self.settings.concurrency)
            try:
                return np.array(list(pool.map(self._decide, map(question, games.tolist(), seats.tolist()))))
            except BaseException:  # Ctrl-C too: the requests under way end, and no others begin
                self._has_stopped.set()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

        return SeatBySeat(choose)

    def _decide(self, question: Exchange) -> int:
        """Each prompt stands alone, so nothing of one turn or game can leak into another."""
        retries = self.settings.move_retries
        for tried in range(retries + 1):
            note = f"\n{self.narrator.retry(retries + 1 - tried)}" if tried else ""
            if (reply := self._whole_reply(question._replace(prompt=question.prompt + note))) is None:
                return NO_MOVE
            if (move := self.narrator.read_move(reply)) is not None:
                return move
        return self.narrator.forfeit

    def _whole_reply(self, question: Exchange) -> str | None:
        prompts = [question.prompt, f"{question.prompt}\n{BE_BRIEF}"]
        for earlier in self.journal.of_game(question.game):
            if earlier.kind in WHOLE and earlier.seat == question.seat and earlier.prompt in prompts:
                return earlier.reply
        for tried in range(self.settings.move_retries + 1):
            asked = question._replace(prompt=prompts[bool(tried)])
            if (reply := self._any_reply(asked)) is None:
                return None
            holds_a_move = self.narrator.read_move(reply.text) is not None
            kind: Any = "cut_off" if reply.is_cut_off else "move" if holds_a_move else "invalid"
            self.journal.add(asked._replace(kind=kind, reply=reply.text, tokens=reply.tokens))
            if not reply.is_cut_off:
                self._give_ups = 0
                return reply.text
        self._give_up(f"its replies keep running past llm.max_tokens={self.settings.max_tokens}")
        return None

    def _any_reply(self, question: Exchange) -> Reply | None:
        settings, wait = self.settings, 0.0
        for tried in range(settings.outage_retries + 1):
            if self._has_stopped.wait(wait):
                return None
            if self.token_budget and self.journal.figures(self.name)["tokens"] >= self.token_budget:
                self.trouble = f"it has spent llm.token_budget={self.token_budget}; raise that, or lift it with null"
                return None
            try:
                return self.speaker(question.prompt)
            except OutageError as outage:
                self.journal.add(question._replace(kind="outage", reply=str(outage)))
                backoff = settings.backoff_seconds * 2**tried * random.uniform(0.5, 1.5)
                wait, reason = min(LONGEST_WAIT_SECONDS, max(backoff, outage.wait)), str(outage)
        self._give_up(f"it could not be reached ({reason})")
        return None

    def _give_up(self, trouble: str) -> None:
        self.trouble, self._give_ups = trouble, self._give_ups + 1
        if self._give_ups >= GIVE_UPS_IN_A_ROW:
            self._has_stopped.set()
