"""A user's env as a source of games: its agents, roles and teams, and what a short random game shows of it."""

import contextlib
import copy
import functools
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from gridarena.envs.adapters.single import Face
from gridarena.envs.custom import roles
from gridarena.envs.custom.actions import Actions
from gridarena.envs.custom.apis import layers
from gridarena.envs.custom.generators import Generators, lent
from gridarena.envs.custom.information import has_perfect_information
from gridarena.envs.custom.maker import Layout, Maker, blaming
from gridarena.envs.custom.observations import Reader
from gridarena.envs.custom.probe import probe
from gridarena.envs.custom.simulator import CustomSimulator
from gridarena.envs.registry import refusing_exit
from gridarena.envs.source import Role, Source
from gridarena.envs.view import Inputs
from gridarena.errors import InputError

MAX_TURNS, MAX_TURNS_IF_ENDLESS = 10_000, 1_000
MOST_STATE_VALUES = 2**16
MOST_NAMED = 6
_LIMITS = ("_max_episode_steps", "max_cycles", "max_steps")  # where envs keep their own


class Kind(NamedTuple):
    """How the agents of one role are read."""

    name: str
    seats: tuple[int, ...]
    reader: Reader
    actions: Actions
    inputs: Inputs


class CustomSource(Source):
    has_score, games_at_once = False, 128
    player_names = ("random",)
    # Its simulators set these as they find out, as they do `has_costs` and `late_rewards`.
    has_masks = has_alive = pays_absent = draws_globally = False

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config, self.maker = copy.deepcopy(dict(config)), Maker(config)
        self.name, settings = self.maker.name, self.maker.settings
        with lent():
            Generators().seed(0)
            self.api = api = self.maker.make()
        with blaming(self.name), contextlib.closing(api):
            self._spaces, inside = [api.spaces(agent) for agent in api.agents], api.env.unwrapped
        self.agents, self._game = list(map(str, api.agents)), inside._single.game if isinstance(inside, Face) else None
        self.is_turn_based = self.late_rewards = api.is_turn_based
        # A wrapper may have a state of its own, which the env's snapshot would miss.
        self.has_snapshots = hasattr(inside, "snapshot") and hasattr(inside, "restore") and not settings.wrappers
        self._roles = roles.role_names(self.agents, self._spaces, settings.roles or ("one" if self._game else None))
        self._lay_out(settings.layout or "channels_last")

        limits = [getattr(layer, "__dict__", {}).get(name) for layer in layers(api.env) for name in _LIMITS]
        own_limit = max((limit for limit in limits if isinstance(limit, int)), default=0)
        turns_a_round = len(self.agents) if self.is_turn_based else 1
        self.teams = [0] * len(self.agents)
        self.max_turns = settings.max_turns or max(MAX_TURNS, own_limit) * turns_a_round
        self.seen = probe(self)
        if not (self.seen.games or own_limit or settings.max_turns):
            self.max_turns = MAX_TURNS_IF_ENDLESS * turns_a_round
        self.turn_limit = min(filter(None, [own_limit * turns_a_round, settings.max_turns]), default=None)
        self.episode_turns = round(np.mean(self.seen.lengths or [self.turn_limit or self.max_turns]))
        self.turn_seconds = self.seen.turn_seconds
        self.teams = (
            self._likely_teams() if settings.teams is None else roles.checked_teams(self.agents, settings.teams)
        )
        self.has_replays = self.seen.is_repeatable
        self._warn_of_the_reading()

    def _lay_out(self, layout: Layout) -> None:
        self._layout, self.kinds = layout, [self._kind(name, layout) for name in dict.fromkeys(self._roles)]
        self.kind_of = [next(kind for kind in self.kinds if kind.name == name) for name in self._roles]
        self.roles = [Role(kind.name, kind.seats, kind.inputs) for kind in self.kinds if len(self.kinds) > 1]

    def _kind(self, name: str, layout: Layout) -> Kind:
        seats = tuple(seat for seat, role in enumerate(self._roles) if role == name)
        with blaming(f"{self.name}, {self.agents[seats[0]]}"):
            sees, does = self._spaces[seats[0]]
            reader, actions = Reader(sees, layout, self._game), Actions(does)
        waits = self.is_turn_based and layout != "whole"
        seen = reader.features + waits, reader.dtype, reader.high, reader.categories
        inputs = Inputs(reader.shape, actions.count, *seen, actions.choices, actions.ranges, waits)
        return Kind(name, seats, reader, actions, inputs)

    def _likely_teams(self) -> list[int]:
        if self._game and self._layout != "whole":
            return list(self._game.teams)
        if not self.seen.rewards.any() and len(self.agents) > 1 and (self.roles or self.is_turn_based):
            self.warnings["teams"] = (
                f"{self.name}: random play earned nothing, so its agents are taken to be one team; "
                "if they are not, set env._teams_"
            )
        elif self.roles and not self.seen.shares_rewards:
            return [[kind.name for kind in self.kinds].index(name) for name in self._roles]
        is_a_duel = self.is_turn_based and len(self.agents) == 2 and self.seen.is_zero_sum and self._layout != "whole"
        return [0, 1] if is_a_duel else [0] * len(self.agents)

    def _warn_of_the_reading(self) -> None:
        for kind in self.kinds:
            if kind.reader.looks_channels_first and self.maker.settings.layout is None:
                self.warnings["channels"] = (
                    f"{self.name}: its image is read with the channels last, {kind.inputs.shape[0]} of them, "
                    "but looks as if they came first; if so, set env._layout_=channels_first"
                )
            for part in kind.reader.left_out:
                self.warnings[part.name] = f"{self.name}: {part.name} has no fixed size, and is left out"

    @property
    def inputs(self) -> Inputs:
        """Where roles differ, each one's planes are flat, and all arrays are padded to the largest."""
        each = [kind.inputs for kind in self.kinds]
        if len(set(each)) == 1:
            return each[0]
        shape = 1, max(math.prod(one.shape) for one in each)
        dtype = "uint8" if all(one.dtype == "uint8" for one in each) else "float32"
        return Inputs(shape, max(one.actions for one in each), max(one.features for one in each), dtype)

    @property
    def has_winner(self) -> bool:
        return self.team_count > 1 and roles.are_alike(self.teams, self._roles)

    @functools.cached_property
    def hides_information(self) -> bool:
        return self.team_count > 1 and not (self.is_turn_based and has_perfect_information(self))

    @property
    def groups(self) -> Mapping[str, Sequence[int]]:
        """Agents that have names and not numbers may differ, even where they share a role."""
        is_named = 1 < len(self.agents) <= MOST_NAMED and not any(agent[-1:].isdigit() for agent in self.agents)
        return super().groups or {agent: [seat] for seat, agent in enumerate(self.agents) if is_named}

    def config(self) -> dict[str, Any]:
        return copy.deepcopy(self._config)

    def view_config(self) -> dict[str, Any]:
        """Empty where the layout makes no difference, as it is in every policy of format 1."""
        is_plain = all(kind.inputs == self._kind(kind.name, "whole").inputs for kind in self.kinds)
        return {} if is_plain and self._layout != "channels_first" else {"_layout_": self._layout}

    def with_view(self, view: Mapping[str, Any]) -> Self:
        if view == self.view_config():
            return self
        (other := copy.copy(self))._lay_out(view.get("_layout_", "whole"))
        return other

    def simulator(self, size: int) -> CustomSimulator:
        return CustomSimulator(self, size)

    def drawn_simulator(self) -> CustomSimulator:
        return CustomSimulator(self, 1, render_mode="rgb_array")

    @functools.cached_property
    def state_inputs(self) -> Inputs | None:
        """PettingZoo's `state()`, unless it is too large for a layer."""
        if isinstance(self.api.env, gymnasium.Env):
            return None
        with contextlib.closing(self.simulator(1)) as simulator, lent(), refusing_exit(self.name):
            simulator.reset(np.arange(1), np.arange(1))
            try:
                state = simulator.state_of(0)
            except NotImplementedError:
                return None
        if state.dtype.kind not in "biuf" or not 0 < state.size <= MOST_STATE_VALUES:
            return None
        is_image = state.dtype == np.uint8
        return Inputs(
            (state.size,),
            0,
            dtype="uint8" if is_image else "float32",
            high=255.0 if is_image and state.max() > 1 else 1.0,
        )

    @functools.cached_property
    def has_pictures(self) -> bool:
        if "rgb_array" not in getattr(self.api.env.unwrapped, "metadata", {}).get("render_modes", ()):
            return False
        try:
            with contextlib.closing(self.drawn_simulator()) as simulator:
                simulator.reset(np.arange(1), np.arange(1))
                simulator.picture(0)
        except InputError as error:
            self.warnings["pictures"] = "there are no pictures: " + str(error).partition("\n")[0]
            return False
        return True

    # For its simulators

    def where(self, turn: int, seat: int | None) -> str:
        return ", ".join([self.name, *([] if seat is None else [self.agents[seat]]), f"turn {turn}"])

    def alive_in(self, info: Mapping[str, Any], otherwise: bool) -> bool:
        if not (self.maker.settings.infos and isinstance(alive := info.get("alive"), bool | np.bool_)):
            return otherwise
        self.has_alive = self.late_rewards = True
        return bool(alive)

    def cost_in(self, info: Mapping[str, Any]) -> float:
        cost = info.get("cost")
        if cost is None or not (self.maker.settings.infos and isinstance(cost, numbers.Real | np.bool_)):
            return 0.0
        if not math.isfinite(cost):
            raise InputError(f"info['cost'] is {cost}, but it should be a finite number")
        self.has_costs = True
        return float(cost)

    def note_limit(self) -> None:
        if self.maker.settings.max_turns is None:
            self.warnings["limit"] = (
                f"{self.name}: a game had not ended after {self.max_turns:,} turns, and was cut off there; "
                "env._max_turns_ sets another limit"
            )

    def describe(self) -> list[str]:
        settings = self.maker.settings
        lines = [f"{self.name} is {self.api.kind}" + (", played in turns" if self.is_turn_based else "")]
        for kind in self.kinds:
            names = [self.agents[seat] for seat in kind.seats]
            who = ", ".join(names if len(names) < 5 else [names[0], "...", names[-1]])
            role = f"the role {kind.name} ({who})" if self.roles else who
            lines.append(f"  {role}: reads {kind.reader.describe()}; acts in {kind.actions.space}")
        lines.append("  masks: " + ("from action_mask" if self.has_masks else "none seen"))
        if len(self.agents) > 1:
            teams = f"{self.teams}, " + ("ranked by return" if self.has_winner else "judged by role")
            hint = "" if settings.teams else " (see env._teams_)"
            lines.append(f"  teams: {teams if self.team_count > 1 else 'one'}{hint}")
        meanings = {"alive": self.has_alive, "cost": self.has_costs}
        if keys := " and ".join(f"info['{key}']" for key, is_read in meanings.items() if is_read):
            lines.append(f"  infos: {keys} will be read as gridarena's; env._infos_=false turns that off")
        return lines
