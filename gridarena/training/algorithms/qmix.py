"""QMIX (Rashid et al., 2018), on VDN: the team's Q rises with each member's, in a way that depends on the state."""

from typing import TYPE_CHECKING, Any

from torch import Tensor

from gridarena.training.algorithms.batch import Batch
from gridarena.training.algorithms.vdn import VDN

if TYPE_CHECKING:
    from gridarena.training.task import Task


class QMIX(VDN):
    def blueprint(self, task: "Task") -> dict[str, Any]:
        members = max(list(source.teams).count(team) for source in task.sources() for team in source.teams)
        return super().blueprint(task) | task.state_fields() | {"mixed_members": members}

    def mix(self, batch: Batch, q: Tensor, rows: Tensor) -> Tensor:
        mixed: Tensor = batch.network.mixer(q, batch.state(rows[:, 0]))
        return mixed
