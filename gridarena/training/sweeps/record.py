"""What a sweep has done so far, as `sweep.json`. Tune's own record is a pickle, and lags behind."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from gridarena.errors import InputError, require_format
from gridarena.files import write_atomically
from gridarena.keys import differing
from gridarena.models.places import SWEEP_FILE
from gridarena.training.config import TrainConfig
from gridarena.training.migrations import choices_of, upgraded_config
from gridarena.training.resume import differences
from gridarena.training.runs.config_file import History
from gridarena.training.runs.mirror import Stamp
from gridarena.training.sweeps.space import Sweep

SWEEP_FORMAT = 3  # which is also that of its config
# These leave the trials comparable. Any other change is refused.
_MAY_CHANGE = ("mirror", "cluster.", "checkpoint.", "wandb.", "sweep.trials", "sweep.side_by_side")


class Succession(BaseModel):
    """After a report, a trial of a population took over the weights of another."""

    report: int
    parent: int
    values_before: dict[str, Any]


class Trial(BaseModel):
    number: int
    values: dict[str, Any]
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    objectives: dict[int, float] = {}
    """By the number of the report, from 1."""
    by_seed: list[float] = []
    """What the last objective is the mean of."""
    successions: list[Succession] = []
    confirmed: float | None = None
    """The objective again, on games that chose nothing."""
    agent_steps: int = 0
    error: str | None = None

    @property
    def objective(self) -> float | None:
        return self.objectives[max(self.objectives)] if self.objectives and self.status != "failed" else None


class Record(BaseModel):
    format: int = SWEEP_FORMAT
    identity: str
    config: dict[str, Any]
    """What the trials have in common, and `sweep`."""
    history: History = History()
    trials: list[Trial] = []
    generation: int = 0
    """The reports after which a population has been bred."""
    saves: int = 0
    has_ratings: bool = False
    """Whether `eval/strength` was a rating when its trials of a contest reported. In formats 1 and 2 it was not."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (path := folder / SWEEP_FILE).exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            require_format(stored["format"], SWEEP_FORMAT, f"run_dir: {path}")
            record = cls.model_validate(stored)
            record.config = upgraded_config(record.config, record.format)
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError):
            raise InputError(f"run_dir: {path} is damaged; choose another run_dir") from None
        record.history.choices = record.history.choices or choices_of(record.config)
        return record

    def take_on(self, config: TrainConfig, sweep: Sweep) -> list[str]:
        """Returns a line for each change."""
        before, now = ({"sweep": each.plain()} for each in (Sweep.parse(self.config["sweep"]), sweep))
        changes = differences(self.config, config) | differing(before, now)
        problems = [
            f"{key}: got {new!r}, but the sweep has {old!r}"
            for key, (old, new) in changes.items()
            if not key.startswith(_MAY_CHANGE)
        ]
        if problems:
            advice = f"The trials in {config.run_dir} would not compare. Leave those out, or choose another run_dir"
            raise InputError("\n".join([*problems[:20], advice]))
        self.config = {**config.plain(), "sweep": sweep.plain()}
        return self.history.record(changes, sum(trial.agent_steps for trial in self.trials))

    def forget_former_strengths(self, objective: str, is_contest: bool) -> bool:
        """Before more trials join those of an earlier format. The finished ones are judged again, with no training."""
        is_former = objective == "eval/strength" and is_contest and not self.has_ratings
        judged = [trial for trial in self.trials if trial.objectives and is_former]
        for trial in judged:
            trial.objectives, trial.by_seed, trial.confirmed = {}, [], None
            trial.status = "running" if trial.status == "finished" else trial.status
        self.has_ratings = True
        return bool(judged)

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.identity, self.saves)

    def save(self, folder: Path) -> None:
        self.format, self.saves = SWEEP_FORMAT, self.saves + 1
        write_atomically(folder / SWEEP_FILE, self.model_dump_json(indent=2).encode() + b"\n")
