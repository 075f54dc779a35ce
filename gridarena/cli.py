"""The `gridarena` command. `train.py` and `evaluate.py` are its first two subcommands."""

import contextlib
import os
import pkgutil
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import gridarena
from gridarena.errors import InputError, InputWarning
from gridarena.imports import heavy_imports
from gridarena.signals import StoppedBySignal, stop

COMMANDS = {
    "train": ("gridarena.training.command:train", "train an agent, or resume a run"),
    "evaluate": ("gridarena.evaluation.command:evaluate", "play policies and scripted players against each other"),
    "compare": ("gridarena.evaluation.compare.command:compare", "draw a figure and a table from runs or evaluations"),
    "exploit": ("gridarena.training.exploit:exploit", "find a best response to a player, and see how far it wins"),
    "check": ("gridarena.evaluation.check:check", "check your own env, and show how it is read"),
    "play": ("gridarena.evaluation.play:play", "play or watch a game in the terminal"),
    "replay": (
        "gridarena.evaluation.film:replay_command",
        "turn a replay into a GIF, or one of its turns into a start",
    ),
    "serve": ("gridarena.serving.command:serve", "be a Battlesnake server, with any player"),
    "import": ("gridarena.evaluation.records.command:import_command", "turn Battlesnake's game records into replays"),
    "export": ("gridarena.models.export:export", "write a policy as ONNX"),
    "dashboard": ("gridarena.training.runs.dashboard:dashboard", "create a W&B workspace for the metrics of training"),
    "solve": ("gridarena.evaluation.solve:solve_command", "exact risks and returns in a game with an exact model"),
}
TAKES_FILES = {"import": "files", "compare": "runs"}
"""The key that a command's plain arguments are added to."""


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in COMMANDS:
        run(command, arguments)
    elif command in ("-h", "--help"):
        print("usage: gridarena COMMAND [key=value ...]\n")
        print(*(f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items()), sep="\n")
        print("\n'gridarena COMMAND --help' lists a command's keys.")
    elif command == "--version":
        print(gridarena.__version__)
    else:
        _fail(f"there is no command {command!r}; the commands are {', '.join(COMMANDS)}")


def run(command: str, arguments: Sequence[str]) -> None:
    """Run a command under Hydra."""
    if sys.platform == "win32":
        _fail("Windows is not supported; use WSL 2, and clone gridarena from within it")
    with _reporting_errors():
        signal.signal(signal.SIGTERM, stop)
        _run(command, arguments)


def _run(command: str, arguments: Sequence[str]) -> None:
    import hydra
    from hydra.core.hydra_config import HydraConfig
    from omegaconf import DictConfig

    from gridarena.arguments import for_hydra, rejoined
    from gridarena.compose import overrides_in_use, resolved
    from gridarena.config_files import CONFIGS, GROUPS, FileConfigSource
    from gridarena.multirun import Waiting, name_the_folder

    arguments, waiting = rejoined(arguments), list[Waiting]()
    key, plain = TAKES_FILES.get(command, ""), list[str]()
    if key:
        plain = [each for each in arguments if not re.match(r"-|[\w.]+=", each) or Path(each).exists()]
        arguments = [each for each in arguments if each not in plain]

    def task(config: DictConfig) -> Any:
        with _reporting_errors(), _no_quiet_exit():  # or a multirun would go on to its other jobs first
            given = resolved(config, str(HydraConfig.get().job.config_name), overrides_in_use())
            with heavy_imports():
                function = pkgutil.resolve_name(COMMANDS[command][0])
            result = function(given.with_values({key: [*given[key], *plain]}) if plain else given)
            if isinstance(result, Waiting):
                waiting.append(result)
            return result

    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    sys.path.append(str(Path.cwd()))  # so that a `_target_` can name the user's own modules
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then leaves errors to us, and prints no traceback for a bad file
    name_the_folder(*(("out", "reports/") if command == "evaluate" else ("run_dir", "runs/multirun-")))
    with FileConfigSource.in_use(command):
        sys.argv[1:] = for_hydra(arguments, GROUPS)
        hydra.main(str(CONFIGS), command, version_base="1.3")(task)()
        if waiting:
            waiting[0].do_all([each.work for each in waiting])


@contextlib.contextmanager
def _no_quiet_exit() -> Iterator[None]:
    """Status 0 means that the work is done, whatever a user's code has to say."""
    try:
        yield
    except SystemExit as request:
        if request.code:
            raise
        place = traceback.extract_tb(request.__traceback__)[-1]
        _fail(f"{place.name}, in {place.filename} at line {place.lineno}, has exited before the work was done", 1)


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    import yaml
    from hydra.errors import CompactHydraException

    try:
        yield
    except InputError as error:
        _fail(str(error))
    except (CompactHydraException, yaml.YAMLError) as error:
        _fail(str(error), status=1)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        _fail(f"{error.filename}: {error.strerror}", status=1)
    except StoppedBySignal as stopped:
        sys.exit(128 + stopped.number)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _format_warning(message: Any, category: type[Warning], *place: Any, usual: Any = warnings.formatwarning) -> str:
    return f"warning: {message}\n" if issubclass(category, InputWarning) else str(usual(message, category, *place))


def _fail(message: str, status: int = 2) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
