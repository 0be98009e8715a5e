"""Charts and heat maps as data. The terminal, figure files and JSON all show the same ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rltui.arrays import Floats
from rltui.views.scale import Range
from rltui.views.state_map import StateMap


@dataclass(frozen=True)
class Series:
    """One line. NaN leaves a gap."""

    label: str
    x: Floats
    y: Floats
    margin: Floats | None = None  # The half-width of the 95% interval.
    reference: bool = False  # An exact answer, drawn as a thin dashed line.
    diverged: int = 0  # Runs that are left out.
    colour: str | int | None = None  # In a terminal: a role, or a place among the usual colours.
    smoothed: "Series | None" = None  # A long mean curve as the terminal draws it, with its own margins.

    @property
    def legend(self) -> str:
        return f"{self.label} ({self.diverged:,} diverged)" if self.diverged else self.label


@dataclass(frozen=True)
class Chart:
    """Lines on one pair of axes. Later ones lie on top."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""
    series: tuple[Series, ...] = ()
    x_log: bool = False
    y_log: bool = False
    x_range: Range | None = None
    y_range: Range | None = None
    from_zero: bool = False  # The y axis includes 0.
    early_outliers: bool = False  # The first points may lie far from the rest, and then run off the chart.
    level: tuple[float, str] | None = None  # A horizontal line, with its label.
    events: tuple[float, ...] = ()  # Places along x that get a vertical line.
    percent: bool = False
    points: bool = False  # Each point is marked.
    joined: bool = True
    ticks: tuple[tuple[float, str], ...] = ()  # The places along x that have names.
    y_ticks: tuple[tuple[float, str], ...] = ()
    star: tuple[float, float] | None = None  # The point that is shown to be the best.
    legend: str | None = ""  # Its heading; None for no legend.
    smooth: int = 0  # How many points a figure averages. It is 0 unless the lines are curves over time.

    @property
    def note(self) -> str:
        shaded = any(one.margin is not None and np.isfinite(one.margin).any() for one in self.series)
        return "Means over runs; shading is their 95% confidence interval." if shaded else ""


@dataclass(frozen=True)
class HeatMap:
    """A number for each pair of values of two settings, or of two parts of the state."""

    title: str
    x_label: str
    y_label: str
    x: Floats
    y: Floats
    cells: Floats  # A row for each of `y`. NaN where there is no state.
    meaning: str
    downward: bool = False  # The first row is at the top.
    extent: Range | None = None  # The ends of its colour scale.
    colours: str = "viridis"  # One of matplotlib's colour maps.
    names: tuple[str, ...] = ()  # What the numbers 0, 1 and so on stand for, if they are not amounts.
    grid: StateMap | None = None  # To draw with its walls and arrows.
    x_names: tuple[str, ...] = ()  # In place of the numbers along the axes.
    y_names: tuple[str, ...] = ()
    texts: NDArray[np.str_] | None = None  # What is written in each cell.
    note: str = ""
    paths: tuple[Series, ...] = ()
    agent: tuple[int, int] | None = None  # The row and column of its cell.

    @property
    def series(self) -> tuple[Series, ...]:
        """Its rows, and then its paths."""
        rows = zip(self.y.tolist(), self.cells, strict=True)
        return (*(Series(f"{self.y_label} {y:g}", self.x, row) for y, row in rows), *self.paths)


def axis_ticks(chart: Chart, most: int = 12) -> tuple[tuple[float, str], ...]:
    """Named places for the x axis: on a logarithmic sweep, the values tried. None if any ticks will do."""
    if chart.ticks or not (chart.points and chart.x_log and chart.series):
        return chart.ticks
    places = np.unique(np.concatenate([one.x for one in chart.series])).tolist()
    return tuple((place, _fraction(place)) for place in places) if len(places) <= most else ()


def _fraction(number: float) -> str:
    """1/64 reads better than 0.015625."""
    return f"1/{1 / number:.0f}" if 0 < number < 1 and np.log2(number) % 1 == 0 else f"{number:g}"
