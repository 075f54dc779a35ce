"""The games' own figures, on their way from RLlib's runners into its results. RLlib's returns include the retries."""

from collections.abc import Mapping
from typing import Any

from gridarena.tally import Tally

_KEY = "gridarena"


def log_figures(*, env_runner: Any, metrics_logger: Any, **_: Any) -> None:
    """For `config.callbacks(on_sample_end=...)`. It logs the sum and the count of each figure."""
    tally = Tally.merge(env.unwrapped.take_figures() for env in env_runner.env.envs)
    for name, total in tally.sums.items():
        metrics_logger.log_value((_KEY, name, "sum"), total, reduce="sum")
        metrics_logger.log_value((_KEY, name, "count"), tally.counts[name], reduce="sum")


def figures_in(result: Mapping[str, Any]) -> Tally:
    """What `log_figures` has added to the result of an iteration."""
    tally = Tally()
    for name, figure in result.get("env_runners", {}).get(_KEY, {}).items():
        if figure["count"] > 0:
            tally.add_sum(name, figure["sum"], figure["count"])
    return tally
