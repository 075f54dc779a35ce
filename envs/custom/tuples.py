"""Whether a Gymnasium env whose two spaces are `Tuple`s has several agents, or one with several parts."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.envs.custom.actions import Actions
from gridarena.envs.custom.apis import Tuples, started, stepped
from gridarena.envs.custom.generators import Generators, lent
from gridarena.envs.custom.maker import Maker, blaming
from gridarena.envs.custom.observations import MASK
from gridarena.errors import InputError

_KEY = "env._tuples_=agents if each entry is an agent, or env._tuples_=parts if all are one agent's"


def meaning_of_tuples(maker: Maker) -> Tuples:
    """It plays one turn, to see whether there is a reward for each entry."""
    with lent():
        Generators().seed(0)
        with contextlib.closing(maker.make()) as api, blaming(f"{maker.name}, turn 1"):
            env = api.env
            observation, info = started(env.reset(seed=0))
            reward = stepped(env.step(_allowed_action(env.action_space, observation, info)))[1]
    sees = env.observation_space
    if np.ndim(reward) == 1 and len(reward) == len(sees):
        return "agents"
    if any(part != sees[0] for part in sees) or len(sees) == 1:
        return "parts"
    raise InputError(
        f"{maker.name}: its spaces are Tuples of {len(sees)} like entries, and it gives a single reward; set {_KEY}"
    )


def _allowed_action(space: spaces.Tuple, observation: Any, info: Mapping[str, Any]) -> Any:
    """Under either reading, the masks of the entries follow each other."""
    actions, mask = Actions(space), info.get(MASK)
    if mask is None:
        mask = [part.get(MASK) if isinstance(part, Mapping) else None for part in observation]
    flat = actions.flat_mask(mask)
    return actions.decode([int(flat[section].argmax()) for section in actions.sections] + [0.0] * len(actions.ranges))
