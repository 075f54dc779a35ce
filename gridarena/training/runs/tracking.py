"""Logging to Weights & Biases: offline unless asked otherwise, never prompting, and never in training's way."""

import contextlib
import functools
import io
import logging
import os
import shlex
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gridarena.errors import InputError
from gridarena.evaluation.report.files import as_columns
from gridarena.process import environment
from gridarena.training.config import TrainConfig

AXIS, TABLE, VIDEO = "agent_steps", "eval/table", "eval/video"
NO_KEY = "there is no API key: set WANDB_API_KEY or run 'wandb login'"
CONNECT_SECONDS = 15
FINISH_SECONDS = 30
_FAILED, _KILLED = 1, 255  # exit codes, as W&B reads them

_lock = threading.Lock()
_service_users: set[object] = set()


class Tracker:
    """Everything goes into a file. W&B's own process sends it from there, and `wandb sync` can send it again."""

    def __init__(self, run: Any, warn: Callable[[str], None]) -> None:
        self._run, self._warn, self._has_warned = run, warn, False

    def log(self, metrics: Mapping[str, Any]) -> None:
        self._attempt(lambda run: run.log(dict(metrics)))

    def table(self, name: str, rows: Sequence[Mapping[str, Any]], agent_steps: int) -> None:
        def show(run: Any) -> None:
            with _staging_in(run):
                run.log({name: quiet_wandb().Table(*as_columns(rows)), AXIS: agent_steps})

        if rows:
            self._attempt(show)

    def video(self, film: Callable[[], bytes | None], agent_steps: int) -> None:
        def show(run: Any) -> None:
            if gif := film():
                run.log({VIDEO: quiet_wandb().Video(io.BytesIO(gif), format="gif"), AXIS: agent_steps})

        self._attempt(show)

    def policy(self, folder: Path, agent_steps: int) -> None:
        def publish(run: Any) -> None:
            artifact = quiet_wandb().Artifact(f"policy-{run.id}", type="model", metadata={AXIS: agent_steps})
            with _staging_in(run):
                artifact.add_dir(str(folder))
            run.log_artifact(artifact)

        self._attempt(publish)

    def finish(self, exit_code: int) -> None:
        self._attempt(lambda run: run.finish(exit_code))

    def _attempt(self, action: Callable[[Any], object]) -> None:
        if self._run is None:
            return
        try:
            action(self._run)
        except Exception as error:  # whatever becomes of W&B, the run is worth more
            if not self._has_warned:
                folder = shlex.quote(str(self._run.settings.root_dir))
                self._warn(
                    f"logging to W&B has failed ({error}). "
                    f"To upload what it has kept: cd {folder} && wandb sync --include-online wandb/*run-*"
                )
            self._has_warned = True


@contextlib.contextmanager
def tracked(config: TrainConfig, folder: Path, run_id: str, warn: Callable[[str], None]) -> Iterator[Tracker]:
    if config.wandb.mode == "disabled":
        yield Tracker(None, warn)
        return
    earlier = set(folder.glob("wandb/run-*"))
    with _service():
        try:
            run = _start(config, folder, run_id)
        except Exception as error:  # W&B raises many kinds
            if config.wandb.mode == "online":
                for attempt in set(folder.glob("wandb/run-*")) - earlier:  # `wandb sync` would make an empty run of it
                    shutil.rmtree(attempt, ignore_errors=True)
                cause = " ".join(str(error).split())
                raise InputError(f"wandb.mode: the run cannot be online ({cause}); mend that, or use offline") from None
            warn(f"W&B does not start ({error}); going on without it")
            run = None
        tracker = Tracker(run, warn)
        try:
            yield tracker
        except BaseException as error:
            tracker.finish(_KILLED if isinstance(error, KeyboardInterrupt) else _FAILED)
            raise
        tracker.finish(0)


def _start(config: TrainConfig, folder: Path, run_id: str) -> Any:
    wandb = quiet_wandb()
    if config.wandb.mode == "online" and not login():  # W&B would prompt for a key
        raise InputError(NO_KEY)
    run = wandb.init(
        mode=config.wandb.mode,
        id=run_id,
        resume="allow",  # offline, it is noted for `wandb sync`, which then appends
        reinit="create_new",
        name=config.wandb.name or folder.resolve().name,
        project=config.wandb.project,
        entity=config.wandb.entity,
        group=config.wandb.group,
        config=config.plain(),
        dir=folder.absolute(),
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
    run.log_artifact = functools.partial(_log_artifact, run)  # W&B calls it too, for each table
    return run


def _log_artifact(run: Any, artifact: Any) -> None:
    """Online, W&B's own method waits for the server, and leaves no record from which to send the artifact again."""
    if run.offline:  # `wandb sync` opens a path as it is recorded, and only a relative one is right in a copied folder
        for entry in artifact.manifest.entries.values():
            entry.local_path = os.path.relpath(entry.local_path, run.settings.root_dir)
    artifact.finalize()
    run._interface.publish_artifact(run, artifact, aliases=["latest"])
    if artifact._tmp_dir:  # a table's, which would stay for as long as the process
        artifact._tmp_dir.cleanup()


@contextlib.contextmanager
def _staging_in(run: Any) -> Iterator[None]:
    """W&B copies an artifact's files to a folder that is one for the whole process, by default in the user's home."""
    with _lock, environment(WANDB_DATA_DIR=run.settings.sync_dir):
        yield


@contextlib.contextmanager
def _service() -> Iterator[None]:
    """The runs of a process share a process of W&B's. The last of them ends it, unless the calling program uses it."""
    wandb, user = quiet_wandb(), object()
    from wandb.sdk.data_types._private import MEDIA_TMP

    with _lock:
        Path(MEDIA_TMP.name).mkdir(mode=0o700, exist_ok=True)
        if _service_users or "WANDB_SERVICE" not in os.environ:
            _service_users.add(user)
    try:
        yield
    finally:
        with _lock:
            if _service_users == {user} and wandb.run is None:
                with contextlib.suppress(Exception, SystemExit):  # how it reports a process that has died
                    wandb.teardown()
                if "RAY_RAYLET_PID" in os.environ:  # W&B removes these at exit, but Ray kills its workers
                    MEDIA_TMP.cleanup()
                    wandb.Artifact._TMP_DIR.cleanup()
            _service_users.discard(user)


def quiet_wandb() -> Any:
    """The module, with its messages, and its error reports to a third party, turned off."""
    os.environ.update(WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")
    import wandb

    logging.getLogger("wandb").setLevel(logging.CRITICAL)  # on a full disk, each line of its log prints a traceback
    return wandb


def login() -> dict[str, str]:
    """The environment variables with which another process is logged in as this one is. Empty without a key."""
    wandb = quiet_wandb()
    from wandb.sdk import wandb_setup
    from wandb.sdk.lib import wbauth

    url = wandb_setup.singleton().settings.base_url
    try:  # `wandb.login` would write to the user's settings, and does not give the key
        auth = wbauth.authenticate_session(host=url, source="gridarena", prompt=False, update_session=False)
    except wandb.Error as error:
        raise InputError(str(error)) from None
    if isinstance(auth, wbauth.AuthApiKey):
        return {"WANDB_BASE_URL": url, "WANDB_API_KEY": auth.api_key}
    if isinstance(auth, wbauth.AuthIdentityTokenFile):
        return {"WANDB_BASE_URL": url, "WANDB_IDENTITY_TOKEN_FILE": str(auth.path)}
    return {}
