"""What a sweep has done so far, as `sweep.json`. Tune's own record is a pickle, and lags behind."""

import contextlib
import json
import secrets
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from gridarena.errors import InputError, require_format
from gridarena.files import write_atomically
from gridarena.keys import flatten
from gridarena.models.places import SWEEP_FILE
from gridarena.training.config import from_format_1
from gridarena.training.resume import up_to_date
from gridarena.training.runs.mirror import Stamp
from gridarena.training.sweeps.space import Sweep

SWEEP_FORMAT = 2  # it has only added keys to format 1
# These leave the trials comparable. Any other change is refused.
_MAY_CHANGE = ("run_dir", "mirror", "cluster.", "checkpoint.", "wandb.", "sweep.trials", "sweep.side_by_side")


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
    trials: list[Trial] = []
    generation: int = 0
    """The reports after which a population has been bred."""
    saves: int = 0

    @classmethod
    def open(cls, folder: Path, config: dict[str, Any]) -> Self:
        """The folder's record, or a new one."""
        path = folder / SWEEP_FILE
        if not path.exists():
            return cls(identity=secrets.token_hex(6), config=config)
        try:
            stored = json.loads(path.read_bytes())
            require_format(stored["format"], SWEEP_FORMAT, f"run_dir: {path}")
            record = cls.model_validate(stored)
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError):
            raise InputError(f"run_dir: {path} is damaged; choose another run_dir") from None
        if record.format == 1:
            record.config = from_format_1(record.config)
        return record

    def require_same(self, config: dict[str, Any], folder: Path) -> None:
        before, now = _comparable(self.config), _comparable(config)
        keys = [key for key in before | now if before.get(key) != now.get(key) and not key.startswith(_MAY_CHANGE)]
        if problems := [f"{key}: got {now.get(key)!r}, but the sweep has {before.get(key)!r}" for key in keys]:
            advice = f"The trials in {folder} would not compare. Give the old values, or choose another run_dir"
            raise InputError("\n".join([*problems[:20], advice]))

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.identity, self.saves)

    def save(self, folder: Path) -> None:
        self.format, self.saves = SWEEP_FORMAT, self.saves + 1
        write_atomically(folder / SWEEP_FILE, self.model_dump_json(indent=2).encode() + b"\n")


def _comparable(config: dict[str, Any]) -> dict[str, Any]:
    base = {key: value for key, value in config.items() if key != "sweep"}
    with contextlib.suppress(InputError):  # it may be a valid config only with a trial's values
        base = up_to_date(base)
    flat = flatten({**base, "sweep": Sweep.parse(config["sweep"]).plain()})
    return {key.removesuffix(".at_most"): value for key, value in flat.items()}  # format 1 read every final value so
