"""Reading a user's env as formats 1 and 2 did, for the runs, policies and replays that they stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.arrays import Array

FORMAT = "_format_"


def env_from_format_2(env: Mapping[str, Any]) -> dict[str, Any]:
    """A stored `env` section of format 1 or 2, marked so that it is read as it was.

    Where its other keys leave it open, two `Tuple`s are then agents, an image has its channels last, agents have no
    identity, and teams are `teams_in_format_2`. A mask allows what is not 0, and a part with no fixed size is left out.

    It imports nothing, and so also marks a `Game` class that is named by `_target_`, which takes no notice.
    """
    return {**env, FORMAT: 2} if "_target_" in env else dict(env)


def teams_in_format_2(rewards: Array, roles: list[int], may_be_a_duel: bool) -> list[int]:
    """From the short probe's rewards, (turns, seats), and the number of each seat's role."""
    if max(roles) > 0 and (rewards != rewards[:, :1]).any():
        return roles
    is_zero_sum = rewards.any() and np.allclose(rewards.sum(axis=1), 0)
    return [0, 1] if may_be_a_duel and len(roles) == 2 and is_zero_sum else [0] * len(roles)
