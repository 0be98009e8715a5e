"""Charts and maps as data. The terminal, figure files and JSON all show the same ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats
from rltui.experiments.measures import Measure
from rltui.experiments.results import MOST_DRAWN, Comparison, VariantResult
from rltui.settings.parse import KNOWN, spelled
from rltui.worlds.grid.world import GridWorld

Range = tuple[float, float]


@dataclass(frozen=True)
class Series:
    """One line. NaN leaves a gap."""

    label: str
    x: Floats
    y: Floats
    margin: Floats | None = None  # The half-width of the 95% interval.
    reference: bool = False  # An exact answer, drawn as a thin dashed line.
    diverged: int = 0  # Runs that are left out.

    @property
    def legend(self) -> str:
        return f"{self.label} ({self.diverged:,} diverged)" if self.diverged else self.label


@dataclass(frozen=True)
class Panel:
    """Lines on one pair of axes."""

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_log: bool = False
    y_log: bool = False
    x_range: Range | None = None
    y_range: Range | None = None
    percent: bool = False
    points: bool = False  # Each point is marked.
    joined: bool = True
    ticks: tuple[tuple[float, str], ...] = ()  # The places along x that have names.
    y_ticks: tuple[tuple[float, str], ...] = ()
    star: tuple[float, float] | None = None  # The point that is shown to be the best.
    legend: str | None = ""  # Its heading; None for no legend.

    @property
    def note(self) -> str:
        shaded = any(one.margin is not None and np.isfinite(one.margin).any() for one in self.series)
        return "Means over runs; shading is their 95% confidence interval." if shaded else ""


@dataclass(frozen=True)
class Map:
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
    grid: tuple[GridWorld, int, Estimate] | None = (
        None  # To draw with its walls and arrows, in that inventory.
    )
    x_names: tuple[str, ...] = ()  # In place of the numbers along the axes.
    y_names: tuple[str, ...] = ()
    texts: NDArray[np.str_] | None = None  # What is written in each cell.
    note: str = ""
    paths: tuple[Series, ...] = ()

    @property
    def series(self) -> tuple[Series, ...]:
        """Its rows, and then its paths."""
        rows = zip(self.y.tolist(), self.cells, strict=True)
        return (*(Series(f"{self.y_label} {y:g}", self.x, row) for y, row in rows), *self.paths)


def joined(*parts: str) -> str:
    """A title, from those of its parts that are not empty."""
    return ", ".join(filter(None, parts))


def curves_panel(comparison: Comparison, measure: Measure, most: int = MOST_DRAWN) -> Panel:
    """The mean curves of the variants, or of the best `most` of them."""
    measure = comparison.with_a_curve(measure)
    shown, series = comparison.leaders(measure, most), []
    for result in shown:
        band = result.curves.get(measure.curve_name)
        x, mean, margin = (band.x.astype(float), band.mean, band.margin) if band else np.zeros((3, 0))
        series.append(Series(result.variant.label, x, mean, margin, diverged=result.diverged))
    count = len(comparison.results)
    return Panel(
        "",
        comparison.plan.counting.capitalize(),
        measure.curve,
        tuple(series),
        x_range=(0, comparison.plan.length),
        percent=measure.percent,
        legend=f"The best {len(shown)} of {count}" if len(shown) < count else "",
    )


def sweep_panel(comparison: Comparison, measure: Measure) -> Panel:
    """Scores along the first swept setting, with a line for each algorithm and value of the second."""
    name, values = next(iter(comparison.plan.sweeps.items()), ("", ()))
    numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    places = {value: float(value if numeric else place) for place, value in enumerate(values)}
    alone = len({result.variant.title for result in comparison.results}) == 1
    lines: dict[str, dict[float, VariantResult]] = {}
    for result in comparison.results:
        variant = result.variant
        if variant.point:
            lines.setdefault(variant.point[0], {})[variant.point[1]] = result
            continue
        others = spelled({key: value for key, value in variant.swept.items() if key != name})
        line = lines.setdefault(others if alone and others else f"{variant.title} {others}".strip(), {})
        # An algorithm that does not use the setting has the same score all along it.
        for value in [variant.swept[name]] if name in variant.swept else values:
            line[places[value]] = result
    series, star, winner = [], None, comparison.winner(measure) if len(comparison.results) > 1 else None
    for label, line in filter(lambda item: item[1], lines.items()):
        x = sorted(line)
        y, margin = np.array([line[place].score(measure) for place in x]).T
        diverged = np.array([line[place].diverged for place in x])
        # A mean over the runs that were lucky enough not to diverge would flatter the setting.
        y = np.where(np.isfinite(y) & (diverged == 0), y, np.nan)
        series.append(Series(label, np.array(x), y, margin, diverged=int(diverged.sum())))
        star = next(((place, line[place].score(measure)[0]) for place in x if line[place] is winner), star)
    panel = Panel("", "", measure.score, tuple(series), percent=measure.percent, points=True, star=star)
    if name:
        ticks = tuple((place, KNOWN[name].show(value)) for value, place in places.items())
        panel = replace(
            panel, x_label=KNOWN[name].symbol or KNOWN[name].label, ticks=() if numeric else ticks
        )
    return replace(panel, x_log=numeric and bool(series) and all(_geometric(one.x) for one in series))


def sweep_maps(comparison: Comparison, measure: Measure, text: Callable[[VariantResult], str]) -> list[Map]:
    """Each algorithm's scores, along the first of two swept settings and down the second."""
    (first, columns), (second, rows) = comparison.plan.sweeps.items()
    groups: dict[tuple[str, str], dict[tuple[object, object], VariantResult]] = {}
    for result in comparison.results:
        variant = result.variant
        group = groups.setdefault((variant.algorithm.name, variant.title), {})
        # An algorithm that does not use a setting has the same score all along it.
        for row in [variant.swept[second]] if second in variant.swept else rows:
            for column in [variant.swept[first]] if first in variant.swept else columns:
                group[row, column] = result
    return [
        Map(
            title=title,
            x_label=KNOWN[first].label,
            y_label=KNOWN[second].label,
            x=np.arange(len(columns), dtype=float),
            y=np.arange(len(rows), dtype=float),
            cells=np.array([[group[row, column].score(measure)[0] for column in columns] for row in rows]),
            texts=np.array([[text(group[row, column]) for column in columns] for row in rows]),
            meaning=measure.score,
            downward=True,
            colours="viridis" if measure.higher_is_better else "viridis_r",
            x_names=tuple(map(KNOWN[first].show, columns)),
            y_names=tuple(map(KNOWN[second].show, rows)),
        )
        for (_, title), group in groups.items()
    ]


def _geometric(places: Floats) -> bool:
    """Whether numbers span a wide range, and lie more evenly on a logarithmic axis."""
    if len(places) < 3 or places[0] <= 0 or places[-1] < 8 * places[0]:
        return False
    plain, logarithmic = np.diff(places), np.diff(np.log(places))
    return bool(logarithmic.std() / logarithmic.mean() < plain.std() / plain.mean())


def axis_ticks(panel: Panel, most: int = 12) -> tuple[tuple[float, str], ...]:
    """Named places for the x axis: on a logarithmic sweep, the values tried. None if any ticks will do."""
    if panel.ticks or not (panel.points and panel.x_log and panel.series):
        return panel.ticks
    places = np.unique(np.concatenate([one.x for one in panel.series])).tolist()
    return tuple((place, _fraction(place)) for place in places) if len(places) <= most else ()


def _fraction(number: float) -> str:
    """1/64 reads better than 0.015625."""
    return f"1/{1 / number:.0f}" if 0 < number < 1 and np.log2(number) % 1 == 0 else f"{number:g}"
