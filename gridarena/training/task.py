"""What a run is to learn: the games that its config describes, and the policy that fits them."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gridarena.envs.custom.entities import ENTITIES, USUAL_ROOM
from gridarena.envs.game import Game
from gridarena.envs.registry import is_custom, locate, make_source
from gridarena.envs.sim.choice import simulator_for
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Role, Source
from gridarena.envs.view import Inputs, Reflection
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Scripted, Trained, members_in
from gridarena.evaluation.players.roster import player_in
from gridarena.evaluation.players.team import team_of
from gridarena.models.places import ATTENTION
from gridarena.safety.shielded import shielded
from gridarena.training.config import AUTO, MLP, PPO, TrainConfig

if TYPE_CHECKING:
    import torch

    from gridarena.models.network import Weights
    from gridarena.models.policy import Description, Policy
    from gridarena.training.algorithms import Algorithm


class Task:
    def __init__(self, config: TrainConfig, copies: Path | None = None) -> None:
        """`copies` is where a run keeps its own of the policies that it names."""
        reads_sets = config.model["_target_"] == ATTENTION and is_custom(config.env)
        self.unshielded = make_source({ENTITIES: USUAL_ROOM} | config.env if reads_sets else config.env)
        self._copies, model = copies, config.model
        if self.has_entities and model["_target_"] == MLP and "hidden" not in model:  # which model=mlp gives
            model = model | {"_target_": ATTENTION}
        runner = "batched" if config.runner == "batched" and self.unshielded.is_batched else "pettingzoo"
        self.config = config.model_copy(update={"env": self.unshielded.config(), "runner": runner, "model": model})
        self.asked = self.config
        """The config before it was planned, with `auto` wherever that was given."""
        self.source = shielded(self.unshielded, config.safety.shield)
        """The game of training, after any curriculum."""
        self.judged_on = self._variant(config.evaluation.env, "evaluation.env")
        """With no shield: a policy brings its own."""
        self._stages: dict[int, list[Source]] = {}

    @property
    def has_entities(self) -> bool:
        source = self.unshielded
        return any(source.inputs_of(seat).entities for seat in range(len(source.agents)))

    def sources_in(self, stage: int) -> list[Source]:
        """They take turns, an iteration each. After the curriculum's last stage comes the game itself, or its mix."""
        if stage not in self._stages:
            curriculum, mix = self.config.curriculum, self.config.env_mix
            if stage < len(curriculum):
                self._stages[stage] = [self._for_training(curriculum[stage].env, f"curriculum.{stage}.env")]
            else:
                mixed = [self._for_training(changes, f"env_mix.{index}") for index, changes in enumerate(mix)]
                self._stages[stage] = mixed or [self.source]
        return self._stages[stage]

    def source_at(self, stage: int, iteration: int) -> Source:
        return (sources := self.sources_in(stage))[iteration % len(sources)]

    def sources(self) -> list[Source]:
        """All that the network has to fit. The last is the game itself."""
        played = (source for stage in range(len(self.config.curriculum) + 1) for source in self.sources_in(stage))
        return [*(source for source in played if source is not self.source), self.source]

    def games_of(self, source: Source) -> int:
        """How many a collector plays side by side. The parts of a mix get equally many seats."""
        games = self.config.algo.games
        if source not in self.sources_in(len(self.config.curriculum)):
            return games
        return max(min(games, 2), round(games * len(self.source.agents) / len(source.agents)))

    def state_fields(self) -> dict[str, Any]:
        """Of a `Blueprint` that takes the global state, with room for the seats of any stage."""
        from gridarena.models.state import state_fields

        seats, over_seats = max(len(each.agents) for each in self.sources()), self.config.model["_target_"] == ATTENTION
        if not over_seats and len({source.state_inputs for source in self.sources()}) > 1:
            raise InputError("curriculum, env_mix: they change the size of the env's state(), a network's input")
        return state_fields(self.source, self.config.frame_stack, seats, over_seats)

    def algorithm(self) -> "Algorithm":
        from gridarena.training.algorithms import Algorithm

        algo, kind = self.config.algo, locate(self.config.algo.target, "algo._target_")
        if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
            raise InputError(f"algo._target_: {algo.target} should be a gridarena.training.algorithms.Algorithm")
        try:
            return kind(algo, **algo.options)
        except TypeError as error:
            raise InputError(f"algo: {algo.target} cannot be made from (config, **{algo.options}): {error}") from None

    @functools.cached_property
    def players(self) -> dict[str, Player]:
        """All that the config names. They are read once, and sent to the workers."""
        players: dict[str, Player] = {}
        for key, names, source in (
            *((key, names, self.unshielded) for key, names in self.config.opponents.named.items()),
            ("algo.teacher", filter(None, [self.config.algo.teacher]), self.unshielded),
            ("evaluation.opponents", self.yardsticks, self.judged_on),
        ):
            try:
                players |= {name: player_in(source, name, self._copies) for name in names}
            except InputError as error:
                raise InputError(f"{key}: {str(error).removeprefix('players: ')}") from None
        return players

    def player_on(self, name: str, device: "torch.device") -> Player:
        from gridarena.models.policy import Policy

        def moved(player: Player) -> Player:
            if not isinstance(player, Trained):
                return player
            policy = Policy(player.policy.description, player.policy.weights, str(device))
            return dataclasses.replace(player, policy=policy)

        return team_of(self.unshielded, list(map(moved, self.players[name].members)))

    def playing(self, key: str) -> list[Player]:
        """Those that `opponents.players` or `opponents.teammates` names, with mixed teams taken apart."""
        return members_in(self.players[name] for name in self.config.opponents.named[key])

    def with_config(self, config: TrainConfig) -> Self:
        """The same games, for a config that differs only in how they are played."""
        task = copy.copy(self)
        task.config = config
        vars(task).pop("description", None)
        return task

    def simulator(self, source: Source, size: int, device: Device = HOST) -> Simulator:
        return simulator_for(source, size, self.config.runner, self.config.frame_stack, device, self.has_late_rewards)

    def why_games_stay_on_cpu(self) -> str | None:
        """None if they can be played on a Learner's GPU."""
        if self.config.cluster.runners:
            return "runners play them"
        if self.config.runner == "pettingzoo":
            return "they are PettingZoo envs" if isinstance(self.source, Game) else "they are your own env's"
        for player in itertools.chain(*map(self.playing, self.config.opponents.named)):
            if type(player) not in (Scripted, Trained) or player.uses_games_search:
                return f"{player.name} plays there"
        return None if self.source.runs_on_gpu else f"the rules of {self.source.name} are not compiled"

    @property
    def reflection(self) -> Reflection | None:
        """The view's, if the networks are to be symmetric."""
        return self.source.view.reflection if self.config.algo.symmetric and isinstance(self.source, Game) else None

    @property
    def needs_state(self) -> bool:
        """PPO is not asked, since that would import torch."""
        algo = self.config.algo
        return algo.critic == "central" if algo.target == PPO else "state" in self.network_needs()

    def network_needs(self) -> dict[str, Any]:
        """The fields of a `Blueprint` that the method decides."""
        if self.config.algo.is_rllibs:
            return {"q_values": self.config.algo.epsilon is not None}
        return self.algorithm().blueprint(self)

    @property
    def has_late_rewards(self) -> bool:
        """Whether a seat can be rewarded after its death."""
        return self.source.late_rewards or self.config.algo.team_credit != 0

    @property
    def yardsticks(self) -> Sequence[str]:
        """The players that the policy is measured against."""
        chosen = self.config.evaluation.opponents
        return self.judged_on.player_names if chosen is None else chosen

    @property
    def networks(self) -> int:
        return len(self.roles) or (self.source.team_count if self.config.algo.policies == "per_team" else 1)

    @property
    def network_names(self) -> list[str]:
        """They are RLlib's module ids."""
        if self.networks == 1:  # RLlib's own runners would take a lone default_policy to mean a lone agent
            return ["shared" if self.config.algo.is_rllibs else "default_policy"]
        return [role.name for role in self.roles] or [f"team_{team}" for team in range(self.networks)]

    @property
    def roles(self) -> Sequence[Role]:
        """Those that have a network each. With `per_team`, a role that is in several teams has one in each."""
        source, roles = self.source, []
        for role in source.roles:
            teams = sorted({source.teams[seat] for seat in role.seats})
            if self.config.algo.policies == "shared" or len(teams) == 1:
                roles.append(role)
                continue
            for team in teams:
                seats = tuple(seat for seat in role.seats if source.teams[seat] == team)
                roles.append(Role(f"{role.name}-{team}", seats, role.inputs))
        return roles

    @property
    def warnings(self) -> dict[str, str]:
        sources = (self.judged_on, *itertools.chain(*self._stages.values()))
        return {kind: message for source in sources for kind, message in source.warnings.items()}

    @functools.cached_property
    def description(self) -> "Description":
        from gridarena.models.network import Blueprint
        from gridarena.models.policy import Description

        config, needs = self.config, self.network_needs()
        needs |= {
            "normalises_inputs": config.algo.normalise_observations,
            "normalises_returns": config.algo.normalise_returns,
        }

        def blueprint(inputs: Inputs, seats: Sequence[int] | None = None) -> Blueprint:
            return Blueprint(inputs=inputs.stacked(config.frame_stack), model=config.model, seats=seats, **needs)

        return Description(
            env=self.judged_on.config(),
            view=self.source.view_config(),
            frame_stack=config.frame_stack,
            network=blueprint(self.source.inputs),
            roles={role.name: blueprint(role.inputs, role.seats) for role in self.roles},
            networks=self.networks,
            shield=config.safety.shield,
            sample=not needs.get("q_values") if config.evaluation.sample == AUTO else config.evaluation.sample,
        )

    def policy(self, weights: "list[Weights]", sample: bool | None = None) -> "Policy":
        """Of the run's networks, to be played in the command's process."""
        from gridarena.models.policy import Policy

        cluster = self.config.cluster
        description = self.description.model_copy(update={} if sample is None else {"sample": sample})
        return Policy(description, weights, "cuda" if cluster.gpus and cluster.has_local_learner else "cpu")

    def _for_training(self, changes: Mapping[str, Any], key: str) -> Source:
        game = self._variant(changes, key)
        if self.config.algo.policies == "per_team" and game.team_count != self.source.team_count:
            raise InputError(f"{key}: with algo.policies=per_team the teams cannot change")
        return shielded(game, self.config.safety.shield)

    def _variant(self, changes: Mapping[str, Any], key: str) -> Source:
        """The game with some options changed, which the same network has to fit."""
        if not changes:
            return self.unshielded
        try:
            game = make_source(self.unshielded.config(), changes)
            shielded(game, self.config.safety.shield)  # its bound has to be attainable there too
        except InputError as error:
            problem = str(error)
            raise InputError(key + problem[3:] if problem.startswith("env") else f"{key}: {problem}") from None
        if len({repr((each.inputs, each.roles, each.view_config())) for each in (game, self.unshielded)}) > 1:
            raise InputError(
                f"{key}: {changes} changes what the network sees, which it should not. "
                "An egocentric view with a view_radius fits boards of any size"
            )
        return game
