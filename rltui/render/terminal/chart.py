"""Line charts in braille dots."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Bools, Floats
from rltui.formatting import joined, tick
from rltui.render.terminal.canvas import BRAILLE, Canvas, dot_bits
from rltui.render.terminal.lines import BARS, Line, Lines, fitted, flowed, merged, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.y_axis import AXIS_WIDTH, YAxis, axis_row, round_steps
from rltui.views.chart import Chart, Series, axis_ticks
from rltui.views.scale import Range, finite_range

_DIM = Style(dim=True)


def series_style(series: Series, position: int, palette: Palette) -> Style:
    """The colour of the line at this position in a chart."""
    colour = "dim" if series.reference else series.colour
    if isinstance(colour, str):
        return palette.styles[colour]
    return palette.colour(position if colour is None else colour)


def draw_chart(chart: Chart, width: int, height: int, palette: Palette, smooth: bool = False) -> Lines:
    """A chart with its axes. Nothing, if it has no numbers or no room.

    Noisy curves hide each other unless they are `smooth`.
    """
    columns = width - AXIS_WIDTH
    rows = height - 1
    drawn = [(at, one) for at, one in enumerate(chart.series) if np.isfinite(one.y).any()]
    if not drawn or columns < 4 or rows < 1:
        return []
    left, right = chart.x_range or (
        min(one.x.min() for _, one in drawn),
        max(one.x.max() for _, one in drawn),
    )
    left = max(left, 1) if chart.x_log else left
    spaced = np.geomspace if chart.x_log else np.linspace
    edges = spaced(left, right if right > left else left + 1, 2 * columns)
    curves = np.array([_resampled(one.x, one.y, edges) for _, one in drawn])
    if smooth:
        curves = np.array([_moving_mean(curve, columns // 12) for curve in curves])
    area = _PlotArea(edges, YAxis.around(*_extent(chart, curves), rows))

    styles = [series_style(series, position, palette) for position, series in drawn]
    for event in chart.events:
        area.vertical_line(event, palette.styles["warning"])
    if chart.level:
        area.horizontal_line(chart.level[0], palette.styles["dim"])
    for (_, series), style in zip(drawn, styles, strict=True):
        area.band(series, style + _DIM)
    # A line in grey is a background to the others, and they may cover it.
    greys = np.array([style in (palette.styles["dim"], palette.styles["faint"]) for style in styles])
    for layer in (greys, ~greys):
        area.curves(curves[layer], list(compress(styles, layer)))
    if not palette.coloured and len(drawn) > 1:
        area.label_curves(curves, [series.label for _, series in drawn])
    if chart.level:
        area.label_line(*chart.level, palette.styles["dim"])

    label = f"{chart.x_label}, log" if chart.x_log else chart.x_label
    return [*area.lines(palette), [Segment(_x_axis(left, right, label, columns), palette.styles["dim"])]]


class _PlotArea:
    """The inside of a chart. `edges` are the x of each column of dots."""

    def __init__(self, edges: Floats, axis: YAxis) -> None:
        self._edges = edges
        self._axis = axis
        self._columns = len(edges) // 2
        self._canvas = Canvas(self._columns, axis.rows)
        self._dot_rows = np.arange(4 * axis.rows)[:, None]

    def vertical_line(self, x: float, style: Style) -> None:
        column = min(int(np.searchsorted(self._edges, x)) // 2, self._columns - 1)
        self._canvas.glyphs[:, column] = "┊"
        self._canvas.styles[:, column] = style

    def horizontal_line(self, value: float, style: Style) -> None:
        self._canvas.write(self._axis.row(value), 0, "┄" * self._columns, style)

    def label_line(self, value: float, label: str, style: Style) -> None:
        """On the first stretch of a horizontal line that no curve has covered, or else at its start."""
        row = self._axis.row(value)
        text = f"{label} {tick(value)}"
        free = "".join(self._canvas.glyphs[row : row + 1].ravel()).find("┄" * len(text))
        self._canvas.write(row, max(free, 0), text, style)

    def band(self, series: Series, style: Style) -> None:
        """Its two edges as dotted lines, if it has a margin."""
        if series.margin is not None:
            for edge in (series.y - series.margin, series.y + series.margin):
                dots = self._dot_rows == self._axis.dot_rows(_resampled(series.x, edge, self._edges))
                dots[:, 1::2] = False
                self._canvas.write_dots(0, 0, dots, style)

    def curves(self, curves: Floats, styles: list[Style]) -> None:
        """A character has one colour, so curves that share characters take turns, two columns each."""
        if not len(curves):
            return
        bits = np.array([dot_bits(self._dots(curve)) for curve in curves])
        sharing = np.cumsum(bits > 0, axis=0)
        turn = np.arange(self._columns) // 2 % np.maximum(sharing[-1], 1)
        owner = (sharing > turn).argmax(axis=0)
        used = sharing[-1] > 0
        is_one_colour = len(set(styles)) == 1
        shown = np.bitwise_or.reduce(bits) if is_one_colour else np.take_along_axis(bits, owner[None], 0)[0]
        glyphs = BRAILLE + shown[used]
        self._canvas.glyphs[used] = glyphs.astype(np.uint32).view("U1")
        self._canvas.styles[used] = np.array(styles, object)[owner[used]]
        for curve, style in zip(curves, styles, strict=True):
            self._mark_overflow(curve, style)

    def _dots(self, values: Floats) -> Bools:
        here = self._axis.dot_rows(values)
        before = np.append(here[0], here[:-1])
        dots = (self._dot_rows >= np.fmin(here, before + 1)) & (self._dot_rows <= np.fmax(here, before - 1))
        return np.asarray(dots & ~np.isnan(here))

    def _mark_overflow(self, values: Floats, style: Style) -> None:
        """An arrowhead where a curve is first off the chart."""
        here = self._axis.dot_rows(values)
        rows = self._axis.rows
        for is_off, row, sign in ((here < 0, 0, "▴"), (here >= 4 * rows, rows - 1, "▾")):
            if is_off.any():
                self._canvas.write(row, int(is_off.argmax()) // 2, sign, style)

    def label_curves(self, curves: Floats, labels: list[str]) -> None:
        """Where there is no colour, each name is written on its curve, at a place of its own along x."""
        named = [(curve, label) for curve, label in zip(curves, labels, strict=True) if label]
        for position, (curve, label) in enumerate(named):
            room = 3 * self._columns // (4 * len(named))
            column = self._columns // 8 + position * room
            if np.isfinite(value := curve[2 * column]):
                self._canvas.write(self._axis.row(value), column, fitted(label, room - 1).rstrip(), None)

    def lines(self, palette: Palette) -> Lines:
        """With the y axis."""
        labels = self._axis.labels()
        return [
            [Segment(axis_row(labels.get(row)), palette.styles["dim"]), *line]
            for row, line in enumerate(self._canvas.lines())
        ]


def _x_axis(left: float, right: float, label: str, columns: int) -> str:
    first = tick(left)
    last = tick(right)
    between = columns - len(first) - len(last)
    middle = (label if len(label) + 2 <= between else "").center(between)
    return " " * AXIS_WIDTH + first + middle + last


def sparkline(values: Floats, palette: Palette) -> Line:
    """A bar for each value's size, coloured by its sign."""
    sizes = np.abs(values)
    bars = (sizes / (sizes.max(initial=0) or 1) * (len(BARS) - 1)).round().astype(int)
    styles = (palette.styles["bad" if value < 0 else "accent"] for value in values.tolist())
    return merged(zip((BARS[bar] for bar in bars.tolist()), styles, strict=True))


def _resampled(x: ArrayLike, y: ArrayLike, edges: Floats) -> Floats:
    """The mean in each column of dots, joined by straight lines; NaN beyond the data."""
    places = np.asarray(x, float)
    values = np.asarray(y, float)
    finite = np.isfinite(values)
    if not finite.any():
        return np.full(len(edges), np.nan)
    columns = np.interp(places[finite], edges, np.arange(len(edges))).round().astype(int)
    counts = np.bincount(columns)
    filled = np.flatnonzero(counts)
    means = np.bincount(columns, values[finite])[filled] / counts[filled]
    return np.interp(np.arange(len(edges)), filled, means, np.nan, np.nan)


def _moving_mean(curve: Floats, reach: int) -> Floats:
    """Over `reach` points to each side. Near the start, where a curve changes fastest, it is over fewer."""
    known = np.flatnonzero(np.isfinite(curve))
    sums = np.append(0, np.cumsum(curve[known]))
    places = np.arange(len(known))
    reaches = np.minimum(reach, places // 3)
    starts = places - reaches
    ends = np.minimum(places + reaches + 1, len(known))
    means = curve.copy()
    means[known] = (sums[ends] - sums[starts]) / (ends - starts)
    return means


def lowest_shown(low: float, usual: float, high: float) -> float:
    """A few very bad early episodes would flatten the rest, so they are left to run off the bottom."""
    return high - 2 * (high - usual) if high > usual and high - low > 4 * (high - usual) else low


def _extent(chart: Chart, curves: Floats) -> Range:
    """The range of y to show."""
    if chart.y_range:
        return chart.y_range
    included = [chart.level[0]] if chart.level else []
    if chart.from_zero:
        included.append(0.0)
    values = np.sort(curves[np.isfinite(curves)])
    low = min([values[0], *included])
    high = max([values[-1], *included])
    low = min([lowest_shown(low, values[len(values) // 12], high), *included])
    if not chart.early_outliers:
        return low, high
    early = curves.shape[1] // (4 if chart.x_log else 8)
    bottom, top = finite_range(np.append(curves[:, early:], included))
    span = top - bottom
    if 0 < 3 * span < high - low:
        return max(low, bottom - span), min(high, top + span)
    return low, high


def draw_labelled_chart(chart: Chart, width: int, height: int, palette: Palette) -> Lines:
    """`draw_chart`, with ticks along x and a legend below. Nothing, if it has no numbers yet."""
    styles = [series_style(one, position, palette) for position, one in enumerate(chart.series)]
    legend = _legend(chart, styles, width, palette)[: max(height // 4, 1)]
    unit = 100 if chart.percent else 1
    series = []
    for position, one in enumerate(chart.series):
        x = _scaled(one.x, chart.x_log)
        y = _scaled(one.y, chart.y_log) * unit
        if (known := np.isfinite(x) & np.isfinite(y)).any():
            series.append(replace(one, x=x[known], y=y[known], margin=None, colour=position))
    if not series:
        return []
    x_range = min(one.x.min() for one in series), max(one.x.max() for one in series)
    y_range = None
    if chart.y_range:
        low, high = finite_range(np.concatenate([one.y for one in series]))
        top = float(_scaled(np.array(chart.y_range[1]), chart.y_log)) * unit
        y_range = min(low, top), min(high, top)
    linear = Chart(series=tuple(series), x_range=x_range, y_range=y_range)
    lines = draw_chart(linear, width, height - len(legend), palette)
    axis = [Segment(_ticked_axis(chart, *x_range, width), palette.styles["dim"])]
    return [*lines[:-1], axis, *legend] if lines else []


def y_title(chart: Chart) -> str:
    return joined(chart.y_label, "%" if chart.percent else "", "log₁₀" if chart.y_log else "")


def _scaled(numbers: Floats, log: bool) -> Floats:
    with np.errstate(all="ignore"):
        return np.log10(numbers) if log else numbers


def _ticked_axis(chart: Chart, left: float, right: float, width: int) -> str:
    step = next(round_steps((right - left or 1) / 6))
    step = np.ceil(step) if chart.x_log and right - left >= 1 else step
    places = np.arange(np.ceil(left / step), right / step + 1e-9) * step
    places = 10**places if chart.x_log else places
    ticks = axis_ticks(chart) or [(place, tick(place)) for place in places.tolist()]
    axis = " " * (AXIS_WIDTH - 2)
    for place, name in ticks:
        share = (float(_scaled(np.array(place), chart.x_log)) - left) / (right - left or 1)
        column = min(AXIS_WIDTH + round(share * (width - AXIS_WIDTH - 1)) - len(name) // 2, width - len(name))
        if column > len(axis):
            axis = axis.ljust(column) + printable(name)
    return axis


def _legend(chart: Chart, styles: list[Style], width: int, palette: Palette) -> Lines:
    room = width - AXIS_WIDTH
    entries = [Segment(printable(f"across: {chart.x_label}"), palette.styles["dim"])]
    for one, style in zip(chart.series if chart.legend is not None else (), styles, strict=False):
        entries.append(Segment(fitted(f"━ {one.legend}", room).rstrip(), style))
    lines = flowed(([entry] for entry in entries), room + 1)
    return [[Segment(" " * (AXIS_WIDTH - 1)), *line] for line in lines]
