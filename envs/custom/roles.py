"""Which of an env's agents are alike, and which play together."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from gridarena.errors import InputError


def role_names(agents: Sequence[str], spaces: Sequence[Any], given: list[str] | Literal["one"] | None) -> list[str]:
    """For each agent. Left to itself, it groups those with equal spaces whose names differ only in a number."""
    if given is None:
        stems = [found[1] if (found := re.fullmatch(r"(.*?)[_ -]?\d+", agent)) else "" for agent in agents]
        kinds = list(zip(stems, spaces, strict=True))
        firsts = [kinds.index(kind) for kind in kinds]
        taken = [stems[first] for first in set(firsts)]
        return [stems[first] if stems[first] and taken.count(stems[first]) == 1 else agents[first] for first in firsts]
    names = ["agent"] * len(agents) if given == "one" else given
    if len(names) != len(agents):
        raise InputError(f"env._roles_: got {given}, but it should name a role for each of {agents}")
    for seat, name in enumerate(names):
        if spaces[first := names.index(name)] != spaces[seat]:
            raise InputError(
                f"env._roles_: {agents[first]} and {agents[seat]} have different spaces, so they cannot share a role; "
                "SuperSuit's pad_observations_v0 and pad_action_space_v0 make spaces equal"
            )
    return names


def checked_teams(agents: Sequence[str], teams: list[int]) -> list[int]:
    if len(teams) != len(agents) or set(teams) != set(range(max(teams) + 1)):
        raise InputError(
            f"env._teams_: got {teams}, but it should list a team, numbered from 0 without gaps, for each of {agents}"
        )
    return teams


def are_alike(teams: Sequence[int], roles: Sequence[str]) -> bool:
    """Whether all teams have the same roles, so that their returns can be compared."""
    return (
        len({frozenset(role for role, each in zip(roles, teams, strict=True) if each == team) for team in teams}) == 1
    )
