"""A panel of lines as text, with its legend below."""

import numpy as np
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats
from rltui.experiments.panels import Panel, axis_ticks, joined
from rltui.formatting import tick
from rltui.render.chart import AXIS_WIDTH, Series, chart
from rltui.render.lines import Lines, fitted, flowed, printable
from rltui.render.palette import Palette

_MORE_COLOURS = (37, 208, 135, 106, 205, 137, 67, 244)  # Of the 256; they show on dark and on light.


def panel_lines(panel: Panel, width: int, height: int, palette: Palette) -> Lines:
    """Nothing, if it has no numbers yet."""
    colours = [*palette.series, *(Style(color=f"color({n})") for n in _MORE_COLOURS if palette.coloured)]
    styles = [
        palette.styles["dim"] if one.reference else colours[index % len(colours)]
        for index, one in enumerate(panel.series)
    ]
    legend = _legend(panel, styles, width, palette)[: max(height // 4, 1)]
    series = []
    for one, style in zip(panel.series, styles, strict=True):
        x, y = _scaled(one.x, panel.x_log), _scaled(one.y, panel.y_log) * (100 if panel.percent else 1)
        if (known := np.isfinite(x) & np.isfinite(y)).any():
            series.append(Series(x[known], y[known], style))
    if not series:
        return []
    x_range = min(np.min(one.x) for one in series), max(np.max(one.x) for one in series)
    ceiling = np.inf
    if panel.y_range:
        ceiling = float(_scaled(np.array(panel.y_range[1]), panel.y_log)) * (100 if panel.percent else 1)
    lines = chart(series, width, height - len(legend), palette, x_range=x_range, ceiling=ceiling)
    axis = [Segment(_axis(panel, *x_range, width), palette.styles["dim"])]
    return [*lines[:-1], axis, *legend] if lines else []


def y_title(panel: Panel) -> str:
    return joined(panel.y_label, "%" if panel.percent else "", "log₁₀" if panel.y_log else "")


def _scaled(numbers: Floats, log: bool) -> Floats:
    with np.errstate(all="ignore"):
        return np.log10(numbers) if log else numbers


def _axis(panel: Panel, left: float, right: float, width: int) -> str:
    # Round numbers: 1, 2 or 5 times a power of ten apart.
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((right - left or 1) / 6))
    step = steps[steps >= (right - left) / 6][0]
    step = np.ceil(step) if panel.x_log and right - left >= 1 else step
    places = np.arange(np.ceil(left / step), right / step + 1e-9) * step
    places = 10**places if panel.x_log else places
    ticks = axis_ticks(panel) or [(place, tick(place)) for place in places.tolist()]
    axis = " " * (AXIS_WIDTH - 2)
    for place, name in ticks:
        share = (float(_scaled(np.array(place), panel.x_log)) - left) / (right - left or 1)
        column = min(AXIS_WIDTH + round(share * (width - AXIS_WIDTH - 1)) - len(name) // 2, width - len(name))
        if column > len(axis):
            axis = axis.ljust(column) + printable(name)
    return axis


def _legend(panel: Panel, styles: list[Style], width: int, palette: Palette) -> Lines:
    room = width - AXIS_WIDTH
    entries = [Segment(printable(f"across: {panel.x_label}"), palette.styles["dim"])]
    for one, style in zip(panel.series if panel.legend is not None else (), styles, strict=False):
        entries.append(Segment(fitted(f"━ {one.legend}", room).rstrip(), style))
    lines = flowed(([entry] for entry in entries), room + 1)
    return [[Segment(" " * (AXIS_WIDTH - 1)), *line] for line in lines]
