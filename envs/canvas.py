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

    It collects the board's `shapes`, each a kind, a colour, a flat list of pixel coordinates, and what else the kind
    needs; and the panel's `lines`. `finish` paints them, and so does the report's viewer.
    """

    def __init__(self, width: int, height: int, lines: int) -> None:
        cell = max(5, min(40, 560 // max(width, height)))
        size = (width * cell + 2 * _MARGIN + _PANEL, max(height * cell, lines * _LINE) + 2 * _MARGIN)
        self.size = size[0] * _OVERSAMPLE, size[1] * _OVERSAMPLE
        self.board_size = tuple((cells * cell + 2 * _MARGIN) * _OVERSAMPLE for cells in (width, height))
        self.shapes: list[tuple[Any, ...]] = [("block", BACKGROUND, [0, 0, *self.size], 0)]
        self.lines: dict[int, tuple[str, str, Color, float | None]] = {}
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
        self.lines[index] = label, value, color, bar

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
        for index, line in self.lines.items():
            self._draw_line(draw, index, *line)
        return image.reduce(_OVERSAMPLE)

    def _draw_line(
        self, draw: ImageDraw.ImageDraw, index: int, label: str, value: str, color: Color, bar: float | None
    ) -> None:
        left, top = self._panel_left, (_MARGIN + index * _LINE) * _OVERSAMPLE
        span, font = (_PANEL - _MARGIN - 6) * _OVERSAMPLE, _font(_FONT_SIZE * _OVERSAMPLE)
        draw.text((left, top), label, color, font, anchor="la")
        draw.text((left + span, top), value, color, font, anchor="ra")
        upper, lower = top + 17 * _OVERSAMPLE, top + 19 * _OVERSAMPLE
        if bar is not None:
            draw.rectangle((left, upper, left + span, lower), TILES[1])
        if bar:
            draw.rectangle((left, upper, round(left + span * bar), lower), color)
