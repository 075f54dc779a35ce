"""The metrics as TensorBoard's event files."""

from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter


class TensorBoard:
    def __init__(self, folder: Path, agent_steps: int) -> None:
        """TensorBoard drops what was logged beyond `agent_steps`, which a resumed run is about to play again."""
        self._writer = SummaryWriter(str(folder), purge_step=agent_steps + 1, flush_secs=10)

    def log(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            if name not in ("agent_steps", "time"):
                self._writer.add_scalar(name, value, int(metrics["agent_steps"]))

    def close(self) -> None:
        self._writer.close()
