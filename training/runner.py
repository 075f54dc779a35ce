"""The sampler as an RLlib `EnvRunner`. It returns columns, where RLlib's own runners return episodes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gymnasium import spaces
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from gridarena.models.network import Weights
from gridarena.models.rl_module import TEAMMATES, observation_space
from gridarena.training.config import TrainConfig
from gridarena.training.plan import Plan
from gridarena.training.sampler import Sample, Sampler, rehearse
from gridarena.training.seating import Entrant

_SENT = (
    "planes",
    "features",
    "mask",
    "actions",
    "log_probabilities",
    "advantages",
    "value_targets",
    "networks",
    TEAMMATES,
)


def module_name(network: int) -> str:
    return f"network_{network}"


class Outset(NamedTuple):
    """Where training stands when a runner is started."""

    stage: int
    iteration: int


class Orders(NamedTuple):
    """The weights come with each call: RLlib's own sync does not wait, and can be dropped."""

    weights: Sequence[Weights]
    opponents: Sequence[Entrant]


class ColumnarRunner(EnvRunner, Checkpointable):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self._plan = Plan(TrainConfig.parse(config.env_config), is_checked=True)
        self._sampler: Sampler | None = None

    def start(self, outset: Outset, state: Mapping[str, Any]) -> None:
        """Set up the games, from a sampler's state or from nothing. This compiles them, so it can take a while."""
        self.stop()
        plan = self._plan.in_stage(outset.stage)
        rehearse(plan)
        self._sampler = Sampler(plan, self.worker_index or 0, outset.iteration)
        self._sampler.load(state)

    @property
    def sampler(self) -> Sampler:
        if self._sampler is None:
            raise RuntimeError("the runner has not been started")
        return self._sampler

    def sample(self, **kwargs: Any) -> Sample:
        sample = self.sampler.sample(*kwargs["orders"])
        return sample._replace(columns={name: column for name, column in sample.columns.items() if name in _SENT})

    def get_spaces(self) -> dict[str, Any]:
        inputs = self._plan.description.network.inputs
        pair: tuple[Any, Any] = observation_space(inputs), spaces.Discrete(inputs.actions)
        return {module_name(network): pair for network in range(self._plan.networks)}

    def assert_healthy(self) -> None:
        """A runner that could be built is healthy."""

    def get_state(self, components: Any = None, *, not_components: Any = None, **kwargs: Any) -> dict[str, Any]:
        """For RLlib's own checkpoints, which are never made: a run saves `sampler.state()`."""
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """RLlib sends weights this way, but ours come with the `Orders`."""

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (), {"config": self.config}

    def stop(self) -> None:
        if self._sampler is not None:
            self._sampler.batch.close()
            self._sampler = None
