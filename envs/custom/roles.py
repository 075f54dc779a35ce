"""Which of an env's agents are alike."""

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
