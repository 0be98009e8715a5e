"""Moving averages of a figure's curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rltui.arrays import Floats
from rltui.evaluation.measures import Measure
from rltui.experiments.aggregate import SMOOTHED_POINTS
from rltui.experiments.charts import curves_chart
from rltui.experiments.results import Comparison
from rltui.views.chart import Chart, HeatMap, Series


def usual_smoothing(points: int) -> int:
    """How many points to average in a curve of this length. The terminal averages as many."""
    return points // SMOOTHED_POINTS if points > 2 * SMOOTHED_POINTS else 1


def learning_curves(comparison: Comparison, measure: Measure, most: int) -> Chart:
    """`curves_chart`, with the usual smoothing."""
    chart = curves_chart(comparison, measure, most)
    measure = comparison.with_a_curve(measure)
    smooth = 1
    series = []
    for line, result in zip(chart.series, comparison.leaders(measure, most), strict=True):
        band = result.curves.get(measure.curve_name)
        short = None
        if band and band.smoothed:
            smooth = usual_smoothing(len(band.x))
            short = replace(
                line, x=band.smoothed.x.astype(float), y=band.smoothed.mean, margin=band.smoothed.margin
            )
        series.append(replace(line, smoothed=short))
    return replace(chart, series=tuple(series), smooth=smooth)


def with_smoothing(panels: Sequence[Chart | HeatMap], points: int | None) -> list[Chart | HeatMap]:
    """The panels, whose curves over time are to be averaged over `points`. None changes nothing."""
    return [
        replace(panel, smooth=points) if points and isinstance(panel, Chart) and panel.smooth else panel
        for panel in panels
    ]


def smoothed(chart: Chart) -> Chart:
    """The chart as a figure draws it. Each line keeps at least two points, and a reference keeps all."""
    lengths = [len(series.x) for series in chart.series if len(series.x) and not series.reference]
    window = min(chart.smooth, min(lengths, default=0) - 1)
    if window < 2:
        return chart
    series = tuple(
        one if one.reference or not len(one.x) else _smoothed_series(one, window) for one in chart.series
    )
    x_label = f"{chart.x_label} (mean of {window:,} points)"
    return replace(chart, series=series, x_label=x_label, smooth=1)


def _smoothed_series(series: Series, window: int) -> Series:
    """The line averaged over `window` points.

    Its true margins are known only for the usual window. Otherwise they are means, which are a little wide.
    """
    short = series.smoothed
    usual = usual_smoothing(len(series.x))
    if short and window == usual:
        return replace(short, label=series.label)
    margin = series.margin
    if short and short.margin is not None and window > usual:
        margin = np.interp(series.x, short.x, short.margin)
    if margin is not None:
        margin = _moving_average(margin, window)
    x = np.where(np.isfinite(series.y), series.x, np.nan)
    return replace(series, x=_moving_average(x, window), y=_moving_average(series.y, window), margin=margin)


def _moving_average(values: Floats, window: int) -> Floats:
    """Means of the finite values among `window` neighbours."""
    # A long curve gets about 50 means. More would only add ripples.
    stride = min(window, usual_smoothing(len(values)))
    last = len(values) - window
    starts = np.append(np.arange(0, last, stride), last)
    known = np.isfinite(values)
    sums = np.cumsum(np.append(0, np.where(known, values, 0)))
    counts = np.cumsum(np.append(0, known))
    with np.errstate(invalid="ignore"):
        return np.asarray((sums[starts + window] - sums[starts]) / (counts[starts + window] - counts[starts]))
