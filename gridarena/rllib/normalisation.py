"""A Learner's connector that does for RLlib's algorithms what `algo.normalise_...` and `algo.reward_scale` say."""

import collections
from typing import Any

import numpy as np
import scipy.signal
import torch
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.core.columns import Columns
from ray.rllib.utils.spaces.space_utils import batch as stacked

from gridarena.models.network import Network


class Normalise(ConnectorV2):
    """Among several Learners the first one's statistics count, since torch sends its buffers to the others."""

    def __init__(self, gamma: float, reward_scale: float) -> None:
        super().__init__()
        self._gamma, self._reward_scale = gamma, reward_scale

    def __call__(self, *, rl_module: Any, batch: dict[str, Any], episodes: Any, **_: Any) -> dict[str, Any]:
        by_module = collections.defaultdict(list)
        for episode in self.single_agent_episode_iterator(episodes, agents_that_stepped_only=False):
            by_module[episode.module_id].append((episode, np.asarray(episode.get_rewards()) * self._reward_scale))
        for name, own in by_module.items():
            network = rl_module[name].unwrapped().network
            self._follow(network, *zip(*own, strict=True))
            unit = network.value_unit
            for episode, rewards in own:
                self.add_n_batch_items(
                    batch, Columns.REWARDS, (rewards / unit).astype(np.float32), len(rewards), episode
                )
        return batch

    def _follow(self, network: Network, episodes: Any, rewards: Any) -> None:
        def joined(parts: Any) -> torch.Tensor:
            return torch.as_tensor(np.concatenate(list(parts)), device=network.device)

        if network.normaliser:
            seen = [each.get_observations() if each.is_numpy else stacked(each.get_observations()) for each in episodes]
            inputs = joined(each["planes"] for each in seen), joined(each["features"] for each in seen)
            network.normaliser.follow(lambda: [inputs], _alone)
        if network.returns:
            returns = joined(scipy.signal.lfilter([1], [1, -self._gamma], each[::-1]) for each in rewards)
            network.returns.follow([returns], _alone)


def _alone(total: torch.Tensor) -> torch.Tensor:
    return total
