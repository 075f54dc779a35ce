"""The `gridarena` command. `train.py` and `evaluate.py` are its first two subcommands."""

import os
import pkgutil
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import gridarena
from gridarena.errors import InputWarning
from gridarena.imports import heavy_imports

CONFIGS = Path(__file__).parent / "configs"
COMMANDS = {
    "train": ("gridarena.training.command:train", "train an agent, or resume a run"),
    "evaluate": ("gridarena.evaluation.command:evaluate", "play policies and scripted players against each other"),
    "check": ("gridarena.evaluation.check:check", "check your own env, and show how it is read"),
    "play": ("gridarena.evaluation.play:play", "play or watch a game in the terminal"),
    "replay": (
        "gridarena.evaluation.film:replay_command",
        "turn a replay into a GIF, or one of its turns into a start",
    ),
    "export": ("gridarena.models.export:export", "write a policy as ONNX"),
    "dashboard": ("gridarena.training.runs.dashboard:dashboard", "create a W&B workspace for the metrics of training"),
    "solve": ("gridarena.evaluation.solve:solve_command", "exact risks and returns in a game with an exact model"),
}
_PATHS = ("run_dir", "out", "init_from", "mirror", "policy", "file")
_LISTS_OF_PATHS = ("players", "replay.files", "cluster.code")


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
    import hydra
    import yaml
    from hydra.errors import CompactHydraException
    from omegaconf import DictConfig, OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    def task(config: DictConfig) -> None:
        try:
            given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except OmegaConfBaseException as error:
            _fail(f"{error.full_key}: {str(error).splitlines()[0]}")
        with heavy_imports():
            function = pkgutil.resolve_name(COMMANDS[command][0])
        try:
            function(given)
        except gridarena.InputError as error:
            _fail(str(error))
        except OSError as error:
            if error.filename is None:
                raise
            _fail(f"{error.filename}: {error.strerror}", status=1)

    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    sys.argv[1:] = allow_any_key(arguments)
    sys.path.append(str(Path.cwd()))  # so that a `_target_` can name the user's own modules
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then leaves errors to us, and prints no traceback for a bad file
    try:
        hydra.main(str(CONFIGS), command, version_base="1.3")(task)()
    except (CompactHydraException, yaml.YAMLError) as error:
        _fail(str(error), status=1)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def allow_any_key(arguments: Sequence[str]) -> list[str]:
    """Let Hydra set keys that no YAML file lists, and keep paths as they were typed.

    The typed schemas then judge every key. Unlike Hydra, they know the options of a user's game, and can say
    which keys are allowed.
    """
    groups = {folder.name for folder in CONFIGS.iterdir() if folder.is_dir()}

    def rewritten(argument: str) -> str:
        key, equals, value = argument.partition("=")
        if not equals or not re.fullmatch(r"[\w.]+", key) or key in groups or key.startswith("hydra."):
            return argument
        is_path = key in _PATHS or "/" in value or not value.isascii()
        if is_path and value != "null" and not re.search(r"^[\[{]|['\"$,]|\\$", value):
            value = f"'{value}'"  # Hydra would read 1.10 as a number, and refuse brackets and accents
        elif key in _LISTS_OF_PATHS and re.fullmatch(r"\[[^'\"$\[\]]+\]", value):
            value = "[" + ",".join(f"'{name.strip()}'" for name in value[1:-1].split(",")) + "]"
        return f"++{key}={value}"

    return [rewritten(argument) for argument in arguments]


def _format_warning(message: Any, category: type[Warning], *place: Any, usual: Any = warnings.formatwarning) -> str:
    return f"warning: {message}\n" if issubclass(category, InputWarning) else str(usual(message, category, *place))


def _fail(message: str, status: int = 2) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
