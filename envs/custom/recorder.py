"""An env's own observations and masks, checked against its spaces, as the arrays that networks take."""

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.actions import require_zeros_and_ones
from gridarena.envs.custom.nesting import MAPPINGS
from gridarena.envs.custom.observations import MASK, Bounds
from gridarena.envs.sim.frames import push_frames
from gridarena.envs.sim.simulator import Observation, Observer
from gridarena.envs.view import Frame
from gridarena.errors import InputError

if TYPE_CHECKING:
    from gridarena.envs.custom.source import CustomSource, Kind

_ROUNDING = 1e-5  # an env that computes in float64 can end just outside bounds in float32


class Recorder:
    """`write` each seat that has something new, and then `finish` them all at once."""

    def __init__(self, source: "CustomSource", size: int, frames: int) -> None:
        self.source, inputs, shape = source, source.inputs, (size, len(source.agents))
        self._frame, features, actions = Frame.blank(inputs, *shape)
        planes = np.zeros((*shape, *inputs.stacked(frames).shape), inputs.dtype) if frames > 1 else self._frame
        self.observer = Observer(Observation(planes, features, np.ones(actions.shape, np.bool_)), actions)
        self.arrays = self.observer.observation._asdict()
        """What a snapshot needs."""
        if frames > 1 and source.is_turn_based:
            self.arrays["own_turns"] = np.zeros_like(planes)
        self._rows, self._is_new = self._frame.reshape(*shape, -1), np.zeros(shape, np.bool_)
        for seat, kind in enumerate(source.kind_of if source.identity else ()):
            features[:, seat, kind.reader.features + seat % source.identity] = 1
        self._kinds = [
            (kind, np.isin(range(shape[1]), kind.seats), list(kind.reader.bounds())) for kind in source.kinds
        ]

    @functools.cached_property
    def _own_rows(self) -> list[list[tuple[Array, ...]]]:
        """By game and seat: views of its planes, features and mask, which take as long to make as to fill."""
        sizes = [math.prod(kind.reader.shape) for kind in self.source.kind_of]
        return [
            [(planes[:size], *rest) for size, planes, *rest in zip(sizes, *game, strict=True)]
            for game in zip(self._rows, *self.observer.observation[1:], strict=True)
        ]

    def clear(self, which: Array | slice) -> None:
        for name in self.arrays.keys() & {"planes", "own_turns"}:
            self.arrays[name][which] = 0

    def write(self, game: int, seat: int, observation: Any, info: Mapping[str, Any], has_move: bool) -> None:
        kind, (planes, features, masks) = self.source.kind_of[seat], self._own_rows[game][seat]
        kind.reader.write(observation, info, planes, features)
        if has_move and (mask := _mask_in(observation, info)) is not None:
            flat = kind.actions.flat_mask(mask)
            if not self.source.is_of_format_2:
                require_zeros_and_ones(flat)
            masks[: len(flat)] = flat
            self.source.has_masks = True
        else:
            masks.fill(True)
        self._is_new[game, seat] = True

    def write_batch(self, which: Array, seat: int, observations: Any, infos: Mapping[str, Any], moving: Array) -> bool:
        """`write` for these games of a vector env at once. Returns False if they have to be written one by one."""
        kind, (_, features, masks) = self.source.kind_of[seat], self.observer.observation
        if not kind.reader.write_batch(observations, which, self._rows[:, seat], features[:, seat]):
            return False
        masks[which, seat] = True
        if (given := _mask_in(observations, infos)) is not None:
            moving = moving & which & infos.get(f"_{MASK}", True)
            if (flat := kind.actions.flat_masks(given, moving)) is None:
                return False
            masks[moving, seat, : flat.shape[1]] = flat
            self.source.has_masks = True
        self._is_new[:, seat] |= which
        return True

    def copy(self, seats: Array, table: Observation, rows: Array) -> None:
        """In the place of `write`, for what another recorder has finished: these `rows`, in the order of the seats."""
        _, features, masks = self.observer.observation
        self._frame[seats], features[seats], masks[seats] = (part[rows] for part in table)
        self._is_new |= seats

    def finish(self, acting: Array, turns: Array) -> None:
        seen, is_new = self.observer.observation, self._is_new
        for kind, seats, bounds in self._kinds:
            if kind.inputs.waits:
                seen.features[..., kind.inputs.features - 1][is_new & seats] = ~acting[is_new & seats]
            seen.mask[:, seats, kind.inputs.actions :] = False
            self._check(kind, bounds, np.argwhere(is_new & seats), turns)
        self.stack(acting)

    def stack(self, acting: Array) -> None:
        seen, is_new = self.observer.observation, self._is_new
        if (own_turns := self.arrays.get("own_turns")) is not None:  # what it sees as it waits is not kept
            seen.planes[is_new] = own_turns[is_new]
            push_frames(is_new & acting, self._frame, own_turns)
        if seen.planes is not self._frame:
            push_frames(is_new, self._frame, seen.planes)
        is_new[:] = False

    def _check(self, kind: "Kind", bounds: list[Bounds], places: Array, turns: Array) -> None:
        source, (games, seats), (_, features, masks) = self.source, places.T, self.observer.observation

        def where(row: int) -> str:
            return source.where(turns[games[row]], seats[row])

        for name, space, is_in_features, place, low, high in bounds:
            values = (features if is_in_features else self._rows)[games, seats, place]
            if not (is_fine := np.isfinite(values)).all():
                row = np.argwhere(~is_fine)[0, 0]
                raise InputError(
                    f"{where(row)}: {name} holds {values[~is_fine][0]}, but a network needs finite numbers"
                )
            if (is_outside := (values < low - _ROUNDING) | (values > high + _ROUNDING)).any():
                problem = f"{name} holds {values[is_outside][0]:g}, outside its space, {space}. It is used as it is"
                source.warnings.setdefault(f"outside {name}", f"{where(np.argwhere(is_outside)[0, 0])}: {problem}")
        for section in kind.actions.sections if source.has_masks else ():
            if len(rows := np.flatnonzero(~masks[games, seats, section].any(axis=1))):
                masks[games[rows], seats[rows], section] = True
                problem = "the action mask allows nothing, but it should allow at least one action. All are allowed"
                source.warnings.setdefault("empty mask", f"{where(rows[0])}: {problem}")


def _mask_in(observation: Any, info: Mapping[str, Any]) -> Any:
    mask = observation.get(MASK) if type(observation) is not np.ndarray and isinstance(observation, MAPPINGS) else None
    return info.get(MASK) if mask is None else mask
