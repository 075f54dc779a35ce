"""Training and evaluation from Python. An override is one `key=value` of the command."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridarena.compose import composed
from gridarena.models.places import StrPath
from gridarena.process import undisturbed

if TYPE_CHECKING:
    from gridarena.models.policy import Policy
    from gridarena.training.rllib.config import GridarenaConfig


@dataclasses.dataclass(frozen=True)
class Run:
    """A run folder. It can stand wherever its path can."""

    path: Path

    @functools.cached_property
    def metrics(self) -> list[dict[str, float]]:
        """The lines of metrics.jsonl."""
        from gridarena.training.runs.folder import RunFolder

        return RunFolder(self.path).metrics()

    @functools.cached_property
    def policy(self) -> "Policy":
        from gridarena.models.storage import load_policy

        return load_policy(self.path)

    def __fspath__(self) -> str:
        return str(self.path)


def train(*overrides: str, callbacks: Iterable[Any] = ()) -> Run:
    """`gridarena train`, with `callbacks` as further hooks. Of a sweep, it returns the best trial's run."""
    from gridarena.training import command

    given = composed("train", overrides)
    with undisturbed(torch=True):
        return Run(command.run(given, list(callbacks)).path.absolute())


def evaluate(players: StrPath | Iterable[StrPath], *overrides: str) -> dict[str, Any]:
    """`gridarena evaluate`. It returns what results.json holds."""
    from gridarena.evaluation import command

    names = [players] if isinstance(players, str | os.PathLike) else players
    given = composed("evaluate", overrides, players=[os.fspath(n) if isinstance(n, os.PathLike) else n for n in names])
    with undisturbed():
        return command.run(given)


def rllib_config(*overrides: str) -> "GridarenaConfig":
    """The same training as an RLlib `AlgorithmConfig`."""
    from gridarena.training.rllib.config import GridarenaConfig

    return GridarenaConfig.of_command(composed("train", overrides))
