"""The y axis of a plot: the range that it spans, and round numbers along it."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from rltui.arrays import Floats
from rltui.formatting import NEGLIGIBLE, tick
from rltui.render.terminal.lines import fitted

AXIS_WIDTH = 6  # With its labels.
_MIN_TALL_ROWS = 7  # A shorter axis names only its ends.


def round_steps(least: float) -> Iterator[float]:
    """1, 2 and 5 times the powers of ten, from the first that is at least `least`."""
    for power in count(math.floor(math.log10(least))):
        yield from (step for digit in (1, 2, 5) if (step := digit * 10.0**power) >= least * (1 - 1e-9))


class YAxis(NamedTuple):
    low: float  # The value of the lowest dot.
    high: float
    rows: int
    ticks: list[float]

    @staticmethod
    def around(low: float, high: float, rows: int) -> "YAxis":
        """An axis that holds this range."""
        low, high = np.clip([low, high], -1e300, 1e300).tolist()
        if high - low <= max(1e-12 * abs(high), NEGLIGIBLE):
            margin = max(1, abs(low) / 10)
            low, high = (0.0, margin) if abs(low) <= NEGLIGIBLE else (low - margin, high + margin)
        if rows >= _MIN_TALL_ROWS:
            return _evenly_ticked(low, high, rows)
        step = next(round_steps((high - low) / 12))
        # What lies a hair beyond a round number is drawn on the same dot.
        bottom = math.floor(low / step + 0.01) * step
        top = math.ceil(high / step - 0.01) * step
        return YAxis(bottom, top, rows, [bottom, top])

    def dot_rows(self, values: Floats) -> Floats:
        """Counted from the top. What is off the axis stays off it: along the edge it would look level."""
        shares = (self.high - values) / (self.high - self.low)
        return np.clip(np.round(shares * (4 * self.rows - 1)), -1, 4 * self.rows)

    def row(self, value: float) -> int:
        return int(self.dot_rows(np.array(value))) // 4

    def labels(self) -> dict[int, str]:
        """Those of the rows that have one."""
        return {self.row(value): _label(value) for value in self.ticks}


def _evenly_ticked(low: float, high: float, rows: int) -> YAxis:
    """The narrowest axis on which round numbers are a whole number of rows apart."""
    axes = []
    for spacing in range(2, max(rows // 3, 5) + 1):
        for step in round_steps((high - low) / rows * spacing):
            unit = step / spacing  # The height of a row. Its own value is that of its third dot.
            first = math.floor(low / unit + 0.25)
            top = (first + rows - 0.5) * unit
            if top >= high:
                ticks = [row // spacing * step for row in range(first, first + rows) if row % spacing == 0]
                axes.append(YAxis((first - 0.25) * unit, top, rows, ticks))
                break
    return min((axis for axis in axes if len(axis.ticks) > 1), key=lambda axis: axis.high - axis.low)


def _label(value: float) -> str:
    text = f"{value + 0.0:g}"
    return text if len(text) < AXIS_WIDTH and "e" not in text else tick(value)


def axis_row(label: str | None) -> str:
    """One row of a y axis."""
    return ("│" if label is None else f"{fitted(label, AXIS_WIDTH - 1).rstrip()}┤").rjust(AXIS_WIDTH)
