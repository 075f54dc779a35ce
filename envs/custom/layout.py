"""Which axis of an image is its channels, as far as its shape tells."""

from collections.abc import Sequence

from gridarena.envs.custom.maker import Layout

MOST_CHANNELS = 4  # of a picture


def layout_of(shapes: Sequence[tuple[int, ...]]) -> Layout | None:
    """Of an env with images of these shapes. None if that is open."""
    is_first = any(_has_channels_first(*shape) for shape in shapes)
    is_last = any(_has_channels_first(*reversed(shape)) for shape in shapes)
    if is_first == is_last:
        return None
    return "channels_first" if is_first else "channels_last"


def _has_channels_first(first: int, middle: int, last: int) -> bool:
    """The other two axes are larger than a picture's channels; or they are a square, and not as few as channels."""
    is_a_picture = first <= MOST_CHANNELS < min(middle, last)
    is_a_square = middle == last != first
    return is_a_picture or (is_a_square and not last <= MOST_CHANNELS < first)
