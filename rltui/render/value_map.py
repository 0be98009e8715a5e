"""A `ValueMap` as coloured cells, with a sign for the greedy action and dots for the recent path."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats
from rltui.evaluation.value_map import ValueMap
from rltui.formatting import tick
from rltui.render.canvas import Canvas
from rltui.render.lines import Line, Lines, fitted
from rltui.render.palette import SHADES, Palette, palette_for

GUTTER = 6
_SIGNS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "coast": "·"}


def action_signs(names: Sequence[str]) -> list[str]:
    """One character for each action: an arrow, or its initial if no other has it, or else its place."""
    signs = [_SIGNS.get(name, name[0].upper()) for name in names]
    if len(set(signs)) == len(signs) and all(cell_len(sign) == 1 for sign in signs):
        return signs
    return [np.base_repr(action, 36) if action < 36 else "+" for action in range(len(names))]


@dataclass(frozen=True)
class Heat:
    """A number for each point of a map, and the ends of its scale."""

    values: Floats  # NaN where there is nothing to show.
    low: float
    high: float
    signed: bool = False

    @staticmethod
    def of(values: Floats, signed: bool = False) -> "Heat":
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        return Heat(values, -max(-low, high), max(-low, high), True) if signed else Heat(values, low, high)

    def levels(self, count: int) -> list[int]:
        """-1 where there is nothing to show."""
        span = self.high - self.low
        shares = (self.values - self.low) / span if span > 1e-9 else 0.0 * self.values + self.signed / 2
        return list(
            np.where(np.isfinite(shares), (shares * count).clip(0, count - 1), -1).astype(int).tolist()
        )

    def legend(self, label: str, palette: Palette) -> Line:
        scale = palette.scale(self.signed)
        picks = np.linspace(0, len(scale) - 1, 5).round().astype(int)
        swatches = (
            [Segment(" ", scale[pick]) for pick in picks] if palette.coloured else [Segment(SHADES[1:])]
        )
        ends = [Segment(f"{tick(self.low)} "), *swatches, Segment(f" {tick(self.high)}")]
        return [
            Segment(f"{label} ", palette.styles["dim"]),
            *(ends if self.high > self.low else [Segment(tick(self.low))]),
        ]


def draw_map(
    found: ValueMap,
    heat: Heat,
    policy: Floats | None,
    signs: Sequence[str],
    size: tuple[int, int],
    palette: Palette,
    path: bool = True,
) -> Lines:
    """In at most `size` columns and rows. Where actions tie, there is no sign."""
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
    scale = palette.scale(heat.signed)
    levels = heat.levels(len(scale) if palette.coloured else len(SHADES))
    chosen = (
        [-1] * len(levels) if policy is None else np.where(policy.max(1) == 1, policy.argmax(1), -1).tolist()
    )

    (left, bottom), (right, top) = found.axes.low, found.axes.high
    canvas = Canvas(width, height, (left, bottom, right, top), stretch=True)
    walked = found.path.clip(found.axes.low, found.axes.high)
    if path and not found.whole:
        canvas.points(walked, None)
    agent = (canvas.dots_at(walked[-1]) // (2, 4)).tolist() if path else None
    dots, lines = canvas.bits.tolist(), []
    for y, row in enumerate(ys.tolist()):
        cells = []
        for x, column in enumerate(xs.tolist()):
            level, action = levels[row * columns + column], chosen[row * columns + column]
            ground = scale[level] if level >= 0 and palette.coloured else Style()
            if [x, y] == agent:
                cells.append(Segment("@", palette.tiles["agent"]))
            elif dots[y][x]:
                cells.append(Segment(chr(0x2800 + dots[y][x]), ground + _path_ink(ground, palette)))
            elif min(level, action) >= 0 and (x % across, y % down) == (across // 2, down // 2):
                cells.append(Segment(signs[action], ground))
            else:
                cells.append(Segment(" " if palette.coloured else SHADES[max(level, 0)], ground))
        lines.append(list(Segment.simplify(cells)))
    return _with_axes(found, lines, width, palette)


def _path_ink(ground: Style, palette: Palette) -> Style:
    """Dark on a light ground, and light on a dark one."""
    dark = sum(ground.color.get_truecolor()) > 384 if ground.color else palette.dark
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
        # The name runs down the axis, a letter to a row, where it is too long for the gutter.
        parts = [upward] if len(upward) < GUTTER else list(upward[: len(lines) - 2])
        first = (len(lines) - len(parts)) // 2
        labels[first : first + len(parts)] = parts
        labels[0], labels[-1] = top, bottom
    between = max(width - len(left) - len(right), 0)
    name = fitted(across, max(between - 2, 0)).strip().center(between)
    gutters = (Segment(fitted(label.rjust(GUTTER - 1), GUTTER - 1) + " ", dim) for label in labels)
    return [
        *([gutter, *line] for gutter, line in zip(gutters, lines, strict=True)),
        [Segment(" " * GUTTER + left + name + right, dim)],
    ]


def learned_heat(found: ValueMap) -> Heat:
    return Heat.of(np.where(found.known, found.estimate.values, np.nan))


def sign_marks(names: Sequence[str], palette: Palette) -> Lines:
    pairs = zip(action_signs(names), names, strict=True)
    return [
        [Segment(sign, palette.styles["bold"]), Segment(f" {name}", palette.styles["dim"])]
        for sign, name in pairs
        if sign != name
    ]
