"""Logging to Weights & Biases: offline unless asked otherwise, and never prompting."""

import contextlib
import netrc
import os
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gridarena.training.config import TrainConfig

Log = Callable[[Mapping[str, float]], None]
AXIS = "agent_steps"
_CONNECT_SECONDS = 20


@contextlib.contextmanager
def tracked(config: TrainConfig, folder: Path, run_id: str, warn: Callable[[str], None]) -> Iterator[Log]:
    if config.wandb.mode == "disabled":
        yield lambda metrics: None
        return
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    def start(mode: Any) -> wandb.Run:
        return wandb.init(
            mode=mode,
            id=run_id,
            resume="allow" if mode == "online" else None,
            name=folder.resolve().name,
            project=config.wandb.project,
            entity=config.wandb.entity,
            group=config.wandb.group,
            config=config.plain(),
            dir=folder,
            settings=wandb.Settings(silent=True, console="off", init_timeout=_CONNECT_SECONDS),
        )

    run = None
    if config.wandb.mode == "online":
        try:
            if not _has_key():
                raise wandb.Error("no API key: set WANDB_API_KEY or run 'wandb login'")
            run = start("online")
        except wandb.Error as error:
            warn(f"W&B is not online ({error}). Logging offline; 'wandb sync' uploads {folder / 'wandb'} later")
            wandb.teardown()
    run = run or start("offline")
    # W&B's own step starts again from 0 when an offline run is resumed.
    run.define_metric("*", step_metric=AXIS)
    try:
        yield lambda metrics: run.log(dict(metrics))
    finally:
        run.finish()


def _has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    import wandb

    host = urllib.parse.urlparse(wandb.setup().settings.base_url).netloc
    try:
        return netrc.netrc(os.environ.get("NETRC")).authenticators(host) is not None
    except (OSError, netrc.NetrcParseError):
        return False
