"""Drawing in units of board cells, smoothly and with no display."""

import functools
import itertools
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
Point = tuple[float, float]

BACKGROUND: Color = (17, 21, 31)
TILES: tuple[Color, Color] = ((30, 36, 51), (35, 42, 59))
INK: Color = (226, 232, 240)
DIM: Color = (110, 120, 140)
WHITE: Color = (255, 255, 255)

_OVERSAMPLE = 2  # drawn this much larger, then shrunk, to smooth the edges
_MARGIN, _PANEL, _LINE = 12, 190, 24  # pixels


def blend(first: Color, second: Color, share: float) -> Color:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def ansi(text: str, color: Color, background: Color | None = None) -> str:
    """Text in the nearest of the 256 colours that every terminal has."""
    codes = f"38;5;{_palette_index(color)}"
    if background is not None:
        codes += f";48;5;{_palette_index(background)}"
    return f"\x1b[{codes}m{text}\x1b[0m"


def beside(board: Sequence[str], width: int, panel: Sequence[str]) -> str:
    """The lines of a board, `width` characters wide, with a panel at their right."""
    pairs = itertools.zip_longest(board, panel, fillvalue="")
    return "\n".join(f"{line or ' ' * width}  {note}".rstrip() for line, note in pairs)


def _palette_index(color: Color) -> int:
    red, green, blue = (0 if level < 48 else max(1, (level - 35) // 40) for level in color)
    return 16 + 36 * red + 6 * green + blue


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13 * _OVERSAMPLE)


class Canvas:
    """A board, with a panel of `lines` lines of text at its right. (0, 0) is the first cell's middle."""

    def __init__(self, width: int, height: int, lines: int) -> None:
        cell = max(5, min(40, 560 // max(width, height)))
        size = (width * cell + 2 * _MARGIN + _PANEL, max(height * cell, lines * _LINE) + 2 * _MARGIN)
        self._cell = cell * _OVERSAMPLE
        self._panel_left = (width * cell + 2 * _MARGIN + 4) * _OVERSAMPLE
        self._image = Image.new("RGB", (size[0] * _OVERSAMPLE, size[1] * _OVERSAMPLE), BACKGROUND)
        self._draw = ImageDraw.Draw(self._image)

    def _at(self, x: float, y: float) -> Point:
        return _MARGIN * _OVERSAMPLE + (x + 0.5) * self._cell, _MARGIN * _OVERSAMPLE + (y + 0.5) * self._cell

    def _box(self, first: Point, second: Point, radius: float) -> list[Point]:
        (left, right), (top, bottom) = (sorted(pair) for pair in zip(first, second, strict=True))
        return [self._at(left - radius, top - radius), self._at(right + radius, bottom + radius)]

    def block(self, first: Point, second: Point, radius: float, color: Color, rounding: float = 0) -> None:
        """A rectangle that reaches `radius` beyond two points."""
        self._draw.rounded_rectangle(self._box(first, second, radius), int(rounding * self._cell), color)

    def disc(self, middle: Point, radius: float, color: Color) -> None:
        self._draw.ellipse(self._box(middle, middle, radius), color)

    def wedge(self, middle: Point, radius: float, start: float, end: float, color: Color) -> None:
        """A sector of a disc, in degrees clockwise from the right."""
        self._draw.pieslice(self._box(middle, middle, radius), start, end, color)

    def polygon(self, corners: Sequence[Point], color: Color) -> None:
        self._draw.polygon([self._at(*corner) for corner in corners], color)

    def line(self, index: int, label: str, value: str, color: Color = INK, bar: float | None = None) -> None:
        """A line of the panel, with a bar filled to `bar`, from 0 to 1, under it."""
        left, top = self._panel_left, (_MARGIN + index * _LINE) * _OVERSAMPLE
        span = (_PANEL - _MARGIN - 6) * _OVERSAMPLE
        self._draw.text((left, top), label, color, _font())
        self._draw.text((left + span, top), value, color, _font(), anchor="ra")
        if bar is not None:
            upper, lower = top + 17 * _OVERSAMPLE, top + 19 * _OVERSAMPLE
            self._draw.rectangle([left, upper, left + span, lower], TILES[1])
            if bar > 0:
                self._draw.rectangle([left, upper, left + span * bar, lower], color)

    def finish(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLE)
