"""The sampler as an RLlib `EnvRunner`. It returns columns, where RLlib's own runners return episodes."""

from typing import Any

from gymnasium import spaces
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from gridarena.models.rl_module import observation_space
from gridarena.training.config import TrainConfig
from gridarena.training.plan import Plan
from gridarena.training.sampler import Sample, Sampler, rehearse

SAMPLER = "sampler"


def module_name(network: int) -> str:
    return f"network_{network}"


class ColumnarRunner(EnvRunner, Checkpointable):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self._plan = Plan(TrainConfig.parse(config.env_config))
        self._sampler = Sampler(self._plan, self.worker_index or 0)
        rehearse(self._plan)

    def sample(self, **orders: Any) -> Sample:
        """The weights come with each call: RLlib's own sync does not wait, and can be dropped."""
        return self._sampler.sample(**orders)

    def get_spaces(self) -> dict[str, Any]:
        inputs = self._plan.description.network.inputs
        pair: tuple[Any, Any] = observation_space(inputs), spaces.Discrete(inputs.actions)
        return {module_name(network): pair for network in range(self._plan.networks)}

    def assert_healthy(self) -> None:
        """A runner that could be built is healthy."""

    def get_state(self, components: Any = None, *, not_components: Any = None, **kwargs: Any) -> dict[str, Any]:
        return {SAMPLER: self._sampler.state()} if self._check_component(SAMPLER, components, not_components) else {}

    def set_state(self, state: dict[str, Any]) -> None:  # RLlib passes `state` by that name
        if SAMPLER in state:
            self._sampler.load(state[SAMPLER])

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (), {"config": self.config}

    def stop(self) -> None:
        self._sampler.batch.close()
