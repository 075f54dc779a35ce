"""All that a worker is told as it starts."""

from typing import NamedTuple

from gridarena.evaluation.players.player import Player
from gridarena.training.config import TrainConfig
from gridarena.training.hooks import Hooks
from gridarena.training.task import Task


class Brief(NamedTuple):
    config: TrainConfig
    hooks: Hooks
    players: dict[str, Player]
    """The fixed opponents and the teacher, whose files another node may not have."""

    @classmethod
    def of(cls, task: Task, hooks: Hooks) -> "Brief":
        players = {name: task.players[name] for name in task.config.partners}
        return cls(task.config, hooks.for_rollouts(), players)
