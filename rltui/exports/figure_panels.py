"""A figure of several panels, as a lesson gives them."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.arrays import Floats
from rltui.experiments.panels import Map, Panel
from rltui.exports.figure_charts import draw_panel
from rltui.exports.figure_values import draw_map
from rltui.render.lines import printable
from rltui.render.scene import Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH, CHART_HEIGHT = 8.4, 3.3  # Inches.
_KINDS = ("#e8eef4", "#0072b2", "#e69f00", "#009e73")
_PATHS = ("#d55e00", "#000000", "#009e73", "#cc79a7")


def draw_panels(figure: "Figure", panels: Sequence[Panel | Map]) -> None:
    """Each chart has a row of its own, and below them the maps share rows."""
    charts = [panel for panel in panels if isinstance(panel, Panel)]
    maps = [panel for panel in panels if isinstance(panel, Map)]
    long_titles = any(len(one.title) > 28 for one in maps)
    across = len(maps) if len(maps) < 3 else 2 if len(maps) == 4 or long_titles else 3
    if wide := any(one.grid and len(one.x) > 2 * len(one.y) for one in maps):
        across = 1
    side = min(WIDTH / max(across, 1), 7.0 if across == 1 and wide else 4.2)
    tall = side * max(
        (min(len(one.y) / len(one.x), 1.6) if one.grid or one.paths else 0.8 for one in maps), default=0
    )
    down = math.ceil(len(maps) / max(across, 1))
    heights = [CHART_HEIGHT * len(charts) + (len(panels) == 1)] * bool(charts) + [down * (tall + 0.4)] * bool(
        maps
    )
    figure.set_size_inches(WIDTH if charts else side * across + 0.6, sum(heights) + 0.4)
    figure.set_layout_engine("constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for place, chart in enumerate(charts, 1):
        draw_panel(parts[0].add_subplot(len(charts), 1, place), chart)
    if any(
        one.margin is not None and np.isfinite(one.margin).any() for chart in charts for one in chart.series
    ):
        note = "Means over runs; shading is their 95% confidence interval."
        parts[0].supxlabel(note, x=0.99, ha="right", fontsize=8, color="#555555")
    for place, one in enumerate(maps, 1):
        axes = parts[-1].add_subplot(down, across, place)
        draw_map_panel(axes, one, [other for other in maps if other.meaning == one.meaning], 0.85 * side)
        axes.set_title(printable(one.title))


def draw_map_panel(axes: "Axes", panel: Map, alike: Sequence[Map], inches: float) -> None:
    """Maps that are `alike` in meaning share a colour scale, unless that would wash one of them out."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    (low, high), (own_low, own_high) = _extent(alike), _extent([panel])
    if not (panel.grid or panel.names) and high - low > 3 * (own_high - own_low) > 0:
        low, high = own_low, own_high
    if panel.grid:
        world, step, estimate = panel.grid
        scene = Scene(world, step, 0, estimate.values, policy=estimate.policy)
        colours = ScalarMappable(Normalize(low, high), "viridis")
        return draw_map(axes, scene, colours, 72 * min(inches / len(panel.x), 1.6 * inches / len(panel.y)))
    # Uneven values, such as 1, 2, 4 and 8, still get cells of one size.
    x, y = (places if _even(places) else np.arange(len(places)) for places in (panel.x, panel.y))
    if panel.names:
        shades = ListedColormap(_KINDS[: len(panel.names)])
        mesh = axes.pcolormesh(x, y, panel.cells, cmap=shades, vmin=-0.5, vmax=len(panel.names) - 0.5)
        patches = [Patch(facecolor=shade, edgecolor="grey", lw=0.5) for shade in _KINDS[: len(panel.names)]]
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
        axes.legend(patches, list(map(printable, panel.names)), fontsize=9, handlelength=1, **beside)
    else:
        signed = panel.meaning == "Action" and low < 0 < high
        low, high = (-max(-low, high), max(-low, high)) if signed else (low, high)
        mesh = axes.pcolormesh(x, y, panel.cells, cmap="RdBu" if signed else "viridis", vmin=low, vmax=high)
        axes.figure.colorbar(mesh, ax=axes, label=printable(panel.meaning), aspect=14).ax.tick_params(
            labelsize=8
        )
    mesh.set_rasterized(True)  # As vectors, PDF viewers show hairlines between the cells.
    for path, colour in zip(panel.paths, cycle(_PATHS)):
        axes.plot(path.x, path.y, "o-", color=colour, ms=2.5, lw=1.2)
    if panel.paths:
        axes.invert_yaxis()
        axes.set_aspect("equal")
    axes.set(xlabel=printable(panel.x_label), ylabel=printable(panel.y_label))
    axes.tick_params(labelsize=8)
    for axis, places, numbers in ((axes.xaxis, x, panel.x), (axes.yaxis, y, panel.y)):
        if len(places) <= 11 or not _even(numbers):
            every = slice(None, None, len(places) // 12 + 1)
            axis.set_ticks(places[every], [f"{number:g}" for number in numbers[every]])
        else:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _even(places: Floats) -> bool:
    return bool(np.allclose(np.diff(places, 2), 0))


def _extent(maps: Sequence[Map]) -> tuple[float, float]:
    numbers = np.concatenate([one.cells[np.isfinite(one.cells)] for one in maps])
    return (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 0.0)
