"""From a command line as people type it to overrides that Hydra reads as they were meant."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from gridarena.errors import InputError

TEXT_KEYS = (
    *("run_dir", "out", "init_from", "mirror", "policy", "player", "file", "name", "host", "replay.from"),
    *("wandb.name", "wandb.group", "wandb.project", "wandb.entity", "cluster.address", "llm.url"),
    *("looks.color", "looks.author", "algo.teacher"),
)
_LISTS_OF_TEXT = (
    *("files", "runs", "against", "names", "metrics", "players"),
    *("opponents.players", "opponents.teammates", "evaluation.opponents", "replay.files", "cluster.code"),
)
_FLAGS_WITH_VALUES = r"-(c[dnp]?|[ip]|-config-\w+|-cfg|-info|-package|-experimental-rerun)"
_ASSIGNMENT = re.compile(r"(\+{0,2})([\w./@]+)=(.*)", re.DOTALL)


def rejoined(arguments: Sequence[str]) -> list[str]:
    """The shell splits `size=[9, 9]` at the space."""
    whole: list[str] = []
    for argument in arguments:
        last = whole[-1] if whole else ""
        is_open = re.match(r"[^=]+=[\[{]", last) and sum(map(last.count, "[{")) > sum(map(last.count, "]}"))
        if is_open and not _ASSIGNMENT.fullmatch(argument):
            whole[-1] += f" {argument}"
        else:
            whole.append(argument)
    return whole


def for_hydra(arguments: Sequence[str], groups: Collection[str]) -> list[str]:
    """Text stays as it was typed, and keys that no YAML file lists can be set.

    The typed schemas then judge every key. Unlike Hydra, they know the options of a user's game, and can say
    which keys are allowed.
    """
    is_multirun = not {"-m", "--multirun", "hydra.mode=MULTIRUN"}.isdisjoint(arguments)
    overrides, options = [], []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-") or re.fullmatch(_FLAGS_WITH_VALUES, before):
            options.append(argument)
        elif argument.startswith(("~", "hydra.")):
            overrides.append(argument)
        elif not (found := _ASSIGNMENT.fullmatch(argument)):
            raise InputError(f"{argument!r} should have the form key=value, with no spaces around the =")
        elif found[2] in groups and found[3].lower() == "null":
            overrides.append(f"~{found[2]}")  # Hydra takes null for a group only in a file
        else:
            prefix, key, value = found.groups()
            is_choice = key in groups or not {"/", "@"}.isdisjoint(key)
            prefix = prefix or ("" if is_choice else "++")
            overrides.append(f"{prefix}{key}={_value(key, value, is_choice, is_multirun)}")
    return [*overrides, *options]  # Hydra takes no option between two overrides


def _value(key: str, typed: str, is_choice: bool, is_multirun: bool) -> str:
    read = _read(typed)
    if key in TEXT_KEYS or (key in _LISTS_OF_TEXT and not typed.startswith("[") and "," not in typed):
        if is_multirun and read and read.is_sweep_override() and typed.endswith(")"):  # as range(3)
            return typed
        return ",".join(map(_as_text, _items(typed))) if is_multirun else _as_text(typed)
    if key in _LISTS_OF_TEXT and re.fullmatch(r"\[[^\[\]]+\]", typed):
        return f"[{','.join(_quoted_unless_text(item.strip()) for item in _items(typed[1:-1]))}]"
    is_several = read.is_sweep_override() if read else key in _LISTS_OF_TEXT and not typed.startswith("[")
    if is_several and not is_multirun:
        as_list = "" if is_choice else f"For a list, type {key}=[{typed}]. "
        raise InputError(f"{key}: got several values. {as_list}For a run with each, add -m")
    if read:
        return typed
    if typed.startswith(("[", "{")):
        raise InputError(
            f"{key}: cannot read {typed}. A list is [a,b] and a section '{{a:1,b:2}}', with quotes around any odd text"
        )
    return ",".join(map(_quoted_unless_text, _items(typed))) if is_multirun else _quoted(typed)


def _items(text: str) -> list[str]:
    """Between the commas that are neither quoted nor escaped."""
    return re.findall(r"""\s*(?:'[^']*'|"[^"]*")\s*(?=,|$)|(?:\$\{[^}]*\}|\\.|[^,])+""", text)


def _as_text(typed: str) -> str:
    return typed if typed.lower() == "null" else _quoted_unless_text(typed)


def _quoted_unless_text(typed: str) -> str:
    """Hydra would read 1.10 as a number, and refuse brackets and accents."""
    read = _read(typed)
    value: Any = read and not read.is_sweep_override() and read.value()
    return typed if isinstance(value, str) else _quoted(typed)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _read(value: str) -> Override | None:
    try:
        return OverridesParser.create().parse_overrides([f"key={value}"])[0]
    except HydraException:
        return None
