"""Laying out a figure of charts and maps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from rltui.render.figures.captions import add_note
from rltui.render.figures.charts import draw_chart
from rltui.render.figures.maps import draw_key, draw_map, extent_of, is_table, map_size
from rltui.views.chart import Chart, HeatMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure, FigureBase

T = TypeVar("T")
Row = Sequence[Chart | HeatMap]  # All charts, or all maps.


def draw_panels(figure: "Figure", panels: Sequence[Chart | HeatMap]) -> None:
    """Each chart has a row of its own, and below them the maps share rows."""
    maps = [panel for panel in panels if isinstance(panel, HeatMap)]
    charts = [[panel] for panel in panels if isinstance(panel, Chart)]
    draw_rows(figure, [*charts, *in_rows([_scaled(one, maps) for one in maps])])


def in_rows(items: Sequence[T]) -> list[Sequence[T]]:
    """About as many across as down. An even number keeps the slices of a frame together."""
    across = 3 if len(items) in (3, 5, 6, 9) else 2 * math.ceil(math.sqrt(len(items)) / 2) or 1
    maps = [item for item in items if isinstance(item, HeatMap)]
    if any(map_size(one)[0] > 6 for one in maps):
        across = 1 if len(items) < 4 else 2
    elif across == 3 and any(len(one.title) > 28 for one in maps):
        across = 2
    return [items[first : first + across] for first in range(0, len(items), across)]


def draw_rows(figure: "Figure", rows: Sequence[Row]) -> None:
    """Charts and maps have a part of the figure each, so that the legends of one do not squeeze the other."""
    parts = [list(part) for _, part in groupby(rows, key=lambda row: type(row[0]))]
    widths, heights = zip(*map(_size, parts), strict=True)
    figure.set_size_inches(max(widths), sum(heights) + 0.5)
    if len(parts) == 1:
        return _draw_part(figure, rows)
    figure.set_layout_engine("constrained")
    subfigures = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)
    for subfigure, part in zip(subfigures.flat, parts, strict=True):
        _draw_part(subfigure, part)


def _size(rows: Sequence[Row]) -> tuple[float, float]:
    """In inches."""
    across = max(map(len, rows))
    sizes = [map_size(panel) for row in rows for panel in row if isinstance(panel, HeatMap)]
    if sizes:
        width, height = np.max(sizes, axis=0).tolist()
        return across * width + 1.2, len(rows) * height
    if across > 1:
        return across * 4.2, len(rows) * 2.6
    return 8.4, 0.7 + len(rows) * 3.0


def _draw_part(figure: "FigureBase", rows: Sequence[Row]) -> None:
    places = figure.add_gridspec(len(rows), max(map(len, rows)))
    notes = []
    for number, row in enumerate(rows):
        maps = []
        for column, panel in enumerate(row):
            axes = figure.add_subplot(places[number, column])
            notes.append(panel.note)
            if isinstance(panel, Chart):
                draw_chart(axes, panel)
            else:
                draw_map(axes, panel)
                maps.append((panel, axes))
        # Neighbours on one scale share its key.
        for _, group in groupby(maps, key=lambda drawn: (drawn[0].meaning, drawn[0].extent)):
            panels, alike = zip(*group, strict=True)
            draw_key(alike, panels[0])
    if note := " ".join(filter(None, dict.fromkeys(notes))):
        add_note(figure, note)


def _scaled(panel: HeatMap, maps: Sequence[HeatMap]) -> HeatMap:
    """Maps with the same meaning share a colour scale, unless that would wash one of them out."""
    if panel.extent:
        return panel
    low, high = extent_of([other for other in maps if other.meaning == panel.meaning])
    own_low, own_high = extent_of([panel])
    washed_out = not (panel.grid or is_table(panel)) and high - low > 3 * (own_high - own_low) > 0
    return replace(panel, extent=(own_low, own_high) if washed_out else (low, high))
