"""An action space, as what a network chooses and as what the env is given."""

import functools
import itertools
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.envs.custom.nesting import Path, assembled, entries, inner_spaces, leaves, subscripts
from gridarena.errors import InputError

MOST_WHOLE_NUMBERS = 1024  # in the range of one entry of a `Box` of integers


class _Part:
    """A space with no others inside it. Its entries are all choices, or all real numbers."""

    def __init__(self, path: Path, space: Any) -> None:
        self.path, self.space = path, space
        self.choices: tuple[int, ...] = ()
        self.ranges: tuple[tuple[float, float] | None, ...] = ()
        self.origin: Any = np.ravel(getattr(space, "start", 0))
        self._unit: Any = 1
        what = f"its actions{subscripts(path)} are {space}"
        if isinstance(space, spaces.Discrete):
            self.choices, self.origin = (int(space.n),), int(space.start)
        elif isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            self.choices = tuple(np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist())
        elif not isinstance(space, spaces.Box):
            raise InputError(
                f"{what}; allowed are Discrete, MultiDiscrete, MultiBinary, Box, and a Dict or a Tuple of those"
            )
        elif np.issubdtype(space.dtype, np.floating):
            # Some envs write the largest float for no bound.
            self.ranges = tuple((low, high) if high - low < 1e30 else None for low, high in _ends(space))
            low, high = np.array([each or (-1, 1) for each in self.ranges]).T
            self.origin, self._unit = (low + high) / 2, (high - low) / 2
        else:
            self.choices = tuple(high - low + 1 for low, high in _ends(space))
            self.origin = space.low.ravel().astype(np.int64)
            if max(self.choices) > MOST_WHOLE_NUMBERS:
                raise InputError(
                    f"{what}. Each whole number is a choice of its own, and an entry may have {MOST_WHOLE_NUMBERS:,}; "
                    "narrow its bounds, or make it a Box of floats and round them"
                )
        self.size = len(self.choices or self.ranges)

    def decode(self, numbers: list[float]) -> Any:
        if isinstance(self.space, spaces.Discrete):
            return self.origin + int(numbers[0])
        return self.decode_rows(np.array(numbers))

    def decode_rows(self, numbers: Array) -> Array:
        """Along their last axis."""
        space = self.space
        action: Array = (self.origin + self._unit * numbers).reshape((*numbers.shape[:-1], *space.shape))
        return (action.clip(space.low, space.high) if self.ranges else action).astype(space.dtype)

    def encode(self, action: Any) -> Array:
        values = np.asarray(action)
        cast = values.astype(self.space.dtype)
        if not (self.space.contains(cast) and (self.ranges or np.array_equal(cast, values))):
            raise ValueError
        return np.asarray((cast.ravel() - self.origin) / np.where(self._unit, self._unit, 1))


class Actions:
    """A move is a number for `Discrete`. Otherwise it is a row: all the choices in the order of the space, and then all
    the real numbers, for which -1 and 1 are the ends of their ranges.
    """

    def __init__(self, space: Any) -> None:
        self.space, self._parts = space, [_Part(*each) for each in leaves(space)]
        if not self._parts:
            raise InputError(f"its actions are {space}, which leaves nothing to choose")
        self._inner = {key: Actions(each) for key, each in (inner_spaces(space) or {}).items()}
        choices = tuple(count for part in self._parts for count in part.choices)
        self.choices = () if isinstance(space, spaces.Discrete) else choices
        self.ranges = tuple(each for part in self._parts for each in part.ranges)
        self.mask_size = sum(choices)
        self.count = self.mask_size + len(self.ranges)
        self.sections = list(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(choices)])))
        """Of a mask: those that each have to allow something."""
        self._places: dict[_Part, slice] = {}  # in a row, and in its order
        first = 0
        for part in sorted(self._parts, key=lambda part: bool(part.ranges)):
            self._places[part] = slice(first, first + part.size)
            first += part.size

    def decode(self, move: Any) -> Any:
        """The env's action."""
        if type(move) is int:
            return self._parts[0].origin + move
        return assembled(self.space, (part.decode(move[self._places[part]]) for part in self._parts))

    def decode_batch(self, moves: Array) -> Any:
        """A vector env's actions, from a move for each game."""
        rows = moves.reshape(len(moves), -1)
        return assembled(self.space, (part.decode_rows(rows[:, self._places[part]]) for part in self._parts))

    def encode(self, action: Any, who: str) -> Array:
        """The inverse, for a user's player, as a row."""
        try:
            row = [part.encode(functools.reduce(operator.getitem, part.path, action)) for part in self._places]
        except (TypeError, ValueError, LookupError):
            raise InputError(f"action for {who}: got {action!r}, but it should be in {self.space}") from None
        return np.concatenate(row)

    def flat_mask(self, mask: Any) -> Array:
        """Over the choices. It may be given so, or by part as an action is, with None for a part that has no mask."""
        flat: Array
        if mask is None:
            flat = np.ones(self.mask_size, np.bool_)
        elif not _is_by_part(mask):
            flat = np.asarray(mask).reshape(-1)
        elif not (self._inner or isinstance(mask, Mapping)):  # a mask for each entry
            flat = np.concatenate([np.ravel(each) for each in mask])
        elif unknown := entries(mask).keys() - self._inner.keys():
            raise InputError(f"the action mask has a part {unknown.pop()!r}, but {self.space} has none")
        else:
            flat = np.concatenate([each.flat_mask(entries(mask).get(key)) for key, each in self._inner.items()])
        if len(flat) != self.mask_size or flat.dtype.kind not in "biuf":
            allowed = f"needs {self.mask_size} entries, each 0 or 1" if self.mask_size else "takes none"
            raise InputError(f"the action mask is {flat.tolist()!s:.100}, but {self.space} {allowed}")
        return flat

    def flat_masks(self, masks: Any, which: Array) -> Array | None:
        """Of these games of a vector env. None unless it is one array, and in order: `flat_mask` then reads each."""
        masks = np.asarray(None if _is_by_part(masks) else masks)
        if masks.dtype.kind not in "biuf" or masks.shape != (len(which), self.mask_size):
            return None
        chosen: Array = masks[which]
        return chosen if np.array_equal(chosen, chosen.astype(np.bool_)) else None


def require_zeros_and_ones(mask: Array) -> None:
    if mask.dtype.kind != "b" and not {0, 1}.issuperset(values := mask.tolist()):
        value = next(each for each in values if each not in (0, 1))
        cure = "it is made to be added to logits, so give `mask == 0`" if value < -1 else "give one such as `mask > 0`"
        raise InputError(
            f"the action mask holds {value:g}, but it should hold 1 for an allowed action and 0 for any other; {cure}"
        )


def _ends(space: spaces.Box) -> list[tuple[Any, Any]]:
    return list(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))


def _is_by_part(mask: Any) -> bool:
    if isinstance(mask, np.ndarray):
        return False
    if isinstance(mask, tuple | list):
        return len(mask) > 0 and not np.isscalar(mask[0])
    return isinstance(mask, Mapping)
