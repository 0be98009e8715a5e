"""A `ValueMap` as coloured cells, with a sign for the greedy action and dots for the recent path."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats
from rltui.evaluation.value_map import ValueMap
from rltui.formatting import tick
from rltui.render.canvas import DotCanvas
from rltui.render.lines import Lines, fitted, mark, merged
from rltui.render.palette import SHADES, Palette, palette_for
from rltui.render.scale import Scale

GUTTER = 9  # For the y axis, and its name.
_SIGNS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "coast": "·"}


def action_signs(names: Sequence[str]) -> list[str]:
    """One character for each action: an arrow, or its initial if no other has it, or else its place."""
    signs = [_SIGNS.get(name, name[0].upper()) for name in names]
    if len(set(signs)) == len(signs) and all(cell_len(sign) == 1 for sign in signs):
        return signs
    return [np.base_repr(action, 36) if action < 36 else "+" for action in range(len(names))]


class Layer(NamedTuple):
    """What one view shows at each point of a map."""

    label: str  # What the colours measure.
    values: Floats  # NaN where there is nothing to show.
    scale: Scale
    policy: Floats | None


def map_layer(found: ValueMap, view: str = "values") -> Layer:
    if view == "spread" and found.spread is not None:
        return Layer(
            "share of the update", np.where(found.spread > 0, found.spread, np.nan), Scale(0, 1), None
        )
    if view == "exact" and (best := found.approximate):
        return Layer("approximate V*", best.values, Scale.of(best.values), best.policy)
    if view == "error" and found.approximate:
        errors = found.estimate.values - found.approximate.values
        return Layer("V − approximate V*", errors, Scale.of(errors, signed=True), found.estimate.policy)
    values = np.where(found.known, found.estimate.values, np.nan)
    return Layer("value", values, Scale.of(values), found.estimate.policy)


def draw_map(
    found: ValueMap,
    layer: Layer,
    names: Sequence[str],
    size: tuple[int, int],
    palette: Palette,
    path: bool = True,
) -> Lines:
    """In at most `size` columns and rows. Where actions tie there is no sign, and NaN has no colour."""
    (rows, columns), (width, height) = found.shape, (size[0] - GUTTER, size[1] - 1)
    if width < 2 or height < 2:
        return []
    across, down = 2, 1  # From one sign to the next.
    if found.whole:  # Every state gets the same room, if there is enough.
        across, down = (
            min(max(room // count, 1), most) for room, count, most in ((width, columns, 6), (height, rows, 3))
        )
        width, height = min(width, across * columns), min(height, down * rows)
    elif width > 50:
        across, down = 4, 2 if height > 20 else 1
    ys, xs = (
        ((np.arange(room) + 0.5) * count / room).astype(int)
        for room, count in ((height, rows), (width, columns))
    )
    colours, signs, policy = palette.scale(layer.scale.signed), action_signs(names), layer.policy
    count = len(colours if palette.coloured else SHADES)
    levels = np.where(np.isfinite(layer.values), layer.scale.levels(layer.values, count), -1).tolist()
    chosen = (
        [-1] * len(levels) if policy is None else np.where(policy.max(1) == 1, policy.argmax(1), -1).tolist()
    )

    (left, bottom), (right, top) = found.axes.low, found.axes.high
    canvas = DotCanvas(width, height, (left, bottom, right, top), stretch=True)
    walked = found.path.clip(found.axes.low, found.axes.high)
    if path and not found.whole:
        canvas.points(walked, None)
    agent = (canvas.dots_at(walked[-1]) // (2, 4)).tolist() if path else None
    dots, lines = canvas.glyphs.tolist(), []
    for y, row in enumerate(ys.tolist()):
        cells = []
        for x, column in enumerate(xs.tolist()):
            level, action = levels[row * columns + column], chosen[row * columns + column]
            background = colours[level] if level >= 0 and palette.coloured else Style()
            if [x, y] == agent:
                cells.append(("@", palette.tiles["agent"]))
            elif dots[y][x] != " ":
                cells.append((dots[y][x], background + _path_style(background, palette)))
            elif min(level, action) >= 0 and (x % across, y % down) == (across // 2, down // 2):
                cells.append((signs[action], background))
            else:
                cells.append((" " if palette.coloured else SHADES[max(level, 0)], background))
        lines.append(merged(cells))
    return _with_axes(found, lines, width, palette)


def _path_style(background: Style, palette: Palette) -> Style:
    """Dark on a light background, and light on a dark one."""
    dark = sum(background.color.get_truecolor()) > 384 if background.color else palette.dark
    return palette_for(dark, palette.system).styles["hidden"] + palette.styles["bold"]


def _with_axes(found: ValueMap, lines: Lines, width: int, palette: Palette) -> Lines:
    inset, dim = found.whole / 2, palette.styles["dim"]
    (left, bottom), (right, top) = (
        [tick(end + shift) for end in ends]
        for ends, shift in ((found.axes.low, inset), (found.axes.high, -inset))
    )
    across, upward = found.axes.names
    labels = [""] * len(lines)
    if across != upward:
        labels[len(lines) // 2] = upward
        labels[0], labels[-1] = top, bottom
    between = max(width - len(left) - len(right), 0)
    name = fitted(across, max(between - 2, 0)).strip().center(between)
    gutters = (Segment(fitted(label.rjust(GUTTER - 1), GUTTER - 1) + " ", dim) for label in labels)
    return [
        *([label, *line] for label, line in zip(gutters, lines, strict=True)),
        [Segment(" " * GUTTER + left + name + right, dim)],
    ]


def map_marks(layer: Layer, names: Sequence[str], palette: Palette) -> Lines:
    """The colour scale, and what the signs of the actions mean."""
    pairs = zip(action_signs(names), names, strict=True)
    signs = (
        mark(Segment(sign, palette.styles["bold"]), name, palette) for sign, name in pairs if sign != name
    )
    return [layer.scale.legend(layer.label, palette), *signs]
