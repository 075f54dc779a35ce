"""Typed, checked settings, with errors that name the key and what it allows."""

import difflib
import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from gridarena.errors import InputError

MAX_SIDE = 128


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Integer = Annotated[int, BeforeValidator(_no_truth_value)]
Real = Annotated[float, BeforeValidator(_no_truth_value)]
# Counts stay below 2**31, since compiled code keeps them in 32 bits.
Count = Annotated[Integer, Field(ge=0, lt=2**31)]
Positive = Annotated[Integer, Field(ge=1, lt=2**31)]
Amount = Annotated[Real, Field(gt=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
Seed = Annotated[Integer, Field(ge=0)]
# A path or a label. On a command line, `run_dir=2` arrives as a number.
Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Names = Annotated[list[Name], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])]
"""One needs no brackets."""
Side = Annotated[Integer, Field(ge=3, le=MAX_SIDE)]
Radius = Annotated[Integer, Field(ge=1, le=MAX_SIDE - 1)]


class Options(BaseModel):
    """Base of every game's options and of every section of a config."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Any, path: str = "") -> Self:
        """Check `given`. `path` is where it stands in a larger config, for the messages."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problems = [_explain(cls, problem, path) for problem in error.errors()]
            raise InputError("\n".join(problems[:10])) from None

    def plain(self) -> dict[str, Any]:
        """The values as JSON types."""
        return self.model_dump(mode="json")


def _explain(root: type[BaseModel], problem: ErrorDetails, path: str) -> str:
    key = ".".join(str(part) for part in (path, *problem["loc"]) if part != "")
    if problem["type"] == "extra_forbidden":
        section, dot, rest = str(problem["loc"][-1]).partition(".")
        if dot:
            nested = f"{rest.replace('.', ': {')}: {problem['input']}{'}' * rest.count('.')}"
            return f"{key}: a file has no dotted keys; write '{section}: {{{nested}}}'"
        fields = _section_at(root, problem["loc"][:-1]).model_fields
        allowed = [field.alias or name for name, field in fields.items()]
        close = difflib.get_close_matches(str(problem["loc"][-1]), allowed, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        return f"{key}: unknown key.{hint} Allowed: {', '.join(allowed)}"
    if problem["type"] == "missing":
        return f"{key}: a value is required"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] == "value_error" and isinstance(problem["input"], Mapping):
        return f"{key}: {reason}" if key else reason  # a rule over several keys, which names them itself
    reason = _form(key, problem) or reason[0].lower() + reason[1:]
    return f"{key or 'input'}: got {reprlib.repr(problem['input'])}, but {reason}"


def _form(key: str, problem: ErrorDetails) -> str | None:
    """What to type, for a value of the wrong shape."""
    kind, given = problem["type"], problem["input"]
    if given == "None" or (given is False and kind == "string_type"):
        return f"no value is written {key}=null"
    if kind in ("list_type", "tuple_type") and isinstance(given, str | int | float) and len(str(given)) < 80:
        items = str(given).split("x") if re.fullmatch(r"\d+(x\d+)+", str(given)) else [str(given)]
        items *= 2 if kind == "tuple_type" and len(items) == 1 else 1
        return f"it should be a list, as in {key}=[{','.join(items)}]"
    if kind in ("dict_type", "model_type") and key:
        return f"it should be a section: type {key}.<key>=<value> for each key, or put quotes around {{...}}"
    return None


def _section_at(model: type[BaseModel], location: tuple[int | str, ...]) -> type[BaseModel]:
    for part in location:
        if part in model.model_fields:  # and not an index of a list, or a key of a dict
            annotation = model.model_fields[str(part)].annotation
            model = next(
                kind
                for kind in (annotation, *get_args(annotation))
                if isinstance(kind, type) and issubclass(kind, BaseModel)
            )
    return model
