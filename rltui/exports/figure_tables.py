"""Figures of a small table whose states are not numbers: a diagram, or a bar for each state."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.experiments.frames import Frame
from rltui.experiments.panels import Range
from rltui.exports.figure_maps import colour_scale, ink_on
from rltui.exports.figure_panels import in_rows
from rltui.formatting import short
from rltui.render.lines import printable
from rltui.worlds.arrows import Arrow, arrows_of
from rltui.worlds.axes import state_axes
from rltui.worlds.table import TableWorld
from rltui.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 60
_BLUE, _GREY = "#0072b2", "#9a9a9a"


def is_small_table(world: World) -> bool:
    if not isinstance(world, TableWorld):
        return False
    if axes := state_axes(world):
        return len(axes.names) == 1 and bool(arrows_of(world))
    return bool(arrows_of(world)) or len(world.actions) <= MOST_BARS


def draw_tables(figure: "Figure", frames: Sequence[Frame], extent: Range) -> None:
    rows = in_rows(frames)
    for place, frame in enumerate(frames, 1):
        world, plot = frame.world, figure.add_subplot(len(rows), len(rows[0]), place)
        assert isinstance(world, TableWorld)
        plot.set_title(printable(frame.label))
        if arrows_of(world):
            _draw_diagram(plot, world, frame.estimate, colour_scale(extent))
            width, height = min(3 + 1.3 * world.size, 9), 3 if world.size < 3 else 5.5 + 0.3 * world.size
        else:
            _draw_bars(plot, world, frame.estimate, extent)
            width, height = 5.5, 1.2 + 0.28 * len(world.actions)
    figure.set_size_inches(width * len(rows[0]), height * len(rows))


def _taken(world: TableWorld, estimate: Estimate, state: int) -> list[str]:
    return list(compress(world.actions[state], estimate.policy[state]))


def _draw_diagram(plot: "Axes", world: TableWorld, estimate: Estimate, colours: Any) -> None:
    """The states stand in a ring. The arrows that the policy takes are blue."""
    from matplotlib.patches import Circle

    angles = math.pi - 2 * math.pi * np.arange(world.size) / world.size
    points, radius = np.exp(1j * angles), min(0.3, 1.3 / world.size)  # As complex numbers.
    for state, point in enumerate(points):
        live = state < len(world.actions)
        colour = colours.to_rgba(estimate.values[state]) if live else (0.92, 0.92, 0.92, 1)
        plot.add_patch(Circle((point.real, point.imag), radius, color=colour, zorder=3))
        text = f"{world.state_name(state):.14}\n{short(estimate.values[state], 7, 3) if live else 'terminal'}"
        if live and len(taken := _taken(world, estimate, state)) < len(world.actions[state]):
            text += f"\n{', '.join(taken):.14}"
        lines = "\n".join(map(printable, text.split("\n")))
        plot.text(
            point.real, point.imag, lines, ha="center", va="center", size=9, color=ink_on(colour), zorder=4
        )
    arrows = arrows_of(world)
    for arrow in arrows:
        used = estimate.policy[arrow.source, list(arrow.actions)].any()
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


def _draw_bars(plot: "Axes", world: TableWorld, estimate: Estimate, extent: Range) -> None:
    states, values = range(len(world.actions)), estimate.values[: len(world.actions)]
    labels = [
        printable(f"{world.state_name(state):.24}: {', '.join(_taken(world, estimate, state)):.24}")
        for state in states
    ]
    bars = plot.barh(states, np.where(np.isfinite(values), values, 0), tick_label=labels, color=_BLUE)
    plot.bar_label(bars, [short(value, 7, 3) for value in values], padding=3, size=8)
    low, high = min(extent[0], 0), max(extent[1], 0)
    margin = 0.2 * (high - low) or 1
    plot.set(xlabel="Value", ylabel="State: best actions", xlim=(low - margin, high + margin))
    plot.margins(y=0.02)
    plot.invert_yaxis()
