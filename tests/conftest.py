import os
import signal

import pytest
import torch
from hypothesis import HealthCheck, settings

from tests.support import TINY, Commands, shared_run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
torch.set_num_threads(1)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` would have every command ignore it


def pytest_collection_modifyitems(items):
    """The slowest go first, so that neither core is left alone with them at the end."""
    slowest = ("cluster", "failures", "mirror", "resume", "sweep", "tracking", "train")
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in slowest)


@pytest.fixture(scope="session", autouse=True)
def user_state(tmp_path_factory):
    """One state folder for all of pytest's processes and their commands, since they open each other's runs."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "state"))
        patch.setenv("GRIDARENA_TRUST", "tests.custom.envs.SavableScreen")  # a run in tests/stored was trained on it
        yield


@pytest.fixture
def commands(tmp_path):
    with Commands(tmp_path) as commands:
        yield commands


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A short real run of the default config, and what it printed."""
    settings = ("algo.games=128", "stop.steps=300000", "wandb.mode=offline", "evaluation.games=200", "run_dir=run")
    folder, printed = shared_run(tmp_path_factory, "trained", "train", *TINY, *settings)
    return folder / "run", printed
