"""The sets of entities in an observation, as the rows of one table."""

import re
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import iterate

from gridarena.arrays import Array
from gridarena.envs.custom.parts import Part, has_fixed_size
from gridarena.errors import InputError

ENTITIES, USUAL_ROOM = "_entities_", 64
# At the start of a word, since `invalid` means the opposite.
_MASK_NAME = re.compile(r"(?i:mask)|((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:present|valid|alive|active|visible)")


class _Set(NamedTuple):
    """A `Sequence`, or the rows of a `Box`: those that its mask marks, or with no mask those that are not all 0."""

    part: Part
    mask: Part | None
    room: int
    width: int

    def rows(self, observation: Any) -> Array:
        space, value = self.part.space, self.part.take(observation)
        if isinstance(space, spaces.Box):
            table = self.part.array(value).reshape(space.shape)
            rows: Array = table[self.mask.flat(observation) != 0 if self.mask else table.any(axis=1)]
            return rows
        entities = iterate(space.stacked_feature_space, value) if space.stack else value
        try:
            flat = [Part((), space.feature_space).flat(entity) for entity in entities]
        except (InputError, TypeError):
            raise InputError(f"{self.part.name} is {reprlib.repr(value)}, but its space is {space}") from None
        return np.array(flat).reshape(-1, self.width)


class Entities:
    """A row begins with 1. Then each set has columns of its own, the first of which tells its members, if there are
    several sets.
    """

    def __init__(self, sets: Sequence[_Set]) -> None:
        self._sets, self._has_kinds = sets, len(sets) > 1
        self.paths = {part.path for each in sets for part in (each.part, each.mask) if part}
        self.shape = sum(each.room for each in sets), 1 + sum(self._has_kinds + each.width for each in sets)

    @classmethod
    def among(cls, parts: Sequence[Part], room: int) -> "Entities | None":
        """`room` is for each `Sequence`."""
        sets = []
        for part in parts:
            if is_sequence(part.space):
                sets.append(_Set(part, None, room, spaces.flatdim(part.space.feature_space)))
            elif _is_a_table(part):
                sets.append(_Set(part, _mask_of(part, parts), *part.space.shape))
        return cls(sets) if sets else None

    def write(self, observation: Any, table: Array) -> None:
        table[:], row, column = 0, 0, 1
        for each in self._sets:
            if (count := len(rows := each.rows(observation))) > each.room:
                raise InputError(
                    f"{each.part.name} has {count} entities, and there is room for {each.room}; raise env.{ENTITIES}"
                )
            if not np.isfinite(rows).all():
                raise InputError(
                    f"{each.part.name} holds {rows[~np.isfinite(rows)][0]}, but a network needs finite numbers"
                )
            own, first = table[row : row + count], column + self._has_kinds
            own[:, 0], own[:, column:first], own[:, first : first + each.width] = 1, 1, rows
            row, column = row + count, first + each.width

    def describe(self) -> list[str]:
        return [
            f"{each.part.name} as up to {each.room} entities of {each.width} values"
            + (f", where {each.mask.name} is 1" if each.mask else "")
            for each in self._sets
        ]


def is_sequence(space: Any) -> bool:
    return isinstance(space, spaces.Sequence) and has_fixed_size(space.feature_space)


def _is_a_table(part: Part) -> bool:
    return isinstance(part.space, spaces.Box) and len(part.space.shape) == 2 and not _is_a_mask(part)


def _is_a_mask(part: Part) -> bool:
    """By its name, or in a `Tuple` by its space."""
    key = part.path[-1] if part.path else ""
    if not part.space.shape or part.space.shape[1:] not in ((), (1,)):
        return False
    return isinstance(part.space, spaces.MultiBinary) if isinstance(key, int) else bool(_MASK_NAME.search(str(key)))


def _mask_of(table: Part, parts: Sequence[Part]) -> Part | None:
    """It stands beside the table, and has an entry for each row. One that bears a set's name is that set's alone."""
    beside = [part for part in parts if part.path[:-1] == table.path[:-1]]
    masks = [part for part in beside if _is_a_mask(part) and part.space.shape[0] == table.space.shape[0]]
    others = [part for part in beside if _is_a_table(part) and part is not table]
    fitting = [mask for mask in masks if _is_named_in(table, mask)]
    fitting = fitting or [mask for mask in masks if not any(_is_named_in(other, mask) for other in others)]
    if len(fitting) > 1:
        raise InputError(f"several masks fit {table.name}; name its own '{table.path[-1]}_mask'")
    return fitting[0] if fitting else None


def _is_named_in(table: Part, mask: Part) -> bool:
    """enemy_mask is that of enemies."""
    key = table.path[-1]
    return isinstance(key, str) and key.removesuffix("s").removesuffix("ie") in str(mask.path[-1])
