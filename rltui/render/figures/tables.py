"""Figures of a small table whose states are not numbers: a diagram, or a bar for each state."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.formatting import short
from rltui.render.figures.charts import MARK_COLOUR
from rltui.render.figures.maps import colour_scale, ink_on
from rltui.render.figures.panels import in_rows
from rltui.render.terminal.lines import printable
from rltui.views.arrows import Arrow
from rltui.views.layouts import GraphLayout, Layout, ListLayout
from rltui.views.scale import Range
from rltui.views.state_map import StateMap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_BARS = 60
_BLUE = "#0072b2"
_GREY = "#9a9a9a"


def fits_in_full(layout: Layout) -> bool:
    """Whether every state can be drawn with its name."""
    return isinstance(layout, GraphLayout) or (
        isinstance(layout, ListLayout) and len(layout.states) <= MAX_BARS
    )


def draw_in_full(figure: "Figure", state_maps: Sequence[StateMap], extent: Range) -> None:
    rows = in_rows(state_maps)
    for place, state_map in enumerate(state_maps, 1):
        plot = figure.add_subplot(len(rows), len(rows[0]), place)
        plot.set_title(printable(state_map.label))
        layout = state_map.layout
        if isinstance(layout, GraphLayout):
            _draw_diagram(plot, state_map, layout, colour_scale(extent))
            count = layout.world.size
            width = min(3 + 1.3 * count, 9)
            height = 3 if count < 3 else 5.5 + 0.3 * count
        else:
            assert isinstance(layout, ListLayout)
            _draw_bars(plot, state_map, layout, extent)
            width = 5.5
            height = 1.2 + 0.28 * len(layout.states)
    figure.set_size_inches(width * len(rows[0]), height * len(rows))


def _draw_diagram(plot: "Axes", state_map: StateMap, layout: GraphLayout, colours: Any) -> None:
    """The states stand in a ring. The arrows that the policy takes are blue."""
    from matplotlib.patches import Circle

    world = layout.world
    values = state_map.values
    policy = state_map.policy
    assert values is not None and policy is not None
    angles = math.pi - 2 * math.pi * np.arange(world.size) / world.size
    # As complex numbers.
    points = np.exp(1j * angles)
    radius = min(0.3, 1.3 / world.size)
    for state, point in enumerate(points):
        live = not layout.terminal[state]
        colour = colours.to_rgba(values[state]) if live else (0.92, 0.92, 0.92, 1)
        edge = MARK_COLOUR if state == state_map.marks.agent else colour
        plot.add_patch(Circle((point.real, point.imag), radius, fc=colour, ec=edge, lw=2, zorder=3))
        text = f"{world.state_name(state):.14}\n{short(values[state], 7, 3) if live else 'terminal'}"
        if live and len(taken := state_map.taken(state)) < len(world.action_names(state)):
            text += f"\n{', '.join(taken):.14}"
        lines = "\n".join(map(printable, text.split("\n")))
        plot.text(
            point.real, point.imag, lines, ha="center", va="center", size=9, color=ink_on(colour), zorder=4
        )
    arrows = layout.arrows
    for arrow in arrows:
        used = policy[arrow.source, list(arrow.actions)].any()
        _draw_arrow(plot, arrow, points, radius, _BLUE if used else _GREY, 8 if len(arrows) <= 12 else 6)
    reach = 1 + 4 * radius
    plot.set(xlim=(-reach, reach), ylim=(-0.7, 0.7) if world.size < 3 else (-reach, reach), aspect="equal")
    plot.set_axis_off()


def _draw_arrow(plot: "Axes", arrow: Arrow, points: Any, radius: float, colour: str, size: float) -> None:
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    start, end = points[arrow.source], points[arrow.target]
    if loop := arrow.source == arrow.target:  # It points out of the ring.
        curve = start + start * radius * np.array([1, 2.6, 2.6, 1]) * np.exp([0.45j, 0.55j, -0.55j, -0.45j])
    else:
        middle = (start + end) / 2 + 0.14j * (end - start)
        first, last = (point + radius * (middle - point) / abs(middle - point) for point in (start, end))
        curve = np.array([first, (first + 2 * middle) / 3, (last + 2 * middle) / 3, last])
    path = Path(np.column_stack([curve.real, curve.imag]), [Path.MOVETO, *[Path.CURVE4] * 3])
    plot.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=12, color=colour, lw=1.1))
    t = 0.5 if len(points) < 4 else 0.35  # Off the middle, where arrows across the ring meet.
    along = curve @ [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
    place = start * (1 + 3 * radius) if loop else along
    labels = arrow.labels if len(arrow.labels) <= 3 else [arrow.label]
    box = {"color": "white", "pad": 0.8}
    text = "\n".join(printable(f"{label:.40}") for label in labels)
    ink = colour if colour == _BLUE else "#555555"
    plot.text(
        place.real, place.imag, text, size=size, color=ink, ha="center", va="center", bbox=box, zorder=2
    )


def _draw_bars(plot: "Axes", state_map: StateMap, layout: ListLayout, extent: Range) -> None:
    assert state_map.values is not None
    values = state_map.values[layout.states]
    labels = [
        printable(f"{layout.world.state_name(state):.24}: {', '.join(state_map.taken(state)):.24}")
        for state in layout.states.tolist()
    ]
    lengths = np.where(np.isfinite(values), values, 0)
    bars = plot.barh(range(len(values)), lengths, tick_label=labels, color=_BLUE)
    for row in np.flatnonzero(layout.states == state_map.marks.agent):
        plot.get_yticklabels()[row].set(color=MARK_COLOUR, weight="bold")
    plot.bar_label(bars, [short(value, 7, 3) for value in values], padding=3, size=8)
    low, high = min(extent[0], 0), max(extent[1], 0)
    margin = 0.2 * (high - low) or 1
    plot.set(xlabel="Value", ylabel="State: best actions", xlim=(low - margin, high + margin))
    plot.margins(y=0.02)
    plot.invert_yaxis()
