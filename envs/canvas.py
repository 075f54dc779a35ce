"""Drawing in units of board cells, smoothly and with no display."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
Point = tuple[float, float]

BACKGROUND: Color = (17, 21, 31)
TILES: tuple[Color, Color] = ((30, 36, 51), (35, 42, 59))
INK: Color = (226, 232, 240)
DIM: Color = (110, 120, 140)
WHITE: Color = (255, 255, 255)

_OVERSAMPLE = 2  # drawn this much larger, then shrunk, to smooth the edges
_MARGIN, _PANEL, _LINE, _FONT_SIZE = 12, 190, 24, 13  # pixels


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
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Canvas:
    """A board, with a panel of `lines` lines of text at its right. (0, 0) is the first cell's middle.

    It collects `shapes`, each a kind, a colour, a flat list of pixel coordinates, and what else the kind needs.
    `finish` paints them, and so does the report's viewer.
    """

    def __init__(self, width: int, height: int, lines: int) -> None:
        cell = max(5, min(40, 560 // max(width, height)))
        size = (width * cell + 2 * _MARGIN + _PANEL, max(height * cell, lines * _LINE) + 2 * _MARGIN)
        self.size = size[0] * _OVERSAMPLE, size[1] * _OVERSAMPLE
        self.shapes: list[tuple[Any, ...]] = [("block", BACKGROUND, [0, 0, *self.size], 0)]
        self._cell = cell * _OVERSAMPLE
        self._panel_left = (width * cell + 2 * _MARGIN + 4) * _OVERSAMPLE

    def _pixels(self, *coordinates: float) -> list[int]:
        return [round(_MARGIN * _OVERSAMPLE + (each + 0.5) * self._cell) for each in coordinates]

    def _box(self, first: Point, second: Point, radius: float) -> list[int]:
        (left, right), (top, bottom) = sorted((first[0], second[0])), sorted((first[1], second[1]))
        return self._pixels(left - radius, top - radius, right + radius, bottom + radius)

    def block(self, first: Point, second: Point, radius: float, color: Color, rounding: float = 0) -> None:
        """A rectangle that reaches `radius` beyond two points."""
        self.shapes.append(("block", color, self._box(first, second, radius), int(rounding * self._cell)))

    def disc(self, middle: Point, radius: float, color: Color) -> None:
        self.wedge(middle, radius, 0, 360, color)

    def wedge(self, middle: Point, radius: float, start: float, end: float, color: Color) -> None:
        """A sector of a disc, in degrees clockwise from the right."""
        self.shapes.append(("wedge", color, self._box(middle, middle, radius), start, end))

    def polygon(self, corners: Sequence[Point], color: Color) -> None:
        self.shapes.append(("polygon", color, self._pixels(*itertools.chain(*corners))))

    def line(self, index: int, label: str, value: str, color: Color = INK, bar: float | None = None) -> None:
        """A line of the panel, with a bar filled to `bar`, from 0 to 1, under it."""
        left, top = self._panel_left, (_MARGIN + index * _LINE) * _OVERSAMPLE
        span, size = (_PANEL - _MARGIN - 6) * _OVERSAMPLE, _FONT_SIZE * _OVERSAMPLE
        self.shapes.append(("text", color, [left, top], label, size, "left"))
        self.shapes.append(("text", color, [left + span, top], value, size, "right"))
        if bar is not None:
            upper, lower = top + 17 * _OVERSAMPLE, top + 19 * _OVERSAMPLE
            self.shapes.append(("block", TILES[1], [left, upper, left + span, lower], 0))
            if bar > 0:
                self.shapes.append(("block", color, [left, upper, round(left + span * bar), lower], 0))

    def finish(self) -> Image.Image:
        image = Image.new("RGB", self.size)
        draw = ImageDraw.Draw(image)
        for shape in self.shapes:
            match shape:
                case "block", color, box, rounding:
                    draw.rounded_rectangle(box, rounding, color)
                case "wedge", color, box, start, end:
                    draw.pieslice(box, start, end, color)
                case "polygon", color, corners:
                    draw.polygon(corners, color)
                case "text", color, corner, text, size, side:
                    draw.text(corner, text, color, _font(size), anchor=f"{side[0]}a")
        return image.reduce(_OVERSAMPLE)
