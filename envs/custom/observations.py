"""An observation space, as the planes and features that a network is given."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.envs.custom.entities import Entities, is_sequence
from gridarena.envs.custom.maker import Layout
from gridarena.envs.custom.nesting import entries, every_space, inner_spaces, leaves
from gridarena.envs.custom.parts import Part, has_fixed_size
from gridarena.envs.game import Game
from gridarena.errors import InputError

MASK = "action_mask"


class Reader:
    """The largest image becomes the planes, and all else features. Where there is no image, all is in flat planes.

    With `room` for entities, any sets of those are the planes instead.

    The layout `whole` looks for no image inside another space, and knows nothing of a `game` inside the env.
    """

    def __init__(self, space: Any, layout: Layout, game: Game[Any, Any] | None, room: int = 0) -> None:
        self._game = game if layout != "whole" else None
        self.dtype, self.high, self.categories = "float32", 1.0, 0
        parts = [Part(path, leaf) for path, leaf in leaves(space) if path != (MASK,)]
        if layout == "whole" and isinstance(space, spaces.Dict) and MASK in space.spaces:
            parts.sort(key=lambda part: part.path[0])
        self.entities = Entities.among(parts, room) if room and not game else None
        parts = [part for part in parts if not (self.entities and part.path in self.entities.paths)]
        self.left_out = [part for part in parts if not has_fixed_size(part.space)]
        if not ((parts := [part for part in parts if has_fixed_size(part.space)]) or self.entities):
            raise InputError(f"its observations, {space}, have no fixed size")
        self._containers = [
            (Part(path, each), {*inner, MASK})
            for path, each in every_space(space)
            if (inner := inner_spaces(each)) is not None
        ]
        is_alone = len(parts) == 1 and parts[0].path in ((), ("observation",))
        images = [part for part in parts if _is_image(part.space, is_alone) and (is_alone or layout != "whole")]
        largest = max(images, key=lambda part: math.prod(part.space.shape), default=None)
        self._image = None if self.entities else largest
        self._view = self._game.view if self._game and space == self._game.view.space() else None
        self._others = [] if self._view else [part for part in parts if part is not self._image]
        ends = np.cumsum([0, *(spaces.flatdim(part.space) for part in self._others)]).tolist()
        self._places = list(map(slice, ends, ends[1:]))
        self._scales = [1 / _brightest(part.space) if part in images else 1.0 for part in self._others]
        self.shape: tuple[int, ...] = (ends[-1],)
        self._own_features, self._axes = 0, (2, 0, 1)
        if self._view:
            inputs, self._image = self._view.inputs, None
            self.shape, self.dtype = inputs.shape, inputs.dtype
            self.high, self.categories = inputs.high, inputs.categories
        elif self._image:
            self._describe_image(self._image.space, layout)
            self._own_features = ends[-1]
        elif self.entities:
            self.shape, self._own_features = self.entities.shape, ends[-1]
        self._has_planes = bool(self._image or self.entities)
        self.features = self._own_features + (self._game.inputs.features if self._game else 0)
        self.can_miss = bool(self.left_out or self._containers)
        """Whether anything can be `unread`."""
        is_a_row = isinstance(space, spaces.Box) and len(space.shape) == 1 and not self._game
        self._row_shape = space.shape if is_a_row else None

    def _describe_image(self, space: spaces.Box, layout: Layout) -> None:
        if len(space.shape) == 3 and (layout == "channels_first" or self._is_a_board(space.shape)):
            self._axes = (0, 1, 2)
        self._given_shape = (*space.shape, 1)[:3]
        self.shape = tuple(self._given_shape[axis] for axis in self._axes)
        self.dtype = "uint8" if space.dtype == np.uint8 else "float32"
        if layout != "whole" or space.dtype == np.uint8:
            self.high = _brightest(space)

    @property
    def shape_to_lay_out(self) -> tuple[int, ...] | None:
        """Of its image as the env gives it, if that could have its channels first or last."""
        shape = self._image.space.shape if self._image else ()
        return shape if len(shape) == 3 and not self._is_a_board(shape) else None

    def _is_a_board(self, shape: tuple[int, ...]) -> bool:
        return self._game is not None and shape[1:] == self._game.inputs.shape[1:]

    def unread(self, observation: Any) -> dict[str, Any]:
        """By name, the parts that no network is given: those with no fixed size, and those that the space lacks."""
        found = {part.name: part.take(observation) for part in self.left_out}
        for container, keys in self._containers:
            given = entries(container.take(observation))
            for key in given.keys() - keys:
                found[Part((*container.path, key), None).name] = given[key]
        return found

    def write(self, observation: Any, info: Mapping[str, Any], planes: Array, features: Array) -> None:
        """Into flat rows. That of the features may be longer than it needs."""
        if type(observation) is np.ndarray and observation.shape == self._row_shape and observation.dtype.kind == "f":
            planes[...] = observation  # the commonest case, with no search for its parts
            return
        rest = features if self._has_planes else planes
        for part, place, scale in zip(self._others, self._places, self._scales, strict=True):
            rest[place] = part.flat(observation) if scale == 1 else part.flat(observation) * scale
        if self._view:
            planes[:] = self._view.to_planes(observation).reshape(-1)
        elif self._image:
            image = self._image.array(self._image.take(observation))
            if self.dtype == "uint8" and image.dtype != np.uint8 and not np.array_equal(image, image.astype(np.uint8)):
                raise InputError(
                    f"{self._image.name} holds {image.dtype} from {image.min():g} to {image.max():g}, "
                    f"but its space, {self._image.space}, has only whole numbers from 0 to 255"
                )
            planes.reshape(self.shape)[:] = image.reshape(self._given_shape).transpose(self._axes)
        elif self.entities:
            self.entities.write(observation, planes.reshape(self.shape))
        if self.features > self._own_features:
            if np.shape(info.get("features", ())) != (count := self.features - self._own_features,):
                raise InputError(f"info['features'] should hold the game's {count} features; a wrapper has lost them")
            features[self._own_features : self.features] = info["features"]

    def write_batch(self, observations: Any, which: Array, planes: Array, features: Array) -> bool:
        """`write` for these games of a vector env at once. Returns False if they have to be written one by one."""
        if self.entities or self._game or self.unread(observations):
            return False
        rest = features if self._has_planes else planes
        for part, place, scale in zip(self._others, self._places, self._scales, strict=True):
            if (rows := part.flat_batch(observations, len(which))) is None:
                return False
            np.copyto(rest[:, place], rows if scale == 1 else rows * scale, "unsafe", which[:, None])
        if self._image:
            rows = self._image.flat_batch(observations, len(which))
            if rows is None or (self.dtype == "uint8" and rows.dtype != np.uint8):
                return False
            images = rows.reshape(-1, *self._given_shape).transpose(0, *(1 + axis for axis in self._axes))
            planes[which, : rows.shape[1]] = images[which].reshape(-1, rows.shape[1])
        return True

    def bounds(self) -> Iterator["Bounds"]:
        """Of the parts that are not checked as they are written."""
        if self._image and not (self.dtype == "uint8" and self.high == 255):
            ends = (self._image.space.low, self._image.space.high)
            low, high = (end.reshape(self._given_shape).transpose(self._axes).ravel() for end in ends)
            yield Bounds(self._image.name, self._image.space, False, slice(len(low)), low, high)
        for part, place, scale in zip(self._others, self._places, self._scales, strict=True):
            if isinstance(part.space, spaces.Box | spaces.MultiBinary):
                low, high = (np.ravel(getattr(part.space, *end)) * scale for end in (("low", 0), ("high", 1)))
                yield Bounds(part.name, part.space, self._has_planes, place, low, high)

    def describe(self) -> str:
        said = []
        if self._view:
            said.append(f"the game's own planes, {self.shape}")
        elif self._image:
            channels, height, width = self.shape
            layout = f"{channels} {'channels' if channels > 1 else 'channel'} {'last' if self._axes[0] else 'first'}"
            scale = f", divided by {self.high:g}" if self.high != 1 else ""
            said.append(f"{self._image.name} as an image of {height}x{width} with {layout}{scale}")
        elif self.entities:
            said += self.entities.describe()
        if self._others:
            what = "the rest" if self._has_planes else "the observation"
            count = self._places[-1].stop
            said.append(f"{what} as {count} {'values' if count > 1 else 'value'}")
        if self.features > self._own_features:
            said.append(f"the game's {self.features - self._own_features} features")
        said += [f"leaves out {part.name}" for part in self.left_out]
        return ", and ".join(said)


class Bounds(NamedTuple):
    name: str
    space: Any
    is_in_features: bool
    place: slice
    low: Array
    high: Array


def needs_entities(space: Any) -> bool:
    """Whether it has a `Sequence`, and no image that would have the planes."""
    inner = [each for _, each in leaves(space)]
    return any(map(is_sequence, inner)) and not any(_is_image(each, is_alone=False) for each in inner)


def _is_image(space: Any, is_alone: bool) -> bool:
    """Beside other parts, a matrix of floats is more likely to be a table."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) == 3 or (len(space.shape) == 2 and (is_alone or space.dtype == np.uint8))


def _brightest(space: spaces.Box) -> float:
    high = float(space.high.max())
    return max(high, 1.0) if space.dtype == np.uint8 or high == 255 else 1.0
