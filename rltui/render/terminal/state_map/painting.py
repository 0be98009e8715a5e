"""What a painter of a `StateMap` returns, and the legend of its colours."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Ints
from rltui.formatting import range_ticks
from rltui.render.terminal.canvas import Canvas
from rltui.render.terminal.lines import Line, Lines, printable
from rltui.render.terminal.palette import Palette
from rltui.views.scale import Scale
from rltui.views.state_map import StateMap

TIED = "="  # In place of an action, where several are greedy.


@dataclass
class Painting:
    lines: Lines
    scale: Line = field(default_factory=list)  # The legend of its colours.
    marks: Lines = field(default_factory=list)  # What its signs mean.
    aside: Line = field(default_factory=list)  # What the states on show have in common.
    states: Ints = field(default_factory=lambda: np.zeros((0, 0), int))  # Under each character, or -1.
    order: Ints | None = None  # The states in the rows and columns that they are drawn in.

    @staticmethod
    def of(canvas: Canvas, **rest: Any) -> "Painting":
        return Painting(canvas.lines(), states=canvas.states, **rest)


def scale_legend(scale: Scale, label: str, palette: Palette, ends: tuple[str, str] | None = None) -> Line:
    """`ends` are names to show in place of the lowest and the highest number."""
    colours = palette.scale(scale.signed)
    title = Segment(f"{label} ", palette.styles["dim"])
    low, high = map(printable, ends or range_ticks(scale.low, scale.high))
    if low == high:
        colour = colours[int(scale.levels(scale.low, len(colours)))]
        return [title, Segment("  " if palette.coloured else "", colour), Segment(f" {low}")]
    picks = np.linspace(0, len(colours) - 1, 5).round().astype(int)
    swatches = [Segment(" ", colours[pick]) for pick in picks] if palette.coloured else [Segment("to")]
    return [title, Segment(f"{low} "), *swatches, Segment(f" {high}")]


def action_legend(arrows: Iterable[str], palette: Palette) -> Line:
    """Each action's arrow in its colour, and how a greedy one is marked."""
    signs = [Segment(f"{arrow} ", palette.colour(action)) for action, arrow in enumerate(arrows)]
    return [*signs, Segment(" "), Segment("greedy", Style(reverse=True))]


def legend_of(state_map: StateMap, palette: Palette) -> Line:
    if state_map.values is None:
        return []
    if state_map.by_action:
        return action_legend(state_map.world.actions.arrows or (), palette)
    return scale_legend(state_map.scale, state_map.quantity.name, palette)


def colours_of(state_map: StateMap, palette: Palette) -> list[Style]:
    """A background for each state."""
    if state_map.values is None:
        return [Style()] * state_map.world.states.size
    colours = palette.scale(state_map.scale.signed)
    return [colours[level] for level in state_map.scale.levels(state_map.values, len(colours)).tolist()]
