"""One game, with every input checked. The PettingZoo and Gymnasium faces are thin layers over this."""

import operator
import secrets
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import gymnasium
import numpy as np
from pydantic import Field

from gridarena.arrays import Array
from gridarena.envs.adapters.window import Window
from gridarena.envs.game import Game
from gridarena.envs.sim.array_simulator import ALWAYS, ArraySimulator
from gridarena.envs.sim.simulator import Outcome
from gridarena.errors import InputError, require_format
from gridarena.options import Options, Seed

SNAPSHOT_FORMAT = 1
RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 10
ONLY = np.zeros(1, np.int64)  # the games of a simulator of one
THE_GAME = np.ones(1, np.bool_)  # the same as a mask


class _Snapshot(Options):
    format: int
    game: str
    layout: dict[str, Any]
    rng: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]  # text, since many JSON readers round a uint64
    status: Literal[0, 1, 2]
    state: dict[str, Any]


class _Seed(Options):
    seed: Seed


class SingleGame:
    def __init__(self, game: Game[Any, Any], observed: bool = True) -> None:
        self.game = game
        self.simulator = ArraySimulator(game, 1, dead=ALWAYS)
        if observed:
            self.observer, self._action_count = self.simulator.observer(), game.inputs.actions
        self._started = False

    @property
    def state(self) -> Any:
        self._require_started()
        return self.simulator.state

    def _require_started(self) -> None:
        if not self._started:
            raise InputError("there is no game yet: call reset() first")

    @property
    def over(self) -> bool:
        return bool(self.simulator.over.item())

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Unknown `options` are passed over, as PettingZoo's API test requires."""
        options = options or {}
        given = [key for key in ("snapshot", *self.game.start_options) if key in options]
        for key in ("position", "length", "request"):  # these mean something in other games
            if key in options and key not in given:
                raise InputError(f"reset options: {self.game.name} cannot start from a {key}")
        if len(given) > 1:
            raise InputError(f"reset options: give only one of {' and '.join(given)}")
        seeds = None if seed is None else np.array([_Seed.parse({"seed": seed}).seed % 2**64], np.uint64)
        if "snapshot" in options:
            self._adopt(self.unpack(options["snapshot"]), seeds)
            return
        if seeds is None:
            seeds = self.state.rng.copy() if self._started else np.array([secrets.randbits(64)], np.uint64)
        if given:  # tried apart, so that a refused start leaves the game as it was
            trial = ArraySimulator(self.game, 1)
            trial.reset(ONLY, seeds, options)
            self._adopt(trial)
        else:
            self.simulator.reset(ONLY, seeds)
            self._started = True

    def step(self, moves: Array) -> Outcome:
        """Play checked `moves`, (1, seats)."""
        self.require_running()
        return self.simulator.step(moves)

    def require_running(self) -> None:
        if self.over:
            self._require_started()
            raise InputError("the game is over: call reset() before another step")

    def move(self, seat: int, action: Any) -> int:
        """The game's move for an action in the view's terms."""
        if type(action) is not int or not 0 <= action < self._action_count:
            action = checked_action(action, self._action_count, self.game.agents[seat])
        move: int = self.observer.moves.item(0, seat, action)
        return move

    def mask(self, seat: int) -> list[bool]:
        self._require_started()
        allowed: list[bool] = self.observer.observation.mask[0, seat].tolist()
        return allowed

    def observation(self, seat: int) -> Any:
        return self.game.view.to_observation(self.observer.observation.planes[0, seat])

    def infos(self, seats: Iterable[int], costs: Array | None = None) -> list[dict[str, Any]]:
        """`costs` are those of the last step, (1, seats)."""
        seen, state = self.observer.observation, self.simulator.state
        masks = seen.mask[0].astype(np.int8)  # the type that Discrete.sample takes
        features, alive, common = seen.features[0].copy(), state.alive[0].tolist(), self.game.info(state, 0)
        effects, infos = self.game.effects(state), []
        moves = effects.table[effects.situations[0, :, None], self.observer.moves[0]] if effects else None
        for seat in seats:
            infos.append({"action_mask": masks[seat], "features": features[seat], "alive": alive[seat], **common})
            if moves is not None:
                infos[-1]["action_moves"] = moves[seat]
            if self.game.has_costs:
                infos[-1]["cost"] = 0.0 if costs is None else costs.item(seat)
        return infos

    def snapshot(self) -> dict[str, Any]:
        self._require_started()
        return snapshot_of(self.simulator)

    def unpack(self, given: Any) -> ArraySimulator:
        """A checked snapshot, in a simulator of its own."""
        if isinstance(given, Mapping):
            require_format(given.get("format", SNAPSHOT_FORMAT), SNAPSHOT_FORMAT, "snapshot: it")
        snapshot = _Snapshot.parse(given, "snapshot")
        if snapshot.game != self.game.name:
            raise InputError(f"snapshot: it is of {snapshot.game}, and this game is {self.game.name}")
        for key, here in self.game.layout().items():
            if (there := snapshot.layout.get(key)) != here:
                raise InputError(f"snapshot: it is of a game with {key}={there}, and this one has {here}")
        trial = ArraySimulator(self.game, 1)
        trial.state.rng[0], trial.state.status[0] = int(snapshot.rng, 16), snapshot.status
        self.game.load(trial.state, 0, snapshot.state)
        return trial

    def _adopt(self, trial: ArraySimulator, seeds: Array | None = None) -> None:
        self.simulator.restore(ONLY, trial.snapshot(ONLY), seeds)
        self._started = True


class Face:
    """What the PettingZoo and Gymnasium envs have in common."""

    def __init__(self, game: Game[Any, Any], render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InputError(f"render_mode: got {render_mode!r}, but it should be None or in {RENDER_MODES}")
        self.render_mode = render_mode
        self._single = SingleGame(game)
        self._window = Window(game.name, RENDER_FPS)

    def snapshot(self) -> dict[str, Any]:
        """The whole state, random generator included, as JSON types."""
        return self._single.snapshot()

    def restore(self, snapshot: Mapping[str, Any], seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Load a snapshot, with fresh randomness if there is a `seed`. Returns what `reset` does."""
        start: tuple[Any, dict[str, Any]] = self.reset(seed=seed, options={"snapshot": snapshot})
        return start

    def may_replay(self) -> bool:
        """Whether the game, as it stands, may become the start of a retry in failure replay."""
        return bool(self._single.simulator.may_replay_where(THE_GAME)[0])

    def position(self) -> dict[str, Any]:
        """The board in the form that `reset(options={"position": ...})` takes."""
        return self._single.game.position(self._single.state, 0)

    def render(self) -> Any:
        single = self._single
        if self.render_mode is None:
            gymnasium.logger.warn(f"render() does nothing without a render_mode, one of {RENDER_MODES}")
            return None
        if self.render_mode == "ansi":
            return single.game.text(single.state, 0)
        picture = single.game.picture(single.state, 0)
        if self.render_mode == "rgb_array":
            return np.array(picture)
        self._window.show(picture)
        return None

    def close(self) -> None:
        self._window.close()

    def _show_if_watched(self) -> None:
        if self.render_mode == "human":
            self.render()

    def __getattr__(self, name: str) -> Any:
        if name != "_single" and name in self._single.game.env_methods:
            return getattr(self._single.game, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


def snapshot_of(simulator: ArraySimulator) -> dict[str, Any]:
    """Of a simulator of one."""
    return {
        "format": SNAPSHOT_FORMAT,
        "game": simulator.game.name,
        "layout": simulator.game.layout(),
        "rng": f"{int(simulator.state.rng[0]):016x}",
        "status": int(simulator.state.status[0]),
        "state": simulator.game.dump(simulator.state, 0),
    }


def checked_action(action: Any, count: int, who: str) -> int:
    try:
        number = operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < count:
        raise InputError(f"action for {who}: got {action!r}, but it should be an integer from 0 to {count - 1}")
    return number
