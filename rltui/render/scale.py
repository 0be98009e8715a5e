"""A colour scale: which colour a number gets, and the legend that says so."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.segment import Segment

from rltui.arrays import Floats, Ints
from rltui.formatting import NEGLIGIBLE, range_ticks
from rltui.render.lines import Line, printable
from rltui.render.palette import Palette


def finite_range(values: Floats | Ints) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


class Scale(NamedTuple):
    low: float
    high: float
    signed: bool = False  # Zero is its middle.
    log: bool = False  # For counts, from 0.

    @staticmethod
    def of(values: Floats, signed: bool = False) -> "Scale":
        """The narrowest that holds the finite values."""
        low, high = finite_range(values)
        return Scale(-max(-low, high), max(-low, high), True) if signed else Scale(low, high)

    def levels(self, values: ArrayLike, count: int) -> Ints:
        """Where values lie among `count` equal steps."""
        numbers, span = np.asarray(values, float), self.high - self.low
        if span < NEGLIGIBLE:
            return np.full(numbers.shape, count // 2 if self.signed else count // 5)
        shares = np.log1p(numbers) / np.log1p(self.high) if self.log else (numbers - self.low) / span
        return np.asarray(
            (np.nan_to_num(np.clip(shares, 0, 1), nan=self.signed / 2) * (count - 1)).round(), int
        )

    def legend(self, label: str, palette: Palette, ends: tuple[str, str] | None = None) -> Line:
        """`ends` are names to show in place of the lowest and the highest number."""
        colours, title = palette.scale(self.signed), Segment(f"{label} ", palette.styles["dim"])
        low, high = map(printable, ends or range_ticks(self.low, self.high))
        if low == high:
            colour = colours[int(self.levels(self.low, len(colours)))]
            return [title, Segment("  " * palette.coloured, colour), Segment(f" {low}")]
        picks = np.linspace(0, len(colours) - 1, 5).round().astype(int)
        swatches = [Segment(" ", colours[pick]) for pick in picks] if palette.coloured else [Segment("to")]
        return [title, Segment(f"{low} "), *swatches, Segment(f" {high}")]
