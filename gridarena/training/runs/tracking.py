"""Logging to Weights & Biases: offline unless asked otherwise, never prompting, and never in training's way."""

import contextlib
import io
import netrc
import os
import shlex
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gridarena.evaluation.report.files import as_columns
from gridarena.training.config import TrainConfig

AXIS, TABLE, VIDEO = "agent_steps", "eval/table", "eval/video"
CONNECT_SECONDS = 15
FINISH_SECONDS = 30
_FAILED, _KILLED = 1, 255  # exit codes, as W&B reads them


Entry = Callable[[Any], object]
"""It logs something to the W&B run that it is given."""


class Tracker:
    """W&B's own process sends the metrics, from a file that `wandb sync` can send again.

    For a table or an artifact, an online run first asks the server a question. So those wait in a thread, and the
    ones that never get through go into an offline run of the same id.
    """

    def __init__(self, run: Any, start_offline: Callable[[], Any], warn: Callable[[str], None]) -> None:
        self._run, self._start_offline, self._warn, self._has_warned = run, start_offline, warn, False
        self._unsent: dict[Entry, threading.Thread] = {}

    def log(self, metrics: Mapping[str, Any]) -> None:
        self._attempt(lambda run: run.log(dict(metrics)))

    def table(self, name: str, rows: Sequence[Mapping[str, Any]], agent_steps: int) -> None:
        if rows:
            self._aside(lambda run: run.log({name: quiet_wandb().Table(*as_columns(rows)), AXIS: agent_steps}))

    def video(self, film: Callable[[], bytes | None], agent_steps: int) -> None:
        def show(run: Any) -> None:
            if gif := film():
                run.log({VIDEO: quiet_wandb().Video(io.BytesIO(gif), format="gif"), AXIS: agent_steps})

        self._attempt(show)

    def policy(self, folder: Path, agent_steps: int) -> None:
        def publish(run: Any) -> None:
            artifact = quiet_wandb().Artifact(f"policy-{run.id}", type="model", metadata={AXIS: agent_steps})
            artifact.add_dir(str(folder))
            run.log_artifact(artifact)
            if not run.offline:  # there it is not written to the file, so it is safe only once it has arrived
                artifact.wait()

        self._aside(publish)

    def finish(self, exit_code: int) -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        for thread in list(self._unsent.values()):
            thread.join(max(0.0, deadline - time.monotonic()))
        unsent = list(self._unsent)
        self._attempt(lambda run: run.finish(exit_code))
        if unsent:
            self._attempt(lambda _: self._keep_offline(unsent, exit_code))

    def _keep_offline(self, entries: Sequence[Entry], exit_code: int) -> None:
        quiet_wandb().teardown()  # its service would refuse an id that it has had
        run = self._start_offline()
        for entry in entries:
            entry(run)
        run.finish(exit_code)

    def _aside(self, entry: Entry) -> None:
        if self._run is None or self._run.offline:
            self._attempt(entry)
            return
        self._unsent[entry] = threading.Thread(
            target=lambda: self._attempt(entry) and self._unsent.pop(entry), daemon=True
        )
        self._unsent[entry].start()

    def _attempt(self, entry: Entry) -> bool:
        try:
            if self._run is not None:
                entry(self._run)
        except Exception as error:  # whatever becomes of W&B, the run is worth more
            if not self._has_warned:
                later = _how_to_sync(Path(self._run.settings.sync_dir).parent)
                self._warn(f"logging to W&B has failed ({error}). The run folder has every figure. {later}")
            self._has_warned = True
            return False
        return True


@contextlib.contextmanager
def tracked(config: TrainConfig, folder: Path, run_id: str, warn: Callable[[str], None]) -> Iterator[Tracker]:
    if config.wandb.mode == "disabled":
        yield Tracker(None, lambda: None, warn)
        return
    wandb = quiet_wandb()

    def start(mode: str) -> Any:
        run = wandb.init(
            mode=mode,
            id=run_id,
            resume="allow",  # offline, it is noted for `wandb sync`, which then appends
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
        run.define_metric("*", step_metric=AXIS)  # W&B's own step starts again from 0 when an offline run is resumed
        return run

    run = None
    if config.wandb.mode == "online":
        try:
            if not has_key():
                raise wandb.Error("no API key: set WANDB_API_KEY or run 'wandb login'")
            run = start("online")
        except wandb.Error as error:
            warn(f"W&B is not online ({error}). Logging offline. {_how_to_sync(folder / 'wandb')}")
            wandb.teardown()
    try:
        run = run or start("offline")
    except Exception as error:  # such as a system on which its service cannot run
        warn(f"W&B does not start ({error}); going on without it")
    tracker = Tracker(run, lambda: start("offline"), warn)
    try:
        yield tracker
    except BaseException as error:
        tracker.finish(_KILLED if isinstance(error, KeyboardInterrupt) else _FAILED)
        raise
    tracker.finish(0)


def _how_to_sync(folder: Path) -> str:
    return f"To upload it later: wandb sync --include-online {shlex.quote(str(folder))}/*run-*"


def quiet_wandb() -> Any:
    """The module, with its messages, and its error reports to a third party, turned off."""
    os.environ.update(WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")
    import wandb

    return wandb


def has_key() -> bool:
    return bool(os.environ.get("WANDB_IDENTITY_TOKEN_FILE") or login()["WANDB_API_KEY"])


def login() -> dict[str, str]:
    """The server and its key, if any, as environment variables; also where 'wandb login' has put them in files."""
    url, key = quiet_wandb().setup().settings.base_url, os.environ.get("WANDB_API_KEY", "")
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(urllib.parse.urlparse(url).netloc):
            key = key or entry[2]
    return {"WANDB_BASE_URL": url, "WANDB_API_KEY": key}
