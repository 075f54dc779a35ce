"""The `sweep` section of a config, and the choice of each next trial."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from gridarena.keys import flatten
from gridarena.options import Integer, Name, Options, Positive, Real, Seed, Share
from gridarena.training.resume import is_fixed

MOST_TRIALS, MOST_SEEDS = 10_000, 32
RANDOM_TRIALS_FIRST = 5  # before Optuna's model takes over
_NOT_A_TRIALS_OWN = ("run_dir", "mirror", "cluster", "sweep", "wandb")

Values = dict[str, Any]


class Axis(Options):
    """The values of one key: exactly one of these is given."""

    choice: Annotated[list[Any], Field(min_length=1)] | None = None
    uniform: tuple[Real, Real] | None = None
    log_uniform: tuple[Annotated[Real, Field(gt=0)], Real] | None = None
    integer: tuple[Integer, Integer] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"give a list of values, or exactly one of {', '.join(type(self).model_fields)}")
        low, high = self.uniform or self.log_uniform or self.integer or (0, 0)
        if low > high:
            raise ValueError(f"the range should be [low, high], and {low} is above {high}")
        return self

    def distribution(self) -> Any:
        """For Optuna, which gets a choice as its index, since it takes no lists or dicts."""
        from optuna import distributions

        if self.choice is not None:
            return distributions.CategoricalDistribution(range(len(self.choice)))
        if self.integer is not None:
            return distributions.IntDistribution(*self.integer)
        low, high = self.uniform or self.log_uniform or (0, 0)
        return distributions.FloatDistribution(low, high, log=self.uniform is None)


class Asha(Options):
    grace: Positive = 1
    reduction: Annotated[Integer, Field(ge=2)] = 3


class Pbt(Options):
    quantile: Annotated[Real, Field(gt=0, le=0.5)] = 0.25
    resample: Share = 0.25


class Sweep(Options):
    space: Annotated[dict[str, Axis], Field(min_length=1)]
    search: Literal["grid", "random", "optuna"] = "grid"
    trials: Annotated[Integer, Field(ge=1, le=MOST_TRIALS)] | None = None
    objective: Name = "eval/strength"
    mode: Literal["max", "min"] = "max"
    reports: Annotated[Integer, Field(ge=1, le=1000)] = 1
    asha: Asha | None = None
    pbt: Pbt | None = None
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=MOST_SEEDS)] | None = None
    side_by_side: Positive | None = None

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted_from_zero(cls, seeds: Any) -> Any:
        return list(range(min(seeds, MOST_SEEDS + 1))) if type(seeds) is int else seeds

    @field_validator("space", mode="before")
    @classmethod
    def _with_dotted_keys(cls, space: Any) -> Any:
        """Keys may be nested or dotted, and a bare list is a choice."""
        if not isinstance(space, Mapping):
            return space
        axes = flatten(space, is_leaf=lambda node: bool(node.keys() & Axis.model_fields))
        return {
            key: {"choice": axis} if isinstance(axis, list) else axis for key, axis in axes.items() if axis is not None
        }

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for key, axis in self.space.items():
            if key.partition(".")[0] in _NOT_A_TRIALS_OWN:
                raise ValueError(f"space cannot hold {key}, which is the same for all trials")
            if self.search == "grid" and axis.choice is None:
                raise ValueError(f"search=grid needs a list of values for {key}; a range needs random or optuna")
        if self.search != "grid" and self.trials is None:
            raise ValueError(f"search={self.search} needs a number of trials")
        if self.size > MOST_TRIALS:
            raise ValueError(f"this grid has {self.size:,} trials, and at most {MOST_TRIALS:,} are allowed")
        if self.asha and self.asha.grace >= self.reports:
            raise ValueError(f"asha could stop nothing: reports should be above its grace, {self.asha.grace}")
        if not self.objective.startswith("eval/"):
            raise ValueError(
                f"objective={self.objective} should start with eval/: figures of training depend on the opponents "
                "and the rewards, so they do not compare"
            )
        if self.seeds and ("seed" in self.space or len(set(self.seeds)) < len(self.seeds)):
            raise ValueError("seeds should all differ, and space cannot hold seed beside them")
        return self

    @model_validator(mode="after")
    def _population_can_evolve(self) -> Self:
        if self.pbt is None:
            return self
        if self.asha or self.seeds or self.search == "optuna":
            raise ValueError("pbt goes with neither asha, seeds nor search=optuna: it chooses among its own trials")
        if self.reports < 2 or self.size < 2:
            raise ValueError("pbt could change nothing: it needs 2 or more trials, and 2 or more reports")
        if fixed := [key for key in self.space if is_fixed(key) or key.startswith(("stop", "evaluation"))]:
            raise ValueError(f"with pbt, space cannot hold {fixed[0]}, which cannot change in mid-run")
        return self

    @property
    def size(self) -> int:
        if self.search != "grid":
            return self.trials or 0
        combinations = math.prod(self._shape)
        return min(combinations, self.trials or combinations)

    @property
    def targets(self) -> list[str]:
        """The dotted paths among the choices."""
        choices = (flatten({key: each}) for key, axis in self.space.items() for each in axis.choice or ())
        return [value for choice in choices for key, value in choice.items() if key.endswith("_target_")]

    @property
    def _shape(self) -> list[int]:
        return [len(axis.choice or ()) for axis in self.space.values()]

    def propose(self, number: int, seed: Sequence[int], history: Sequence[tuple[Values, float]] = ()) -> Values:
        """The values of a trial. It keeps no state, so a resumed sweep needs only the `history` of objectives."""
        if self.search == "grid":
            drawn = dict(zip(self.space, np.unravel_index(number, self._shape), strict=True))
        else:
            drawn = self._ask_optuna(int(np.random.default_rng([*seed, number]).integers(2**32)), history)
        return {key: axis.choice[drawn[key]] if axis.choice else drawn[key] for key, axis in self.space.items()}

    def _ask_optuna(self, seed: int, history: Sequence[tuple[Values, float]]) -> Values:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler: Any = optuna.samplers.RandomSampler(seed)
        if self.search == "optuna":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS_FIRST)
        study = optuna.create_study(sampler=sampler, direction="maximize" if self.mode == "max" else "minimize")
        distributions = {key: axis.distribution() for key, axis in self.space.items()}
        for values, objective in history:
            drawn = {
                key: axis.choice.index(values[key]) if axis.choice else values[key] for key, axis in self.space.items()
            }
            study.add_trial(optuna.trial.create_trial(params=drawn, distributions=distributions, value=objective))
        return study.ask(distributions).params
