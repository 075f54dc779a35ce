"""Teams as `env._teams_` gives them, and as a number for each seat."""

from collections.abc import Hashable, Sequence

from gridarena.envs.custom.maker import TeamsWord
from gridarena.errors import InputError


def numbers_of(labels: Sequence[Hashable]) -> list[int]:
    """From 0, in the order in which the labels first come."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return [numbers[label] for label in labels]


def numbered(given: list[int] | TeamsWord, agents: Sequence[str], roles: Sequence[str]) -> list[int]:
    if isinstance(given, str):
        return _meanings(roles)[given]
    if len(given) != len(agents) or set(given) != set(range(max(given) + 1)):
        raise InputError(
            f"env._teams_: got {given}, but it should list a team, numbered from 0 without gaps, for each of {agents}"
        )
    return given


def worded(teams: list[int], roles: Sequence[str]) -> list[int] | TeamsWord:
    """A word, unlike a list, also fits a variant of the env with another number of agents."""
    return next((word for word, meaning in _meanings(roles).items() if meaning == teams), teams)


def are_alike(teams: Sequence[int], roles: Sequence[str]) -> bool:
    """Whether all teams have the same roles, so that their returns can be compared."""
    return (
        len({frozenset(role for role, each in zip(roles, teams, strict=True) if each == team) for team in teams}) == 1
    )


def _meanings(roles: Sequence[str]) -> dict[TeamsWord, list[int]]:
    return {"one": [0] * len(roles), "roles": numbers_of(roles), "each": list(range(len(roles)))}
