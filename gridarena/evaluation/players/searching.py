"""Players that look ahead: `search:<policy>`, and a game's own search. `@500` or `@20ms` sets a budget."""

import dataclasses
import functools
import re
from collections.abc import Hashable
from typing import Any, cast

import yaml

from gridarena.envs.compiled import CompiledGame
from gridarena.envs.game import Game
from gridarena.envs.registry import make_source
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.array_simulator import arrays_of
from gridarena.envs.sim.search_actor import Budget, GameSearch, Layer
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Trained
from gridarena.models.places import CONFIG_FILE, evaluation_names, policy_folder

SEARCH, ENGINE = "search:", "engine"
MOST_NODES, MOST_MILLISECONDS = 10**9, 600_000


def split_budget(name: str) -> tuple[str, Budget | None]:
    if not (found := re.fullmatch(r"(.+)@(\d{1,12})(?:(\.\d+)?(ms))?", name)):
        return name, None
    amount = float(found[2] + (found[3] or ""))
    if not 0 < amount <= (MOST_MILLISECONDS if found[4] else MOST_NODES):
        raise InputError(f"players: {name}: a budget is 1 to {MOST_NODES:,} nodes, or up to {MOST_MILLISECONDS:,}ms")
    return found[1], Budget(seconds=amount / 1000) if found[4] else Budget(nodes=int(amount))


def is_search_with_policy(name: str) -> bool:
    return name.startswith((SEARCH, f"{ENGINE}:"))


def searched_policy(name: str) -> str:
    """The name of the policy within that of a search. Any other name stays as it is."""
    return split_budget(name.partition(":")[2])[0] if is_search_with_policy(name) else name


@dataclasses.dataclass(frozen=True)
class ScriptedSearch(Player):
    """A game's own search. As `engine` it has the shipped evaluations that fit the game, if there are any."""

    name: str
    uses_games_search = True

    def join(self, source: Source, simulator: Simulator) -> GameSearch:
        arrays, (kind, budget) = arrays_of(simulator, self.name), split_budget(self.name)
        actor = arrays.game.search_actor(budget, arrays.state)
        if kind == ENGINE:
            actor.judge_with(_shipped_evaluations().get((arrays.game.name, arrays.game.mode()), {}))
        return actor


@functools.cache
def _shipped_evaluations() -> dict[Hashable, dict[int, list[Layer]]]:
    """By the game and the mode that each was trained on, and then by its seats."""
    from gridarena.models.searching import layers_of  # the others need no torch
    from gridarena.models.storage import load_policy

    found: dict[Hashable, dict[int, list[Layer]]] = {}
    for policy in map(load_policy, evaluation_names()):
        game = cast(Game[Any, Any], make_source(policy.env))
        found.setdefault((game.name, game.mode()), {})[len(game.agents)] = layers_of(policy.networks[0])
    return found


@dataclasses.dataclass(frozen=True)
class TrainedSearch(Trained):
    """`engine:<policy>`: a game's own search, with that evaluation."""

    @classmethod
    def around(cls, player: Trained, path: str) -> "TrainedSearch":
        if not player.policy.is_evaluation:
            raise InputError(f"players: {path} is no evaluation for the {ENGINE}; it can play as {SEARCH}{path}")
        split_budget(player.name)
        return cls(**vars(player))

    def join(self, source: Source, simulator: Simulator) -> GameSearch:
        from gridarena.models.searching import search_with

        return search_with(self.policy.networks[0], arrays_of(simulator, self.name), split_budget(self.name)[1])


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicySearch(Trained):
    rewards: dict[str, Any]
    """These three are those of the policy's training, which give its values their meaning."""
    discount: float
    reward_scale: float

    @classmethod
    def around(cls, player: Trained, path: str, source: Source) -> "PolicySearch":
        if not isinstance(source, CompiledGame):
            raise InputError(f"players: {player.name} needs one of the compiled games, and {source.name} is not")
        split_budget(player.name)
        player.policy.require_actions(f"players: {path}")
        folder = policy_folder(path)
        file = next((each for each in (folder / CONFIG_FILE, folder.parent / CONFIG_FILE) if each.exists()), None)
        try:
            config = yaml.safe_load((file or folder.parent / CONFIG_FILE).read_bytes())
            ours, algo = source.config(), config["algo"]
            rewards = {key: value for key, value in config["env"].items() if key.endswith("_reward") and key in ours}
            units = float(algo["gamma"]), float(algo["reward_scale"])
        except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"players: {player.name} needs its run's {CONFIG_FILE}, in or beside {folder}, to know what the "
                f"policy's values mean: {error}"
            ) from None
        return cls(**vars(player), rewards=rewards, discount=units[0], reward_scale=units[1])

    def units(self) -> bytes:
        """As much of its run's config as `around` reads."""
        algo = {"gamma": self.discount, "reward_scale": self.reward_scale}
        return yaml.safe_dump({"env": self.rewards, "algo": algo}).encode()

    def join(self, source: Source, simulator: Simulator) -> Actor:
        from gridarena.evaluation.players.search.actor import PolicySearchActor  # the others need no torch

        game = cast(Game[Any, Any], self.equip(make_source(source.config(), self.rewards)))
        arrays, budget = arrays_of(simulator, self.name), split_budget(self.name)[1]
        scale = self.reward_scale / self.policy.networks[0].value_unit
        return PolicySearchActor(arrays, game, self.policy, self.discount, scale, self.sample, budget)
