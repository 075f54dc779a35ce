"""Hydra's multirun, `-m`."""

import contextvars
import datetime
import secrets
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hydra._internal.core_plugins.basic_launcher import BasicLauncher
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn

_STAMP = contextvars.ContextVar[str]("stamp")


def new_stamp() -> str:
    """For the name of a new folder."""
    return f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def begin_job(stamp: str) -> None:
    """With its command's stamp. A launcher may run a job in another process, at another time, and more than once."""
    _STAMP.set(stamp)


class Job(NamedTuple):
    """The place of a command within a multirun."""

    number: str
    stamp: str
    may_wait: bool
    """Whether it may return a `Waiting` in the place of its objective."""


class Waiting(NamedTuple):
    """Work that is to be done together with that of the other jobs."""

    work: Any
    do_all: Callable[[list[Any]], list[float]]


class SideBySide(BasicLauncher):
    """It takes the jobs in turn, and then has the waiting ones done at once."""

    __module__ = "hydra_plugins.gridarena"

    @classmethod
    def register(cls) -> None:
        """Hydra takes launchers only from `hydra_plugins`. A real package there would load with every Hydra app."""
        Plugins.instance().register(cls)
        plugins = sys.modules.setdefault("hydra_plugins", types.ModuleType("hydra_plugins"))
        vars(plugins).setdefault("__path__", [])
        vars(plugins)["gridarena"] = sys.modules[cls.__module__] = sys.modules[__name__]

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        jobs = super().launch(job_overrides, initial_job_idx)
        if waiting := [job for job in jobs if isinstance(job.return_value, Waiting)]:
            objectives = waiting[0].return_value.do_all([job.return_value.work for job in waiting])
            for job, objective in zip(waiting, objectives, strict=True):
                job.return_value = objective
        return jobs


def current_job() -> Job | None:
    """None outside a multirun."""
    hydra: Any = HydraConfig.initialized() and HydraConfig.get()
    if not hydra or "num" not in hydra.job:
        return None
    is_ours = hydra.launcher._target_ == f"{SideBySide.__module__}.{SideBySide.__name__}"
    return Job(str(hydra.job.num), _STAMP.get(), is_ours)
