"""The parts of a space that is nested in `Dict`s and `Tuple`s."""

from collections.abc import Iterator, Mapping
from typing import Any

from gymnasium import spaces

MAPPINGS = dict, Mapping  # the first is far quicker to test for
Path = tuple[Any, ...]
"""The keys and indices that lead to a part."""


def inner_spaces(space: Any) -> dict[Any, Any] | None:
    """By key or by index. None for a space with no others inside it."""
    if isinstance(space, spaces.Dict):
        return dict(space.items())
    return dict(enumerate(space)) if isinstance(space, spaces.Tuple) else None


def every_space(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """It and all that are inside it, in its own order."""
    yield path, space
    for key, each in (inner_spaces(space) or {}).items():
        yield from every_space(each, (*path, key))


def leaves(space: Any) -> list[tuple[Path, Any]]:
    """The spaces with no others inside them."""
    return [(path, each) for path, each in every_space(space) if inner_spaces(each) is None]


def assembled(space: Any, values: Iterator[Any]) -> Any:
    """A member of the space, from a value for each of its `leaves`."""
    if isinstance(space, spaces.Dict):
        return {key: assembled(each, values) for key, each in space.items()}
    return tuple(assembled(each, values) for each in space) if isinstance(space, spaces.Tuple) else next(values)


def entries(value: Any) -> Mapping[Any, Any]:
    """Of what stands for a `Dict` or a `Tuple`."""
    return value if isinstance(value, MAPPINGS) else dict(enumerate(value))


def subscripts(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)
