"""A plane as coloured cells, with a sign for the greedy action and dots for the recent path."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.formatting import tick
from rltui.render.terminal.canvas import DotCanvas
from rltui.render.terminal.lines import Lines, fitted, mark, merged, printable
from rltui.render.terminal.palette import SHADES, Palette, palette_for
from rltui.render.terminal.state_map.painting import Painting, legend_of
from rltui.views.layouts import PlaneLayout
from rltui.views.state_map import StateMap

GUTTER = 9  # For the y axis, and its name.
_SIGNS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "coast": "·", "main": "↑"}


def action_signs(names: Sequence[str]) -> list[str]:
    """One character for each action: an arrow, or its initial if no other has it, or else its place."""
    signs = [_SIGNS.get(name, name[0].upper()) for name in names]
    if len(set(signs)) == len(signs) and all(cell_len(sign) == 1 for sign in signs):
        return signs
    return [np.base_repr(action, 36) if action < 36 else "+" for action in range(len(names))]


def paint_plane(
    layout: PlaneLayout, state_map: StateMap, width: int, height: int, palette: Palette
) -> Painting:
    """Where actions tie there is no sign, and what is not known has no colour."""
    names = layout.world.action_names()
    pairs = layout.world.actions.signs or tuple(zip(action_signs(names), names, strict=True))
    signs = [sign for sign, _ in pairs]
    bold = palette.styles["bold"]
    marks = [mark(Segment(sign, bold), name, palette) for sign, name in dict.fromkeys(pairs) if sign != name]
    if palette.coloured and not _all_visited(layout, state_map):
        marks.append(mark(Segment("  ", palette.tiles["floor"]), "not visited", palette))
    held = [Segment(printable(layout.held), palette.styles["dim"])] if layout.held else []
    painting = Painting([], legend_of(state_map, palette), marks, aside=held)
    if width - GUTTER >= 2 and height - 1 >= 2:
        size, spacing = _size_and_spacing(layout, width - GUTTER, height - 1)
        lines = _cells(layout, state_map, signs, size, spacing, palette)
        painting.lines = _with_axes(layout, lines, size[0], palette)
    return painting


def _all_visited(layout: PlaneLayout, state_map: StateMap) -> bool:
    return bool(layout.known.all()) and (state_map.unvisited is None or not state_map.unvisited.any())


def _size_and_spacing(
    layout: PlaneLayout, width: int, height: int
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The columns and rows to use, and those from one sign to the next."""
    rows, columns = layout.shape
    if layout.whole:  # Every state gets the same room, if there is enough.
        across = min(max(width // columns, 1), 6)
        down = min(max(height // rows, 1), 3)
        return (min(width, across * columns), min(height, down * rows)), (across, down)
    if width > 50:
        return (width, height), (4, 2 if height > 20 else 1)
    return (width, height), (2, 1)


def _cells(
    layout: PlaneLayout,
    state_map: StateMap,
    signs: list[str],
    size: tuple[int, int],
    spacing: tuple[int, int],
    palette: Palette,
) -> Lines:
    rows, columns = layout.shape
    width, height = size
    across, down = spacing
    colours = palette.scale(state_map.quantity.signed)
    levels = _levels(layout, state_map, len(colours if palette.coloured else SHADES))
    policy = state_map.policy
    actions = (
        [-1] * len(levels) if policy is None else np.where(policy.max(1) == 1, policy.argmax(1), -1).tolist()
    )
    dots, agent = _path(layout, width, height) if state_map.marks.agent >= 0 else (None, None)
    point_columns = ((np.arange(width) + 0.5) * columns / width).astype(int).tolist()
    lines = []
    for y in range(height):
        first_point = int((y + 0.5) * rows / height) * columns
        cells = []
        for x, column in enumerate(point_columns):
            level = levels[first_point + column]
            action = actions[first_point + column]
            background = colours[level] if level >= 0 else palette.tiles["floor"]
            if [x, y] == agent:
                cells.append(("@", palette.tiles["agent"]))
            elif dots and dots[y][x] != " ":
                cells.append((dots[y][x], background + _path_style(background, palette)))
            elif min(level, action) >= 0 and (x % across, y % down) == (across // 2, down // 2):
                cells.append((signs[action], background))
            else:
                cells.append((" " if palette.coloured else SHADES[max(level, 0)], background))
        lines.append(merged(cells))
    return lines


def _levels(layout: PlaneLayout, state_map: StateMap, count: int) -> list[int]:
    """For each point, its level on the scale, or -1."""
    values = state_map.visited_values
    if values is None:
        values = np.full(len(layout.known), np.nan)
    levels: list[int] = np.where(
        layout.known & np.isfinite(values), state_map.scale.levels(values, count), -1
    ).tolist()
    return levels


def _path(layout: PlaneLayout, width: int, height: int) -> tuple[list[list[str]], list[int]]:
    """The braille characters of the recent path, and the column and row of its end."""
    left, bottom = layout.axes.low
    right, top = layout.axes.high
    canvas = DotCanvas(width, height, (left, bottom, right, top), stretch=True)
    walked = layout.path.clip(layout.axes.low, layout.axes.high)
    if not layout.whole:
        canvas.points(walked, None)
    return canvas.glyphs.tolist(), (canvas.dots_at(walked[-1]) // (2, 4)).tolist()


def _path_style(background: Style, palette: Palette) -> Style:
    """Dark on a light background, and light on a dark one."""
    dark = sum(background.color.get_truecolor()) > 384 if background.color else palette.dark
    return palette_for(dark, palette.system).styles["hidden"] + palette.styles["bold"]


def _with_axes(layout: PlaneLayout, lines: Lines, width: int, palette: Palette) -> Lines:
    inset = layout.whole / 2
    dim = palette.styles["dim"]
    (left, bottom), (right, top) = (
        [tick(end + shift) for end in ends]
        for ends, shift in ((layout.axes.low, inset), (layout.axes.high, -inset))
    )
    across, upward = layout.axes.names
    labels = [""] * len(lines)
    if across != upward:
        labels[len(lines) // 2] = upward
        labels[0] = top
        labels[-1] = bottom
    between = max(width - len(left) - len(right), 0)
    name = fitted(across, max(between - 2, 0)).strip().center(between)
    gutters = (Segment(fitted(label.rjust(GUTTER - 1), GUTTER - 1) + " ", dim) for label in labels)
    return [
        *([label, *line] for label, line in zip(gutters, lines, strict=True)),
        [Segment(" " * GUTTER + left + name + right, dim)],
    ]
