"""A small table as a diagram: its states in a row of boxes, with arrows above and below them."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.formatting import short
from rltui.render.canvas import Canvas
from rltui.render.lines import Lines, fitted, mark
from rltui.render.palette import Palette
from rltui.render.plots import TIED, Plot, Plotted
from rltui.worlds.arrows import Arrow, arrows_of

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_LINES = " │││─╯╮┤─╰╭├─┴┬┼"  # By the sides that a line touches.
_BOX_HEIGHT, _WIDEST_BOX, _NARROWEST_BOX = 5, 16, 5
Lane = list[list[Arrow]]  # Groups of arrows. Those of a group share a source, and one horizontal line.


def draw_diagram(plot: Plot, width: int, height: int, palette: Palette) -> Plotted:
    """If the arrows do not all fit, only those from the state in focus are drawn."""
    world, arrows = plot.world, arrows_of(plot.world)
    pitch = min(width // world.size, 52)
    box = min(max(pitch // 2, min(pitch - 2, 11)), _WIDEST_BOX)
    if box < _NARROWEST_BOX or height < _BOX_HEIGHT + 2:
        return Plotted(
            Canvas(0, 0), [], [[Segment("There is no room for the diagram; press v for the list.")]]
        )
    most = min((height - _BOX_HEIGHT) // 2, (box - 2) // 2)
    focus = max(plot.cursor if plot.cursor >= 0 else plot.agent, 0)
    sides = _lanes([[arrow] for arrow in arrows], most)
    whole = sides is not None
    if sides is None:
        own = [arrow for arrow in arrows if arrow.source == focus]
        # Arrows with one label share a line or, failing that, those that the policy takes and the rest.
        kinds: list[Callable[[Arrow], Any]] = [lambda one: one.label, partial(_taken, plot)]
        sides = next(
            filter(
                None,
                (_lanes([list(g) for _, g in groupby(sorted(own, key=kind), kind)], most) for kind in kinds),
            )
        )
    above, below = sides if whole else ([*sides[0], *[[]] * most][:most], [*sides[1], *[[]] * most][:most])
    gap = 1 + (2 * (len(above) + len(below)) + _BOX_HEIGHT <= height)
    top = len(above) * gap
    canvas = Canvas(width, top + _BOX_HEIGHT + len(below) * gap)
    lefts = (width - pitch * world.size + pitch - box) // 2 + pitch * np.arange(world.size)
    for state, left in enumerate(lefts.tolist()):
        _draw_box(canvas, plot, state, left, top, box, palette)

    touched = np.zeros(canvas.states.shape, int)
    labels = []
    for lanes, edge, outward in ((above, top, -1), (below, top + _BOX_HEIGHT - 1, 1)):
        for depth, lane in enumerate(lanes):
            row = edge + outward * gap * (depth + 1)
            for group in lane:
                style = palette.styles["accent" if _taken(plot, group[0]) else "dim"]
                # An inner lane joins a box nearer to the side that it comes from, so fewer lines cross.
                near, far = lefts + box - 2 - depth, lefts + 1 + depth
                source = group[0].source
                start = int((near if group[-1].target >= source else far)[source])
                ends = [int((far if one.target >= source else near)[one.target]) for one in group]
                _connect(canvas, touched, [start, *ends], row, edge, style)
                canvas.write(edge, start, "┴" if outward < 0 else "┬", style)
                shared = len(group) > 1 and len({arrow.label for arrow in group}) == 1
                for arrow, end in zip(group, ends, strict=True):
                    canvas.write(edge, end, "▾" if outward < 0 else "▴", style + Style(bold=True))
                    # The label goes on the stretch of line that leads to this arrow's own end.
                    before = [
                        x for x in (start, *ends) if min(start, end) <= x <= max(start, end) and x != end
                    ]
                    left, right = (max(before), end) if start < end else (end, min(before, default=end))
                    if not shared:
                        labels.append((row, left, right, arrow.label, style))
                if shared:
                    low, high = min(start, *ends), max(start, *ends)
                    text = fitted(f" {group[0].label} ", min(cell_len(group[0].label) + 2, high - low - 1))
                    canvas.write(row, (low + high + 1 - cell_len(text)) // 2, text, style)
    for row, left, right, label, style in labels:
        _label(canvas, touched[row], row, left, right, label, style)

    marks: Lines = []
    if plot.choices:
        marks.append(mark(Segment("─▸", palette.styles["accent"]), "taken by the policy", palette))
        marks.append(mark(Segment(TIED, palette.styles["bold"]), "tied actions", palette))
    if not whole:
        marks.append([Segment(f"arrows from {fitted(world.state_name(focus), 16).rstrip()} only")])
    if plot.agent >= 0:
        marks.append(mark(Segment("@", palette.tiles["agent"]), "agent", palette))
    return Plotted(canvas, plot.legend(palette), marks, np.arange(world.size)[None])


def _taken(plot: Plot, arrow: Arrow) -> bool:
    """Whether the policy takes it, and does not take every action there."""
    if plot.policy is None:
        return False
    taken = plot.policy[arrow.source, : len(plot.world.actions[arrow.source])] > 0
    return bool(taken[list(arrow.actions)].any() and (len(taken) == 1 or not taken.all()))


def _lanes(groups: list[list[Arrow]], most: int) -> tuple[list[Lane], list[Lane]] | None:
    """The lanes above and below, from the inside out; None if either side needs more than `most`."""

    def span(group: list[Arrow]) -> tuple[float, float]:
        states = [group[0].source, *(arrow.target for arrow in group)]
        # A loop, or a line with several ends, takes the whole width of its boxes.
        margin = 0.1 if len(group) == 1 and states[0] != states[1] else -0.1
        return min(states) + margin, max(states) - margin

    sides: tuple[list[Lane], list[Lane]] = [], []
    for group in sorted(groups, key=lambda group: span(group)[1] - span(group)[0]):
        low, high = span(group)
        options = []
        for side, lanes in enumerate(sides):
            free = (all(span(o)[1] < low or span(o)[0] > high for o in lane) for lane in [*lanes, []])
            depth = list(free).index(True)
            crosses_loop = any(o[0].source == o[0].target for lane in lanes[:depth] for o in lane)
            options.append((depth, crosses_loop, side != (group[0].target <= group[0].source), side))
        depth, *_, side = min(options)
        if depth >= most:
            return None
        sides[side].extend([] for _ in range(depth + 1 - len(sides[side])))
        sides[side][depth].append(group)
    return sides


def _draw_box(
    canvas: Canvas, plot: Plot, state: int, left: int, top: int, width: int, palette: Palette
) -> None:
    world, chosen, styles = plot.world, plot.choices, palette.styles
    terminal, inside = state >= len(world.actions), width - 2
    action = ""
    if chosen and chosen.tied[state]:
        action = chosen.names[chosen.first[state]] if chosen.tied[state] == 1 else TIED
    action = f"✗ {action}" if plot.wrong is not None and plot.wrong[state] else action
    value = (
        "terminal" if terminal else "" if plot.heat is None else short(plot.heat[state], min(inside, 8), 3)
    )
    fill = styles["dim"] if terminal else plot.colours(palette)[state]
    frame = styles["warning" if state == plot.cursor else "dim"]
    corners = "┏━┓┃┗┛" if state == plot.cursor else "╭─╮│╰╯"
    canvas.write(top, left, corners[0] + corners[1] * inside + corners[2], frame)
    canvas.write(top + _BOX_HEIGHT - 1, left, corners[4] + corners[1] * inside + corners[5], frame)

    def centred(text: str) -> str:
        return fitted(" " * ((inside - cell_len(text)) // 2) + text, inside)

    for line, text in enumerate((world.state_name(state), value, action), 1):
        canvas.write(top + line, left, corners[3] + " " * inside + corners[3], frame)
        canvas.write(top + line, left + 1, centred(text), fill + Style(bold=line == 1))
    if state == plot.agent:
        canvas.write(top + 1, left + 1, centred(f"@ {world.state_name(state)}"), palette.tiles["agent"])
    canvas.states[:, left : left + width] = state


def _connect(
    canvas: Canvas, touched: np.ndarray, columns: list[int], row: int, edge: int, style: Style
) -> None:
    """A horizontal line on `row`, joined to the boxes' edge at each of `columns`."""
    own = np.zeros_like(touched)
    own[row, min(columns) : max(columns)] |= _RIGHT
    own[row, min(columns) + 1 : max(columns) + 1] |= _LEFT
    own[min(row, edge) + 1 : max(row, edge), columns] = _UP | _DOWN
    own[row, columns] |= _DOWN if row < edge else _UP
    touched |= own
    canvas.glyphs[own > 0] = [_LINES[sides] for sides in touched[own > 0].tolist()]
    canvas.styles[own > 0] = style


def _label(
    canvas: Canvas, touched: np.ndarray, row: int, left: int, right: int, text: str, style: Style
) -> None:
    """On the longest clear stretch of its line or, if there is more room there, beside the line."""
    runs = [
        list(run)
        for clear, run in groupby(range(left, right), lambda x: touched[x] == _LEFT | _RIGHT)
        if clear
    ]
    stretch = max(runs, key=len, default=[])
    start, room = (stretch[0], len(stretch)) if stretch else (0, 0)
    blank = "".join("x" if glyph != " " else " " for glyph in canvas.glyphs[row].tolist())
    after, before = blank[right + 1 :], blank[:left]
    spare = len(after) - len(after.lstrip()) - 2, len(before) - len(before.rstrip()) - 2
    if cell_len(text) > room and max(spare) > room:
        shown = fitted(text, min(cell_len(text), max(spare)))
        canvas.write(row, right + 2 if spare[0] >= spare[1] else left - 1 - cell_len(shown), shown, style)
    elif room >= min(cell_len(text), 4):
        shown = f" {text} " if cell_len(text) + 2 <= room else fitted(text, min(cell_len(text), room))
        canvas.write(row, start + (room - cell_len(shown)) // 2, shown, style)
