"""Line drawings in braille dots, which are about as wide as they are tall."""

import numpy as np
from numpy.typing import ArrayLike
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Ints
from rltui.render.lines import Lines

_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
Box = tuple[float, float, float, float]  # Left, bottom, right, top.


class Canvas:
    """A character has one style, so it shows only the dots of the last style that was drawn in it."""

    def __init__(self, width: int, height: int, box: Box, stretch: bool = False) -> None:
        """`box` is centred at one scale for both axes, unless it may `stretch` to fill the room."""
        self.bits = np.zeros((height, width), np.uint32)
        self.styles = np.full((height, width), None)
        self._size = np.array([2 * width, 4 * height])
        scale = (self._size - 1e-6) / (box[2] - box[0], box[3] - box[1])
        self._scale = (scale if stretch else scale.min()) * np.array([1, -1])
        self._centre = np.array([box[0] + box[2], box[1] + box[3]]) / 2

    def dots_at(self, points: ArrayLike) -> Ints:
        """The column and row of each point's dot."""
        places = (np.asarray(points, float) - self._centre) * self._scale + self._size / 2
        dots: Ints = np.floor(places.clip(-1e3, 1e3)).astype(int)
        return dots

    def line(self, points: ArrayLike, style: Style | None) -> None:
        """Through each of the points in turn."""
        corners = self.dots_at(points)
        along = np.append(0, np.abs(np.diff(corners, axis=0)).max(1).cumsum())
        steps = np.arange(along[-1] + 1)
        self._set(
            np.column_stack([np.interp(steps, along, axis) for axis in corners.T]).round().astype(int), style
        )

    def points(self, points: ArrayLike, style: Style | None) -> None:
        self._set(self.dots_at(points), style)

    def block(self, centre: ArrayLike, half: tuple[float, float], style: Style, angle: float = 0.0) -> None:
        """A filled rectangle, turned anticlockwise by `angle`."""
        count = int(4 * max(half) * np.abs(self._scale).max()) + 2
        inside = np.stack(np.meshgrid(*np.linspace(np.negative(half), half, count).T), -1).reshape(-1, 2)
        cos, sin = np.cos(angle), np.sin(angle)
        self.points(inside @ ((cos, sin), (-sin, cos)) + centre, style)

    def lines(self) -> Lines:
        glyphs = np.where(self.bits, 0x2800 + self.bits, ord(" ")).astype(np.uint32).view("U1")
        return [
            list(Segment.simplify(map(Segment, row, styles)))
            for row, styles in zip(glyphs.tolist(), self.styles, strict=True)
        ]

    def _set(self, dots: Ints, style: Style | None) -> None:
        x, y = dots[((dots >= 0) & (dots < self._size)).all(1)].T
        cells = y // 4, x // 2
        self.bits[cells] *= np.array([drawn is style for drawn in self.styles[cells]], bool)
        np.bitwise_or.at(self.bits, cells, _DOT_BITS[y % 4, x % 2].astype(np.uint32))
        self.styles[cells] = style
