"""`gridarena play`: a game in the terminal, to play or to watch."""

import collections
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gridarena.envs.adapters.single import ONLY
from gridarena.envs.game import Game
from gridarena.envs.sim.actor import Actor, SeatBySeat
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Scripted
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.terminal import Terminal
from gridarena.evaluation.tournament.matches import choose_moves
from gridarena.models.places import CHAMPION, champion_of
from gridarena.options import Names, Options, Real, Seed

HUMAN = "human"
MOST_KEYS_AHEAD = 2  # enough for a quick double turn


class PlayConfig(Options):
    players: Annotated[Names, Field(min_length=1)]
    env: dict[str, Any]
    fps: Annotated[Real, Field(ge=0.1, le=1000)]
    seed: Seed | None


class Human(Player):
    """Repeats its last move until another key is pressed."""

    name = "you"

    def __init__(self) -> None:
        self._pressed: collections.deque[int] = collections.deque()
        self.latest: int | None = None
        """The move of the last key."""

    def press(self, move: int) -> None:
        if move != self.latest and len(self._pressed) < MOST_KEYS_AHEAD:
            self._pressed.append(move)
            self.latest = move

    def forget(self) -> None:
        self._pressed.clear()
        self.latest = None

    def join(self, source: Source, simulator: Simulator) -> Actor:
        return SeatBySeat(lambda games, seats: self._pressed.popleft() if self._pressed else self.latest or 0)


def play(given: Mapping[str, Any]) -> None:
    config = PlayConfig.parse(given)
    game, others = seat_players([name for name in config.players if name != HUMAN], config.env)
    if not others and game.team_count > 1 and champion_of(game):
        game, others = seat_players([CHAMPION], config.env)
    game = others[0].equip(game) if others else game
    if not isinstance(game, Game):
        raise InputError(f"env: {game.name} is a PettingZoo env, and only gridarena's games can be shown")
    if config.players.count(HUMAN) > 1:
        raise InputError(f"players: there is one keyboard, so {HUMAN} is allowed once")
    if len(config.players) > game.team_count:
        raise InputError(f"players: got {len(config.players)}, but this game has room for {game.team_count}")
    human_team = config.players.index(HUMAN) if HUMAN in config.players else None
    session = Session(game, others, human_team, config)
    with session.terminal.taken():
        session.run()
    print(session.status())


class Session:
    def __init__(
        self, game: Game[Any, Any], others: Sequence[Player], human_team: int | None, config: PlayConfig
    ) -> None:
        """The others take the teams in turn. A person's teammates are the strongest scripted player."""
        self.terminal = Terminal()
        self._game, self._human, self._period = game, Human(), 1 / config.fps
        strongest = Scripted(game.player_names[-1])
        rivals = list(others) or [strongest]
        self._players: list[Player] = [*rivals, strongest, self._human]
        teams = np.asarray(game.teams)
        self._lineup = teams % len(rivals)
        self._seat = None if human_team is None else game.teams.index(human_team)
        if human_team is not None:
            self._lineup = np.where(teams == human_team, len(rivals), (teams - (teams > human_team)) % len(rivals))
            self._lineup[self._seat] = len(rivals) + 1
        self._simulator = game.simulator(1)
        self._actors = {index: player.join(game, self._simulator) for index, player in enumerate(self._players)}
        self._seeds = np.random.default_rng(config.seed)
        self._restart()

    def _restart(self) -> None:
        self._simulator.reset(ONLY, self._seeds.integers(2**64, size=1, dtype=np.uint64))
        self._human.forget()
        self._paused = False

    @property
    def _awaits_first_key(self) -> bool:
        return self._seat is not None and self._human.latest is None

    def run(self) -> None:
        due = time.monotonic() + self._period
        while True:
            self.terminal.show(self._screen())
            is_moving = not (self._paused or self._awaits_first_key or self._simulator.over[0])
            keys = self.terminal.keys(max(0.0, due - time.monotonic()) if is_moving else None)
            if "q" in keys:
                return
            if is_moving and time.monotonic() >= due:
                self._simulator.step(choose_moves(self._simulator, self._lineup[None], self._actors))
                due = time.monotonic() + self._period
            for key in keys:
                self._handle(key)

    def _handle(self, key: str) -> None:
        moves = self._game.keys or {str(move): move for move in range(self._game.move_count)}
        if key in moves:
            self._human.press(moves[key])
        elif key == " ":
            self._paused = not self._paused
        elif key == "r":
            self._restart()

    def status(self) -> str:
        simulator, game = self._simulator, self._game
        if not simulator.over[0]:
            if self._awaits_first_key:
                return f"You are {game.agents[self._seat or 0]}. Move to start."
            return f"{'Paused on turn' if self._paused else 'Turn'} {simulator.turns[0]}."
        results = simulator.results(ONLY)
        winners = [
            f"{game.agents[seat]} ({self._players[self._lineup[seat]].name})"
            for seat in np.flatnonzero(results.won[0]).tolist()
        ]
        if winners:
            return f"Game over. Won by {' and '.join(winners)}."
        return "Game over. " + ("A draw." if game.team_count > 1 else f"Score: {results.score[0].sum():g}.")

    def _screen(self) -> str:
        seats = collections.defaultdict(list)
        for agent, player in zip(self._game.agents, self._lineup, strict=True):
            seats[self._players[player].name].append(agent)
        cast = "   ".join(f"{name}: {', '.join(agents)}" for name, agents in seats.items())
        move = "arrows or WASD" if self._game.keys else f"0 to {self._game.move_count - 1}"
        controls = ("" if self._seat is None else f"{move}: move   ") + "space: pause   r: new game   q: quit"
        return "\n".join([self._game.text(self._simulator.state, 0), cast, self.status(), controls])
