"""A game as a small file: its options, its seed and its moves, from which it plays back exactly."""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY, snapshot_of
from gridarena.envs.custom.stored import env_from_format_2
from gridarena.envs.game import Game
from gridarena.envs.registry import env_of, make_source
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Outcome, Simulator
from gridarena.envs.source import Source
from gridarena.envs.trust import require_env
from gridarena.errors import InputError, require_format
from gridarena.evaluation.players.language.journal import Exchange
from gridarena.files import write_atomically
from gridarena.options import Count, Options, Real, Share
from gridarena.safety.shielded import Shielded, shielded

REPLAY_FORMAT = 3  # 2 added users' envs and `positions`, and 3 reads a user's env another way
MOST_REPLAY_BYTES = 2**26


class _Stored(Options):
    format: int = REPLAY_FORMAT
    env: dict[str, Any]
    shield: Share | None = None
    is_shield_enforced: bool = True
    seed: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    players: list[str]
    moves: list[list[Count]] | list[list[list[Real]]]  # a list for each seat; a move may have parts
    positions: list[dict[str, Any]] = Field(default=[])  # of each turn, if no seed gives the game's random draws
    guessed: list[Count] = Field(default=[])  # the seats whose fatal move was not recorded
    ending: str = ""  # a digest of the last snapshot
    transcript: list[Exchange] = Field(default=[])


class Replay:
    """Turn 0 is the start, and turn `turns` the end. A negative turn counts back from the end."""

    def __init__(self, stored: _Stored, game: Source) -> None:
        self._stored, self.game = stored, game
        self.env = dict(stored.env)
        """The game's name and options."""
        self.players = list(stored.players)
        """Who had each seat."""
        self.moves = np.array(stored.moves).swapaxes(0, 1).copy()
        self.turns = len(self.moves)
        self.transcript = list(stored.transcript)
        self.positions = stored.positions
        """Those of an imported game. Others have none."""
        self.guessed = stored.guessed
        """The seats of an imported game whose fatal move was not recorded, and has been filled in."""

    @classmethod
    def of(
        cls,
        game: Source,
        seed: int,
        moves: Array,
        players: list[str],
        transcript: Sequence[Exchange] = (),
        **imported: Any,
    ) -> Self:
        shield = (
            {"shield": game.shield.bound, "is_shield_enforced": game.enforced} if isinstance(game, Shielded) else {}
        )
        given = {
            "env": game.config(),
            "seed": f"{seed:016x}",
            "players": players,
            "moves": moves.swapaxes(0, 1).tolist(),
        }
        return cls(_Stored.parse({**given, **shield, "transcript": transcript, **imported}), game)

    def make_env(self, render_mode: str | None = None) -> Any:
        return env_of(self.game, render_mode)

    def position(self, turn: int) -> dict[str, Any]:
        """For `env.reset(options={"position": ...})`, in a game that has positions."""
        simulator = self.at(turn)
        return simulator.game.position(simulator.state, 0)

    def snapshot(self, turn: int) -> dict[str, Any]:
        """For `env.restore`."""
        return snapshot_of(self.at(turn))

    def save(self, path: Path) -> None:
        content = {**self._stored.plain(), "ending": self._ending}
        write_atomically(path, json.dumps(content, separators=(",", ":")).encode() + b"\n")

    def play_back(self, simulator: Simulator) -> Iterator[Outcome | None]:
        """Play it in a simulator of one. Yields at the start, and after each turn what that turn gave."""
        start = {"position": self.positions[0]} if self.positions else None
        simulator.reset(ONLY, np.array([int(self._stored.seed, 16)], np.uint64), start)
        yield None
        for turn, moves in enumerate(self.moves, start=1):
            yield self._step_as_recorded(simulator, turn) if self.positions else simulator.step(moves[None])

    def _step_as_recorded(self, simulator: Simulator, turn: int) -> Outcome:
        if not isinstance(simulator, ArraySimulator):
            raise InputError("an imported game needs runner=batched")
        outcome = Outcome(*map(np.copy, simulator.advance(self.moves[turn - 1][None])))
        simulator.overwrite(0, self.positions[turn])
        simulator.observe()
        simulator.truncate(~simulator.over & (turn == self.turns))  # the record may stop before the game did
        return outcome

    def turn(self, turn: int) -> int:
        if not -self.turns <= turn <= self.turns:
            raise InputError(f"turn: got {turn}, but this game has turns 0 to {self.turns}")
        return turn + self.turns if turn < 0 else turn

    def at(self, turn: int) -> ArraySimulator:
        """A simulator of one, as the game stood then."""
        if not isinstance(self.game, Game):
            raise InputError(f"{self.game.name} is not a gridarena game, and so has no positions or snapshots")
        simulator = ArraySimulator(self.game, 1)
        for _ in zip(range(self.turn(turn) + 1), self.play_back(simulator), strict=False):
            pass
        return simulator

    @functools.cached_property
    def _ending(self) -> str:
        ending: list[Any]
        if isinstance(self.game, Game):
            ending = [snapshot_of(last := self.at(self.turns)), int(last.turns[0])]
        else:  # with few digits, since another machine may round an env's physics another way
            with contextlib.closing(self.game.simulator(1)) as simulator:
                returns = np.sum([outcome.rewards[0] for outcome in self.play_back(simulator) if outcome], axis=0)
                ending = [[f"{each:z.4g}" for each in returns], int(simulator.turns[0]), bool(simulator.over[0])]
        return hashlib.sha256(json.dumps(ending, sort_keys=True).encode()).hexdigest()[:16]


def load_replay(path: str | os.PathLike[str]) -> Replay:
    """Open a replay, and play it through to check that it ends as it did."""
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > MOST_REPLAY_BYTES:
            raise InputError(f"it is larger than {MOST_REPLAY_BYTES // 2**20} MB")
        content = json.loads(file.read_bytes())
        if isinstance(content, dict):
            require_format(content.get("format"), REPLAY_FORMAT)
        stored = _Stored.parse(content)
        if stored.format <= 2:
            stored = stored.model_copy(update={"env": env_from_format_2(stored.env)})
        replay = Replay(stored, _game_of(stored))
        if replay._ending != stored.ending:
            raise InputError("its moves do not lead to the ending that it records")
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"the replay {path} cannot be opened: {error}") from None
    return replay


def _game_of(stored: _Stored) -> Source:
    """Compiled rules trust their moves, so those are checked first."""
    require_env(stored.env, changes={})
    game = shielded(make_source(stored.env), stored.shield, stored.is_shield_enforced)
    if not len(stored.moves) == len(stored.players) == len(game.agents) or len(set(map(len, stored.moves))) > 1:
        raise InputError(f"it should have a player, and as many moves, for each of {len(game.agents)} seats")
    if stored.positions and (len(stored.positions) != len(stored.moves[0]) + 1 or not isinstance(game, Game)):
        raise InputError("it should have a position for each turn, or none")
    if isinstance(game, Game):
        narrator, moves = game.narrator(), np.array(stored.moves)
        if moves.ndim != 2 or not {*moves.ravel().tolist()} <= {*range(game.move_count), narrator and narrator.forfeit}:
            raise InputError(f"it holds a move that {game.name} does not have")
    return game
