"""Figures of a table's values and policy, with every state: line plots, heat maps, a diagram or bars."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.formatting import short
from rltui.render.lines import printable
from rltui.worlds.arrows import Arrow, arrows_of
from rltui.worlds.axes import StateAxes, choices, state_axes
from rltui.worlds.table import TableWorld

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = tuple[str, TableWorld, Estimate]
MOST_BARS, MOST_MAPS = 60, 128
_MOST_NAMED, _MOST_WITH_TEXT = 12, 24  # Along an axis.
_BLUE, _GREY = "#0072b2", "#9a9a9a"


def draw_tables(figure: "Figure", panels: Sequence[Panel], colours: Any, across: int | None) -> None:
    """`colours` maps values to colours, and its limits are the value axis."""
    world = panels[0][1]
    axes = state_axes(world)
    if axes and len(axes.names) > 1:
        _draw_maps(figure, panels, axes, colours, across)
        return
    across = min(across or 2, len(panels))
    down = math.ceil(len(panels) / across)
    if arrows_of(world):
        size = (min(3 + 1.3 * world.size, 9), 3 if world.size < 3 else 5.5 + 0.3 * world.size)
    else:
        size = (5.5, 1.2 + 0.28 * len(world.actions) if not axes and len(world.actions) <= MOST_BARS else 4.6)
    figure.set_size_inches(size[0] * across, size[1] * down)
    places = figure.add_gridspec(down, across)
    for number, (title, own, estimate) in enumerate(panels):
        place = places[divmod(number, across)]
        if arrows_of(own):
            _draw_diagram(top := figure.add_subplot(place), own, estimate, colours)
        elif axes or len(own.actions) > MOST_BARS:
            top = _draw_lines(figure, place, own, estimate, axes, colours)
        else:
            _draw_bars(top := figure.add_subplot(place), own, estimate, colours)
        top.set_title(printable(title))


def _limits(colours: Any, margin: float, *also: float) -> tuple[float, float]:
    low, high = min([colours.norm.vmin, *also]), max([colours.norm.vmax, *also])
    margin = margin * (high - low) or 1
    return low - margin, high + margin


def _draw_lines(
    figure: "Figure", place: Any, world: TableWorld, estimate: Estimate, axes: StateAxes | None, colours: Any
) -> "Axes":
    """The values, above a dot for each action that the policy takes. Without `axes`, in the table's order."""
    states = axes.states[0, 0] if axes else np.arange(len(world.actions))
    x, chosen = np.zeros(world.size), choices(world, estimate.policy)
    x[states] = axes.ticks[0] if axes else states
    parts = place.subgridspec(2, 1, height_ratios=(3, 2)) if len(chosen.names) > 1 else None
    top = bottom = figure.add_subplot(parts[0] if parts else place)
    marker = "o" if len(states) <= 40 else "" if axes else "."
    top.plot(x[states], estimate.values[states], marker + "-" * bool(axes), color=_BLUE, markersize=3)
    top.set(ylabel="Value", ylim=_limits(colours, 0.05))
    if parts:
        bottom = figure.add_subplot(parts[1], sharex=top, ylabel="Action")
        bottom.plot(x[chosen.states], chosen.numbers[chosen.actions], "o", color=_BLUE, markersize=2.5)
        top.tick_params(labelbottom=False)
        if not chosen.numeric and len(chosen.names) <= _MOST_NAMED:
            bottom.set_yticks(chosen.numbers, [printable(f"{name:.20}") for name in chosen.names])
            bottom.set_ylim(-0.5, len(chosen.names) - 0.5)
    bottom.set_xlabel(printable(axes.names[0]) if axes else "State, in the table's order")
    bottom.locator_params("x", integer=bool((x % 1 == 0).all()))
    return top


def _draw_maps(
    figure: "Figure", panels: Sequence[Panel], axes: StateAxes, colours: Any, across: int | None
) -> None:
    """For each estimate and slice, a map of the values and one of the actions."""
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
    from matplotlib.patches import Patch

    slices = np.flatnonzero((axes.states >= 0).any(axis=(1, 2))).tolist()
    if len(slices) * len(panels) > MOST_MAPS:
        raise RltuiError(
            f"the figure would need {len(slices) * len(panels):,} maps; the limit is {MOST_MAPS}"
        )
    chosen = [choices(world, estimate.policy) for _, world, estimate in panels]
    names, numbers = chosen[0].names, chosen[0].numbers
    listed = not chosen[0].numeric and len(names) <= 10
    actions: Any
    if listed:
        palette = ListedColormap(
            [colormaps["Set3"]((4, 5, 0, 2, 6, 3, 1, 7, 9, 8)[n]) for n in range(len(names))]
        )
        actions = ScalarMappable(BoundaryNorm(np.arange(len(names) + 1) - 0.5, len(names)), palette)
    else:
        reach = abs(numbers).max()
        signed = numbers[0] < 0 < numbers[-1]
        actions = ScalarMappable(
            Normalize(*((-reach, reach) if signed else numbers[[0, -1]])), "RdBu_r" if signed else "cividis"
        )
    kinds, count = 1 + (len(names) > 1), len(slices) * len(panels)
    across = min(across or max(4, math.ceil((kinds * count) ** 0.5)), count)
    beside = count == 1  # One pair of maps stands side by side.
    down = math.ceil(count / across)
    shape = (1, kinds) if beside else (down * kinds, across)
    figure.set_size_inches(3.5 * shape[1] + 1.2 * (1 + beside), 3.4 * shape[0] + 0.3)
    grid: list[list[Axes]] = [[], []]
    for number in range(count):
        (title, _, estimate), taken = panels[number // len(slices)], chosen[number // len(slices)]
        states = axes.states[index := slices[number % len(slices)]]
        title = ", ".join(filter(None, (title, axes.slice_title(index))))
        live = (states >= 0) & (taken.tied[states] > 0)
        layers = [
            (estimate.values[states], colours, "value"),
            (numbers[taken.first[states]], actions, "policy"),
        ]
        for kind, (values, scale, label) in enumerate(layers[:kinds]):
            row, column = divmod(number, across)
            plot = figure.add_subplot(
                *shape, 1 + (kind if beside else (row * kinds + kind) * across + column)
            )
            plot.set_title(printable(f"{title}: {label}" if title else label.capitalize()))
            _draw_heat(plot, axes, np.where(live, values, np.nan), scale)
            grid[kind].append(plot)
            if kind and max(states.shape) <= _MOST_WITH_TEXT:
                for y, x in np.argwhere(live):
                    state = states[y, x]
                    text = names[taken.first[state]] * chosen[0].numeric + "=" * int(taken.tied[state] > 1)
                    ink = ink_on(actions.to_rgba(values[y, x]))
                    plot.text(
                        x, y, text, size=min(110 / max(states.shape), 9), color=ink, ha="center", va="center"
                    )
    figure.colorbar(colours, ax=grid[0])
    if kinds > 1 and listed:
        patches = [
            Patch(color=actions.to_rgba(n), label=printable(f"{name:.20}")) for n, name in enumerate(names)
        ]
        grid[1][min(across, count) - 1].legend(handles=patches, loc="upper left", bbox_to_anchor=(1, 1))
    elif kinds > 1:
        figure.colorbar(actions, ax=grid[1], label="Action" if chosen[0].numeric else "Action, by position")
    if kinds > 1 and any((taken.tied > 1).any() for taken in chosen):
        figure.supxlabel("Where actions tie (=), the first is shown.", size=8)


def _draw_heat(plot: "Axes", axes: StateAxes, values: Any, scale: Any) -> None:
    origin: Any = "upper" if axes.downward else "lower"
    plot.imshow(values, scale.cmap, scale.norm, aspect="auto", interpolation="nearest", origin=origin)
    plot.set_box_aspect(1)
    plot.spines[:].set_visible(False)
    plot.tick_params(length=0, labelsize=8)
    for axis, name, ticks in zip((plot.yaxis, plot.xaxis), axes.names, axes.ticks, strict=False):
        shown = range(0, len(ticks), math.ceil(len(ticks) / _MOST_NAMED))
        axis.set_ticks(shown, [f"{ticks[position]:g}" for position in shown])
        axis.set_label_text(printable(name))


def ink_on(colour: Any) -> Any:
    """Black or white, whichever can be read on an RGBA colour, or on each of an array of them."""
    return np.where(np.asarray(colour)[..., :3] @ (0.3, 0.59, 0.11) > 0.5, "black", "white").tolist()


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
        offered = world.actions[state] if live else ()
        taken = [name for name, chance in zip(offered, estimate.policy[state], strict=False) if chance]
        text += f"\n{', '.join(taken):.14}" if len(taken) < len(offered) else ""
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
    place = (
        start * (1 + 3 * radius)
        if loop
        else curve @ [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
    )
    labels = arrow.labels if len(arrow.labels) <= 3 else [arrow.label]
    box = {"color": "white", "pad": 0.8}
    text = "\n".join(printable(f"{label:.40}") for label in labels)
    ink = colour if colour == _BLUE else "#555555"
    plot.text(
        place.real, place.imag, text, size=size, color=ink, ha="center", va="center", bbox=box, zorder=2
    )


def _draw_bars(plot: "Axes", world: TableWorld, estimate: Estimate, colours: Any) -> None:
    labels, values = [], estimate.values[: len(world.actions)]
    for state, offered in enumerate(world.actions):
        best = ", ".join(
            name for name, chance in zip(offered, estimate.policy[state], strict=False) if chance
        )
        labels.append(printable(f"{world.state_name(state):.24}: {best:.24}"))
    bars = plot.barh(
        range(len(labels)), np.where(np.isfinite(values), values, 0), tick_label=labels, color=_BLUE
    )
    plot.bar_label(bars, [short(value, 7, 3) for value in values], padding=3, size=8)
    plot.set(xlabel="Value", ylabel="State: best actions", xlim=_limits(colours, 0.2, 0))
    plot.margins(y=0.02)
    plot.invert_yaxis()
