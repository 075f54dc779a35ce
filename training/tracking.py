"""Logging to Weights & Biases: offline unless asked otherwise, never prompting, and never in training's way."""

import contextlib
import io
import netrc
import os
import sys
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gridarena.evaluation.result_files import as_columns
from gridarena.training.config import TrainConfig

AXIS = "agent_steps"
CONNECT_SECONDS = 15
FINISH_SECONDS = 30


class Tracker:
    """W&B's own process sends the metrics, from a file that `wandb sync` can send again.

    For a table or an artifact, an online run first asks the server a question, so those wait in a thread.
    """

    def __init__(self, run: Any = None, warn: Callable[[str], None] = print) -> None:
        self._run, self._warn, self._has_warned = run, warn, False
        self._threads: list[threading.Thread] = []

    @property
    def is_on(self) -> bool:
        return self._run is not None

    def log(self, metrics: Mapping[str, Any]) -> None:
        self._attempt(lambda wandb: self._run.log(dict(metrics)))

    def table(self, name: str, rows: Sequence[Mapping[str, Any]], agent_steps: int) -> None:
        if rows:
            self._aside(lambda wandb: self._run.log({name: wandb.Table(*as_columns(rows)), AXIS: agent_steps}))

    def video(self, name: str, gif: bytes, agent_steps: int) -> None:
        self._attempt(
            lambda wandb: self._run.log({name: wandb.Video(io.BytesIO(gif), format="gif"), AXIS: agent_steps})
        )

    def policy(self, folder: Path, agent_steps: int) -> None:
        def publish(wandb: Any) -> None:
            artifact = wandb.Artifact(f"policy-{self._run.id}", type="model", metadata={AXIS: agent_steps})
            artifact.add_dir(str(folder))
            self._run.log_artifact(artifact)

        self._aside(publish)

    def finish(self) -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._attempt(lambda wandb: self._run.finish())

    def _aside(self, action: Callable[[Any], object]) -> None:
        if self._run is None or self._run.offline:
            self._attempt(action)
            return
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(threading.Thread(target=self._attempt, args=[action], daemon=True))
        self._threads[-1].start()

    def _attempt(self, action: Callable[[Any], object]) -> None:
        try:
            if self._run is not None:
                action(sys.modules["wandb"])
        except Exception as error:  # whatever becomes of W&B, the run is worth more
            if not self._has_warned:
                self._warn(
                    f"W&B has failed ({error}). The run folder has every figure, and "
                    f"'wandb sync {self._run.settings.sync_dir}' uploads what W&B was given"
                )
            self._has_warned = True


@contextlib.contextmanager
def tracked(config: TrainConfig, folder: Path, run_id: str, warn: Callable[[str], None]) -> Iterator[Tracker]:
    if config.wandb.mode == "disabled":
        yield Tracker()
        return
    wandb = quiet_wandb()

    def start(mode: str) -> Any:
        return wandb.init(
            mode=mode,
            id=run_id,
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            name=config.wandb.name or folder.resolve().name,
            project=config.wandb.project,
            entity=config.wandb.entity,
            group=config.wandb.group,
            config=config.plain(),
            dir=folder,
            settings=wandb.Settings(
                silent=True,
                console="off",
                init_timeout=CONNECT_SECONDS,
                login_timeout=CONNECT_SECONDS,
                finish_timeout=FINISH_SECONDS,
                finish_timeout_raises=True,
            ),
        )

    run = None
    if config.wandb.mode == "online":
        try:
            if not has_key():
                raise wandb.Error("no API key: set WANDB_API_KEY or run 'wandb login'")
            run = start("online")
        except wandb.Error as error:
            warn(f"W&B is not online ({error}). Logging offline; 'wandb sync' uploads {folder / 'wandb'} later")
            wandb.teardown()
    run = run or start("offline")
    # W&B's own step starts again from 0 when an offline run is resumed.
    run.define_metric("*", step_metric=AXIS)
    tracker = Tracker(run, warn)
    try:
        yield tracker
    finally:
        tracker.finish()


def quiet_wandb() -> Any:
    """The module, with its messages, and its error reports to a third party, turned off."""
    os.environ.update(WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")
    import wandb

    return wandb


def has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urllib.parse.urlparse(quiet_wandb().setup().settings.base_url).netloc
    try:
        return netrc.netrc(os.environ.get("NETRC")).authenticators(host) is not None
    except (OSError, netrc.NetrcParseError):
        return False
