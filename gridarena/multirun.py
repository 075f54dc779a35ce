"""Hydra's multirun, `-m`."""

import datetime
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf


def new_stamp() -> str:
    """For the name of a new folder."""
    return f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def name_the_folder(key: str, prefix: str) -> None:
    """It is the config's `key`, or a new one. A launcher takes the resolver along to wherever it runs a job."""
    new = prefix + new_stamp()
    OmegaConf.register_new_resolver(
        "multirun_folder", lambda _root_: str(Path(str(_root_.get(key) or new)).expanduser()), replace=True
    )


class Job(NamedTuple):
    """The place of a command within a multirun."""

    new_folder: str
    """For all of the jobs, if the config names none."""
    number: str
    may_wait: bool
    """Whether it may return a `Waiting`, since no sweeper or callback wants its objective."""


class Waiting(NamedTuple):
    """Work that is to be done together with that of the other jobs, once Hydra has been through all."""

    work: Any
    do_all: Callable[[list[Any]], None]


def current_job() -> Job | None:
    """None outside a multirun."""
    hydra: Any = HydraConfig.initialized() and HydraConfig.get()
    if not hydra or "num" not in hydra.job:
        return None
    plugins = [hydra.runtime.choices[f"hydra/{kind}"] for kind in ("launcher", "sweeper")]
    return Job(hydra.sweep.dir, str(hydra.job.num), plugins == ["side_by_side", "basic"] and not hydra.callbacks)
