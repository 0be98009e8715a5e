"""Drawing one chart of a figure, and a run's learning curves."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.arrays import Floats
from rltui.formatting import tick
from rltui.render.figures.smoothing import smoothed, usual_smoothing
from rltui.render.terminal.chart import lowest_shown
from rltui.render.terminal.lines import printable
from rltui.run.curves import Curve
from rltui.views.chart import Chart, Series, axis_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000", "#56b4e9")
MARK_COLOUR = "#ff2d2d"
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
MARKERS = "os^DvP<X>hp"
MAX_LINES_A_COLUMN = 15
MAX_POINTS = 2000
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0, "fontsize": 9}


def draw_run(figure: "Figure", curve: Curve, smooth: int | None = None) -> None:
    figure.set_size_inches(7, 6)
    curves = {"Return": curve.returns, "Steps": curve.lengths, "Mean |TD error|": curve.td_errors}
    for axes, (label, values) in zip(figure.subplots(3, sharex=True), curves.items(), strict=True):
        line = Series("", curve.episodes.astype(float), values)
        chart = smoothed(Chart("", "Episode", label, (line,), smooth=smooth or usual_smoothing(len(values))))
        (line,) = chart.series
        axes.plot(line.x, line.y, color=COLOURS[0], lw=1.4, marker="." if len(line.x) < 30 else "")
        axes.set_ylabel(label)
        axes.grid(alpha=0.25)
        axes.margins(x=0)
        _leave_out_the_worst(axes, [line.y])
    axes.set_xlabel(chart.x_label)
    figure.align_ylabels()


def draw_chart(axes: "Axes", chart: Chart) -> None:
    """The legend lies outside the axes."""
    chart = smoothed(chart)
    handles, labels = _draw_lines(axes, chart)
    for x in chart.events:
        axes.axvline(x, color=MARK_COLOUR, lw=1.5)
    axes.set(title=printable(chart.title), xlabel=printable(chart.x_label), ylabel=printable(chart.y_label))
    axes.grid(alpha=0.25)
    axes.margins(x=0.03 if chart.points else 0)
    _set_ranges(axes, chart)
    _set_ticks(axes, chart)
    if chart.legend is not None and handles:
        columns = math.ceil(len(handles) / MAX_LINES_A_COLUMN)
        legend = axes.legend(handles, labels, title=printable(chart.legend), ncols=columns, **BESIDE)
        for line in legend.get_lines():
            line.set_linewidth(max(line.get_linewidth(), 1.4))


def _draw_lines(axes: "Axes", chart: Chart) -> tuple[list[Any], list[str]]:
    """Returns the lines and their labels. Colour, dashes and markers together keep them apart."""
    handles: list[Any] = []
    count = 0
    labels = [printable(series.legend) for series in chart.series]
    for index, series in enumerate(chart.series):
        x, y, margin = _thinned(series)
        if series.reference:
            handles += axes.plot(x, y, color="#555555", lw=1, ls=(0, (4, 2)), zorder=3)
            continue
        colour = COLOURS[count % len(COLOURS)]
        dashes = DASHES[count // len(COLOURS) % len(DASHES)]
        marker = MARKERS[count % len(MARKERS)] if chart.points else ""
        if margin is not None and _would_flood(chart, margin):
            labels[index] += f"\n(±{tick(float(np.nanmedian(margin)))}: too wide to shade)"
        elif margin is not None:
            axes.fill_between(x, y - margin, y + margin, color=colour, alpha=0.18, lw=0)
        width = 1.4 if len(x) <= 500 else 0.9
        handles += axes.plot(
            x, y, color=colour, ls=dashes if chart.joined else "", marker=marker, ms=3.5, lw=width
        )
        count += 1
    if chart.star:
        handles += axes.plot(*chart.star, "*", color="gold", ms=14, mec="black", mew=0.6, zorder=4)
        labels.append("the best")
    return handles, labels


def _set_ranges(axes: "Axes", chart: Chart) -> None:
    if chart.x_log:
        axes.set_xscale("log", nonpositive="mask")
    elif all((series.x % 1 == 0).all() for series in chart.series):
        axes.locator_params("x", integer=True)
    if chart.y_log:
        axes.set_yscale("log")  # A band that reaches below 0 runs off the bottom.
    if chart.x_range:
        axes.set_xlim(max(chart.x_range[0], 1) if chart.x_log else chart.x_range[0], chart.x_range[1])
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    elif not (chart.y_log or chart.points or chart.percent):
        _leave_out_the_worst(axes, [series.y for series in chart.series])


def _set_ticks(axes: "Axes", chart: Chart) -> None:
    from matplotlib.ticker import PercentFormatter

    for axis in (axes.xaxis, axes.yaxis):
        _label_plainly(axis)
    if chart.percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if ticks := axis_ticks(chart):
        axes.set_xticks([place for place, _ in ticks], [printable(name) for _, name in ticks])
        axes.set_xticks([], minor=True)
    if chart.y_ticks:
        places, names = zip(*chart.y_ticks, strict=True)
        axes.set_yticks(places, [printable(f"{name:.20}") for name in names])


def _would_flood(chart: Chart, margin: Floats) -> bool:
    """Whether a band would cover most of a chart whose range is fixed, and so hide the other lines."""
    if chart.y_range is None or chart.legend is None or np.isnan(margin).all():
        return False
    low, high = chart.y_range
    return bool(2 * np.nanmedian(margin) > (high - low) / 2)


def _thinned(series: Series) -> tuple[Floats, Floats, Floats | None]:
    every = slice(None, None, len(series.x) // MAX_POINTS + 1)
    return series.x[every], series.y[every], None if series.margin is None else series.margin[every]


def _label_plainly(axis: "Axis") -> None:
    """1,000 and 0.01, without powers of ten. A short logarithmic axis names 2 and 5 as well."""

    def plain(number: float, _: object = None) -> str:
        return f"{number:,.10g}".replace("-", "−")

    axis.set_major_formatter(plain)
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(lambda x, _: plain(x) if high < 300 * low and f"{x:e}"[0] in "25" else "")


def _leave_out_the_worst(axes: "Axes", curves: list[Floats]) -> None:
    curves = [curve[np.isfinite(curve)] for curve in curves if np.isfinite(curve).any()]
    if curves:
        low = min(curve.min() for curve in curves)
        high = max(curve.max() for curve in curves)
        usual = min(np.quantile(curve, 0.08) for curve in curves)
        if (bottom := lowest_shown(low, usual, high)) > low:
            axes.set_ylim(bottom, high + 0.1 * (high - usual))
