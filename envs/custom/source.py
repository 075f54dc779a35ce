"""A user's env as a source of games: its agents, roles and teams, and what a short random game shows of it."""

import contextlib
import copy
import functools
import itertools
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from gridarena.envs.adapters.single import Face
from gridarena.envs.custom import roles, teams
from gridarena.envs.custom.actions import Actions
from gridarena.envs.custom.answers import copies_of
from gridarena.envs.custom.apis import LIMITS, MaskInInfo, Several, Single, layers
from gridarena.envs.custom.copies import CopiesSimulator
from gridarena.envs.custom.entities import ENTITIES, USUAL_ROOM
from gridarena.envs.custom.generators import Generators, lent
from gridarena.envs.custom.information import has_perfect_information
from gridarena.envs.custom.layout import layout_of
from gridarena.envs.custom.maker import Layout, Maker, blaming
from gridarena.envs.custom.observations import Reader, needs_entities
from gridarena.envs.custom.probe import further_games, probe, turn_seconds_in_a_batch
from gridarena.envs.custom.rivalry import find_teams, have_a_constant_sum
from gridarena.envs.custom.stored import teams_in_format_2
from gridarena.envs.custom.tuples import meaning_of_tuples
from gridarena.envs.registry import refusing_exit
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Role, Source
from gridarena.envs.vector.one_game import OneGame
from gridarena.envs.vector.simulator import VectorSimulator
from gridarena.envs.view import Inputs
from gridarena.errors import InputError

MAX_TURNS, MAX_TURNS_IF_ENDLESS = 10_000, 1_000
MOST_STATE_VALUES = 2**16
MOST_NAMED = 6
DENSE_SHARE = 0.9
IDENTITY, MOST_IDENTITIES = "_identity_", 64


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
    has_masks = has_alive = pays_absent = draws_in_steps = draws_in_resets = False

    def __init__(self, config: Mapping[str, Any]) -> None:
        """What `config` leaves open is found out, and added to it."""
        self._config, self.maker = copy.deepcopy(dict(config)), Maker(config)
        self.name, self.is_of_format_2 = self.maker.name, self.maker.settings.format == 2
        self._make_one()
        if isinstance(self.api, Several) and not (self.maker.settings.tuples or self.is_of_format_2):
            self._settle(_tuples_=meaning_of_tuples(self.maker))
            self._make_one()
        api, settings, inside = self.api, self.maker.settings, self.api.env.unwrapped
        self.agents, self._game = list(map(str, api.agents)), inside._single.game if isinstance(inside, Face) else None
        self.is_turn_based = self.late_rewards = api.is_turn_based
        self.is_vector = isinstance(inside, OneGame)
        # A wrapper may have a state of its own, which the env's snapshot would miss.
        self.has_snapshots = hasattr(inside, "snapshot") and hasattr(inside, "restore") and not settings.wrappers
        self._roles = roles.role_names(self.agents, self._spaces, settings.roles or ("one" if self._game else None))
        self._first_unread: dict[tuple[int, str], Any] = {}
        self._lay_out(settings.layout or "channels_last", self._identity_width(), self._room_for_entities())
        if not (settings.layout or self.is_of_format_2):
            self._find_layout()
        self._probe()
        self.teams = self._teams()

    def _make_one(self) -> None:
        with lent():
            Generators().seed(0)
            self.api = api = self.maker.make()
        with blaming(self.name), contextlib.closing(api):
            self._spaces = [api.spaces(agent) for agent in api.agents]

    def _settle(self, **found: Any) -> None:
        self._config |= found
        self.maker = Maker(self._config)

    def _probe(self) -> None:
        api, settings = self.api, self.maker.settings
        limits = [getattr(layer, "__dict__", {}).get(name) for layer in layers(api.env) for name in LIMITS]
        own_limit = max((limit for limit in limits if isinstance(limit, int)), default=0)
        turns_a_round = len(self.agents) if self.is_turn_based else 1
        self.teams = [0] * len(self.agents)
        self.max_turns = settings.max_turns or max(MAX_TURNS, own_limit) * turns_a_round
        self.seen = probe(self)
        if not (self.seen.games or own_limit or settings.max_turns):
            self.max_turns = MAX_TURNS_IF_ENDLESS * turns_a_round
        self.turn_limit = min(filter(None, [own_limit * turns_a_round, settings.max_turns]), default=None)
        self.episode_turns = round(np.mean(self.seen.lengths or [self.turn_limit or self.max_turns]))
        self.has_replays = self.seen.is_repeatable

    def _identity_width(self) -> int:
        """It is stored even if it is 0, so that a variant with more agents has the same inputs."""
        if (given := self.maker.settings.identity) is not None:
            return given
        if self._game or self.is_of_format_2 or type(self.api) is Single:
            return 0
        is_shared = len(set(self._roles)) < len(self.agents)
        self._settle(_identity_=(width := min(len(self.agents), MOST_IDENTITIES) if is_shared else 0))
        return width

    def _room_for_entities(self) -> int:
        settings = self.maker.settings
        is_open = settings.entities is None and not (settings.leave_out or self.is_of_format_2)
        if is_open and any(needs_entities(sees) for sees, _ in self._spaces):
            self._settle(_entities_=USUAL_ROOM)
        return self.maker.settings.entities or 0

    def _find_layout(self) -> None:
        if not (shapes := [shape for kind in self.kinds if (shape := kind.reader.shape_to_lay_out)]):
            return
        if layout := layout_of(shapes):
            self._settle(_layout_=layout)
            self._lay_out(layout, self.identity, self._room)
        else:
            self.layout_doubt = (
                f"{self.name}: its image, of the shape {shapes[0]}, may have its channels first or last; "
                "set env._layout_=channels_first or env._layout_=channels_last"
            )

    def _lay_out(self, layout: Layout, identity: int, room: int) -> None:
        self._layout, self.identity, self._room = layout, identity, room
        self.kinds = [self._kind(name, layout) for name in dict.fromkeys(self._roles)]
        self.kind_of = [next(kind for kind in self.kinds if kind.name == name) for name in self._roles]
        self.roles = [Role(kind.name, kind.seats, kind.inputs) for kind in self.kinds if len(self.kinds) > 1]

    def _kind(self, name: str, layout: Layout) -> Kind:
        """Its features are those of the observation, then the seat's identity, and then whether it waits."""
        seats = tuple(seat for seat, role in enumerate(self._roles) if role == name)
        with blaming(f"{self.name}, {self.agents[seats[0]]}"):
            sees, does = self._spaces[seats[0]]
            reader, actions = Reader(sees, layout, self._game, self._room), Actions(does)
        waits = self.is_turn_based and layout != "whole"
        seen = reader.features + self.identity + waits, reader.dtype, reader.high, reader.categories
        inputs = Inputs(
            reader.shape, actions.count, *seen, actions.choices, actions.ranges, waits, bool(reader.entities)
        )
        return Kind(name, seats, reader, actions, inputs)

    def _teams(self) -> list[int]:
        if (given := self.maker.settings.teams) is not None:
            return teams.numbered(given, self.agents, self._roles)
        if self._game and self._layout != "whole":
            return list(self._game.teams)
        if self.is_of_format_2:
            may_be_a_duel = self.is_turn_based and self._layout != "whole"
            return teams_in_format_2(self.seen.rewards, teams.numbers_of(self._roles), may_be_a_duel)
        if len(self.agents) == 1:
            return [0]
        self._settle(_teams_=teams.worded(found := self._found_teams(), self._roles))
        return found

    def _found_teams(self) -> list[int]:
        # On a copy: this source has to be like the others that are made from its config, which take no long look.
        with contextlib.closing(further_games(copy.copy(self), self.seen)) as further:
            return find_teams(self, self._roles, self.seen.by_game(), further)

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
        return self.team_count > 1 and teams.are_alike(self.teams, self._roles)

    @functools.cached_property
    def turn_seconds(self) -> float:  # type: ignore[override]
        alone = self.seen.turn_seconds
        return turn_seconds_in_a_batch(copy.copy(self), alone) if self.is_vector else alone

    @property
    def has_dense_rewards(self) -> bool:  # type: ignore[override]
        return bool(np.diff(self.seen.rewards, axis=0).any(axis=1).mean() > DENSE_SHARE)

    @functools.cached_property
    def is_zero_sum(self) -> bool:
        with contextlib.closing(further_games(copy.copy(self), self.seen)) as further:
            games = itertools.chain(self.seen.by_game(), further)
            return self.team_count > 1 and have_a_constant_sum(self.teams, games)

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
        """It has no layout where that makes no difference, as in every policy of format 1, and no identity of 0."""
        is_plain = all(kind.inputs == self._kind(kind.name, "whole").inputs for kind in self.kinds)
        layout: dict[str, Any] = {} if is_plain and self._layout != "channels_first" else {"_layout_": self._layout}
        layout |= {ENTITIES: self._room} if self._room else {}
        return {**layout, IDENTITY: self.identity} if self.identity else layout

    def with_view(self, view: Mapping[str, Any]) -> Self:
        if view == self.view_config():
            return self
        room = max(view[ENTITIES], self._room) if ENTITIES in view else 0
        (other := copy.copy(self))._lay_out(view.get("_layout_", "whole"), view.get(IDENTITY, 0), room)
        return other

    def simulator(self, size: int) -> CopiesSimulator:
        return copies_of(self, size)

    @functools.cached_property
    def is_batched(self) -> bool:
        """An id's vector entry point is not taken where the env itself can do more."""
        if self.is_vector or not self.maker.has_vector_entry_point():
            return self.is_vector
        if self.has_snapshots or self._game or type(self.api) is not Single or isinstance(self.api.env, MaskInInfo):
            return False
        try:
            with lent(), contextlib.closing(self.maker.make_batch(1)) as batch:
                return [batch.spaces(agent) for agent in batch.agents] == self._spaces
        except InputError as error:
            self.warnings["vector"] = "its vector entry point is not used: " + str(error).partition("\n")[0]
            return False

    def batched_simulator(self, size: int) -> Simulator:
        return VectorSimulator(self, size)

    def drawn_simulator(self) -> CopiesSimulator:
        return copies_of(self, 1, render_mode="rgb_array")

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
        alive = info.get("alive")
        if alive is None or not (self.maker.settings.infos and isinstance(alive, bool | np.bool_)):
            return otherwise
        self.note_info("alive")
        return bool(alive)

    def cost_in(self, info: Mapping[str, Any]) -> float:
        cost = info.get("cost")
        if cost is None or not (self.maker.settings.infos and isinstance(cost, numbers.Real | np.bool_)):
            return 0.0
        if not math.isfinite(cost):
            raise InputError(f"info['cost'] is {cost}, but it should be a finite number")
        self.note_info("cost")
        return float(cost)

    def note_info(self, key: str) -> None:
        if key == "alive":
            self.has_alive = self.late_rewards = True
        else:
            self.has_costs = True

    def require_nothing_missed(self, seat: int, observation: Any) -> None:
        """A part that no network is given has to stay as the seat first saw it."""
        if not (reader := self.kind_of[seat].reader).can_miss or self.maker.settings.leave_out or self.is_of_format_2:
            return
        for name, value in reader.unread(observation).items():
            if (seat, name) not in self._first_unread:
                self._first_unread[seat, name] = copy.deepcopy(value)
            elif not data_equivalence(first := self._first_unread[seat, name], value, exact=True):
                raise InputError(
                    f"{name} has changed from {first!r:.60} to {value!r:.60}, but its space gives it no fixed "
                    "size, so no network sees it. Give it one, in the env or in env.wrappers; read a Sequence "
                    "with model=attention; or set env._leave_out_=true to do without it"
                )

    def note_limit(self) -> None:
        if self.maker.settings.max_turns is None:
            self.warnings["limit"] = (
                f"{self.name}: a game had not ended after {self.max_turns:,} turns, and was cut off there; "
                "env._max_turns_ sets another limit"
            )

    def describe(self) -> list[str]:
        what = "a vector env" if self.is_vector else self.api.kind
        lines = [f"{self.name} is {what}" + (", played in turns" if self.is_turn_based else "")]
        if self.is_batched and self.maker.has_vector_entry_point():
            lines[0] += ", with a vector entry point to train on"
        for kind in self.kinds:
            names = [self.agents[seat] for seat in kind.seats]
            who = ", ".join(names if len(names) < 5 else [names[0], "...", names[-1]])
            role = f"the role {kind.name} ({who})" if self.roles else who
            lines.append(f"  {role}: reads {kind.reader.describe()}; acts in {kind.actions.space}")
        lines.append("  masks: " + ("from action_mask" if self.has_masks else "none seen"))
        if len(self.agents) > 1:
            several = f"{self.teams}, " + ("ranked by return" if self.has_winner else "judged by role")
            lines.append(f"  teams: {several if self.team_count > 1 else 'one'} (see env._teams_)")
        if self.identity:
            lines.append(f"  identity: each agent is told its number, as {self.identity} features (see env._identity_)")
        if self.layout_doubt:
            lines.append("  layout: the channels may be first, which matters to any model but the MLP (env._layout_)")
        meanings = {"alive": self.has_alive, "cost": self.has_costs}
        if keys := " and ".join(f"info['{key}']" for key, is_read in meanings.items() if is_read):
            lines.append(f"  infos: {keys} will be read as gridarena's; env._infos_=false turns that off")
        return lines
