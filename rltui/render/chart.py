"""Line charts in braille dots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats
from rltui.formatting import NEGLIGIBLE, range_ticks, tick
from rltui.render.canvas import Canvas
from rltui.render.lines import BARS, Line, Lines, fitted, merged
from rltui.render.palette import Palette

AXIS_WIDTH = 6  # The y axis and its labels.


@dataclass(frozen=True)
class Series:
    x: ArrayLike  # Increasing.
    y: ArrayLike
    style: Style
    band: tuple[ArrayLike, ArrayLike] | None = None


def chart(
    series: Sequence[Series],
    width: int,
    height: int,
    palette: Palette,
    *,
    x_label: str = "",
    x_range: tuple[float, float] | None = None,
    level: tuple[float, str] | None = None,
    marks: Sequence[float] = (),
    from_zero: bool = False,
    ceiling: float = np.inf,
    log_x: bool = False,
) -> Lines:
    """Later series lie on top. `level` is a labelled horizontal line, and `marks` are vertical ones."""
    columns, rows = width - AXIS_WIDTH, height - 1
    series = [one for one in series if np.isfinite(one.y).any()]
    if not series or columns < 4 or rows < 1:
        return []
    left, right = x_range or (min(np.min(one.x) for one in series), max(np.max(one.x) for one in series))
    left = max(left, 1) if log_x else left
    edges = (np.geomspace if log_x else np.linspace)(left, right if right > left else left + 1, 2 * columns)
    curves = [_resampled(one.x, one.y, edges) for one in series]
    also = [*([level[0]] if level else []), *([0.0] if from_zero else [])]
    low, high = _extent([curve.clip(max=ceiling) for curve in curves], also)

    def dot_rows(values: Floats) -> Floats:
        # What is off the chart stays off it: drawn along the edge, it would pass for a plateau.
        return np.clip(np.round((high - values) / (high - low) * (4 * rows - 1)), -1, 4 * rows)

    canvas = Canvas(columns, rows)
    glyphs, styles = canvas.glyphs, canvas.styles
    for mark in marks:
        column = min(int(np.searchsorted(edges, mark)) // 2, columns - 1)
        glyphs[:, column], styles[:, column] = "┊", palette.styles["warning"]
    if level:
        level_row = int(dot_rows(np.array(level[0]))) // 4
        glyphs[level_row], styles[level_row] = "┄", palette.styles["dim"]
    heights, banded = np.arange(4 * rows)[:, None], np.zeros((rows, columns), bool)
    for one in series:
        if one.band:
            bottom, top = (dot_rows(_resampled(one.x, side, edges)) for side in one.band)
            inside = ((heights >= top) & (heights <= bottom)).reshape(rows, 4, columns, 2)
            banded |= inside.sum((1, 3)) >= 4
    for one, curve in zip(series, curves, strict=True):
        here = dot_rows(curve)
        before = np.append(here[0], here[:-1])
        dots = (heights >= np.fmin(here, before + 1)) & (heights <= np.fmax(here, before - 1))
        canvas.write_dots(0, 0, dots & ~np.isnan(here), one.style)

    if level and (free := "".join(glyphs[level_row]).find("┄" * len(level[1]))) >= 0:
        glyphs[level_row, free : free + len(level[1])] = list(level[1])

    if palette.fine:
        shade = Style(bgcolor=palette.styles["band"].color)
        styles[banded] = [shade + style for style in styles[banded]]
    else:  # Shading, where the means have left room.
        banded &= glyphs == " "
        glyphs[banded], styles[banded] = "░", Style(dim=True)

    middle_value = high - (high - low) * (4 * (rows // 2) + 1.5) / (4 * rows - 1)
    labels = {rows // 2: tick(middle_value)} if rows > 6 else {}
    labels[rows - 1], labels[0] = range_ticks(low, high)
    lines = [
        [Segment(y_axis(labels.get(row)), palette.styles["dim"]), *line]
        for row, line in enumerate(canvas.lines())
    ]
    first, last = tick(left), tick(right)
    between = columns - len(first) - len(last)
    x_label += ", log" * log_x
    middle = (x_label if len(x_label) + 2 <= between else "").center(between)
    return [*lines, [Segment(" " * AXIS_WIDTH + first + middle + last, palette.styles["dim"])]]


def y_axis(label: str | None) -> str:
    """One row of it."""
    return (
        "│".rjust(AXIS_WIDTH)
        if label is None
        else f"{fitted(label, AXIS_WIDTH - 1).rstrip()}┤".rjust(AXIS_WIDTH)
    )


def sparkline(values: Floats, palette: Palette) -> Line:
    """A bar for each value's size, coloured by its sign."""
    sizes = np.abs(values)
    bars = (sizes / (sizes.max(initial=0) or 1) * (len(BARS) - 1)).round().astype(int)
    styles = (palette.styles["bad" if value < 0 else "accent"] for value in values.tolist())
    return merged(zip((BARS[bar] for bar in bars.tolist()), styles, strict=True))


def _resampled(x: ArrayLike, y: ArrayLike, edges: Floats) -> Floats:
    """The mean in each column of dots, joined by straight lines; NaN beyond the data."""
    places, values = np.asarray(x, float), np.asarray(y, float)
    finite = np.isfinite(values)
    if not finite.any():
        return np.full(len(edges), np.nan)
    columns = np.interp(places[finite], edges, np.arange(len(edges))).round().astype(int)
    counts = np.bincount(columns)
    filled = np.flatnonzero(counts)
    means = np.bincount(columns, values[finite])[filled] / counts[filled]
    return np.interp(np.arange(len(edges)), filled, means, np.nan, np.nan)


def lowest_shown(low: float, usual: float, high: float) -> float:
    """A few very bad early episodes would flatten the rest, so they are left to run off the bottom."""
    return high - 2 * (high - usual) if high > usual and high - low > 4 * (high - usual) else low


def _extent(curves: list[Floats], also: list[float]) -> tuple[float, float]:
    values = np.sort(np.concatenate(curves))
    values = values[np.isfinite(values)]
    low, usual, high = values[0], values[len(values) // 12], max([values[-1], *also])
    low = min([lowest_shown(low, usual, high), *also])
    if high - low > max(1e-12 * abs(high), NEGLIGIBLE):
        return low, high
    margin = max(1, abs(low) / 10)
    return low - margin * (0 not in also), high + margin
