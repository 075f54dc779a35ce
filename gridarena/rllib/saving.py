"""An RLlib algorithm's modules as a gridarena policy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.models import storage
from gridarena.models.network import Blueprint, Weights
from gridarena.models.places import StrPath
from gridarena.models.policy import Description, Policy
from gridarena.models.rl_module import MaskedModule
from gridarena.rllib.settings import Settings


def save_policy(algorithm: Any, path: StrPath, sample: bool | None = None) -> Policy:
    """Of an algorithm that trains `MaskedModule`s in a `GameEnv`. It returns what `load_policy(path)` will.

    Without `sample`, the policy draws its actions as it did in training, but a Q-network takes the best.
    """
    settings = Settings.of(algorithm.config.env_config)
    source = settings.source()
    by_seat = [algorithm.config.policy_mapping_fn(agent, None) for agent in source.agents]
    trained = networks_of(algorithm)
    if strangers := [name for name in by_seat if name not in trained]:
        raise InputError(f"save_policy: the module {strangers[0]!r} is not a MaskedModule")
    names, roles = _networks(source, by_seat), dict[str, Blueprint]()
    if source.roles:
        seats = {name: [seat for seat, own in enumerate(by_seat) if own == name] for name in names}
        roles = {str(name): trained[name][0].model_copy(update={"seats": seats[name]}) for name in names}
    network = trained[names[0]][0].model_copy(update={"inputs": source.inputs.stacked(settings.frame_stack)})
    description = Description(
        env=settings.source(is_shielded=False).config(),
        view=source.view_config(),
        frame_stack=settings.frame_stack,
        network=network,
        networks=len(names),
        roles=roles,
        shield=settings.shield,
        sample=not network.q_values if sample is None else sample,
    )
    policy = Policy(description, [trained[name][1] for name in names])
    storage.save_policy(policy, Path(path).expanduser())
    return policy


def networks_of(algorithm: Any) -> dict[Any, tuple[Blueprint, Weights]]:
    """By module id. They are the Learner's, since a runner's may lag behind."""

    def read(learner: Any) -> dict[Any, tuple[Blueprint, Weights]]:
        modules = {name: module.unwrapped() for name, module in learner.module.items()}
        return {
            name: (module.network.blueprint, module.network.weights())
            for name, module in modules.items()
            if isinstance(module, MaskedModule)
        }

    networks: dict[Any, tuple[Blueprint, Weights]] = on_learners(algorithm, read)[0]
    return networks


def on_learners(algorithm: Any, function: Any) -> list[Any]:
    """What it returns on each, or the first error."""
    answers = [answer.get() for answer in algorithm.learner_group.foreach_learner(function)]
    for answer in answers:
        if isinstance(answer, Exception):
            raise answer
    return answers


def _networks(source: Source, by_seat: Sequence[Any]) -> list[Any]:
    """The module ids, in the order in which a policy has its networks."""
    if source.roles or len(set(by_seat)) == 1:
        return list(dict.fromkeys(by_seat))
    by_team = dict(sorted(zip(source.teams, by_seat, strict=True), key=lambda pair: pair[0]))
    if [by_team[team] for team in source.teams] != list(by_seat):
        raise InputError(
            "save_policy: a policy has one network, or one for each team or role, but here the members of a team "
            f"have different modules: {dict(zip(source.agents, by_seat, strict=True))}"
        )
    return list(by_team.values())
