"""A grid world: its map, to watch, select from and paint on."""

import math
from dataclasses import dataclass, replace

from rich.segment import Segment
from textual.message import Message

from rltui.formatting import number
from rltui.render.terminal.lines import Line, Lines, key_hints, mark, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map.grid import draw_grid
from rltui.render.terminal.state_map.grid_marks import grid_marks
from rltui.render.terminal.state_map.painting import legend_of
from rltui.render.terminal.state_map.zoom import (
    ZOOMS,
    Window,
    Zoom,
    cell_size,
    fitting_zoom,
    grid_layout,
    window_on,
)
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture, bias_text, with_scale
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.views.frame import View
from rltui.views.layouts import GridLayout
from rltui.views.state_map import StateMap
from rltui.worlds.spaces import Cell

ARROW_KEYS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


@dataclass
class CellPointed(Message):
    cell: Cell


class GridPicture(Picture):
    def __init__(self) -> None:
        super().__init__()
        self.zoom: Zoom | None = None  # None: as large as fits.
        self._zoomed: object = None  # The document that `zoom` is for.
        self._window: Window | None = None
        self._corner: Cell = (0, 0)
        self._kept: Cell | None = None
        self._fitting = ZOOMS[0]
        self._size = 0, 0
        self._shape = 0, 0

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        return snapshot.frame.views() if isinstance(snapshot.frame.layout, GridLayout) else {}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        state_map = run.state_map(view)
        self._window = window = self._window_on(run, state_map, width, height)
        zoom = window.zoom
        state_map = window.cropped(replace(state_map, steady=not run.can_follow() and bool(zoom.stride)))
        self.visible = grid_layout(state_map).states if zoom.stride <= 2 else None
        lines = draw_grid(state_map, window, palette)
        marks = grid_marks(state_map, zoom, palette)
        if view is View.ERROR and snapshot.score:
            marks.insert(1, [Segment(bias_text(snapshot.score))])
        if routes := set(state_map.marks.routes.values()):  # The line below is taken by what is said of them.
            legend = [part for line in marks[: len(routes)] for part in (Segment(" "), *line)]
            return Drawing(lines, "Paths", legend[1:])
        marks = _context(snapshot, state_map, window, view, palette) + marks
        drawing = Drawing(lines, run.frame.views()[view], [], _caption(snapshot, view, palette), marks)
        return with_scale(drawing, legend_of(state_map, palette), width)

    def _window_on(self, run: RunView, state_map: StateMap, width: int, height: int) -> Window:
        layout = grid_layout(state_map)
        self._shape = shape = layout.world.shape
        if self._zoomed is not run.snapshot.document:
            self.zoom = None
            self._zoomed = run.snapshot.document
        if (width, height) != self._size:
            self._size = width, height
            self._kept = None
        self._fitting = fitting_zoom(state_map, width, height)
        if self._fitting.stride and (cell := cell_size(shape, width, 2 * height)).width > 1:
            self._fitting = Zoom(cell.width, 1)  # Scrolling a little is better than losing the arrows.
        zoom = self.zoom or self._fitting
        if state_map.by_action and zoom.area < self._fitting.area:
            zoom = self._fitting

        marks = state_map.marks
        keep = (
            layout.cell_of(marks.agent if marks.agent >= 0 else marks.updated) if run.can_follow() else None
        )
        if run.inspecting or run.mode == "edit":
            keep = run.cursor
        # Only a move brings it back into sight, so that the wheel can scroll away from it.
        window = window_on(shape, zoom, width, height, self._corner, keep if keep != self._kept else None)
        self._corner = window.rows.start, window.columns.start
        self._kept = keep
        return window

    def turn_zoom(self, inward: bool) -> None:
        if self._window is None:
            return
        window = self._window
        ladder = sorted({*ZOOMS, self._fitting}, key=lambda zoom: zoom.area)
        whole = (len(window.rows), len(window.columns)) == self._shape
        larger = [zoom for zoom in ladder if zoom.area > window.zoom.area]
        smaller = [
            zoom for zoom in ladder if zoom.area < window.zoom.area and not (whole and window.zoom.stride)
        ]
        zoom = (larger[:1] if inward else smaller[-1:]) or [window.zoom]
        self.zoom = None if zoom[0] == self._fitting else zoom[0]
        self._kept = None

    def press(self, run: RunView, key: str) -> Message | None:
        window = self._window
        cursor = run.cursor
        if window is None:
            return None
        height, width = len(window.rows), len(window.columns)
        pages = {"pageup": (-height, 0), "pagedown": (height, 0), "home": (0, -width), "end": (0, width)}
        down, right = pages.get(key) or (step * (window.zoom.stride or 1) for step in ARROW_KEYS[key])
        return CellPointed((cursor[0] + down, cursor[1] + right) if cursor else self._kept or self._corner)

    def click(self, x: int, y: int) -> Message | None:
        cell = self._window and self._window.cell_at(x, y)
        return CellPointed(cell) if cell else None

    def scroll(self, rows: int) -> None:
        if self._window:
            self._corner = (self._corner[0] + rows * math.ceil(len(self._window.rows) / 12), self._corner[1])


def _context(snapshot: Snapshot, state_map: StateMap, window: Window, view: View, palette: Palette) -> Lines:
    """Which values are on show, and which part of the map."""
    layout = grid_layout(state_map)
    world = layout.world
    texts = []
    if world.states.layers > 1:
        texts.append(world.states.layer_name(layout.layer))
    if world.changes:
        texts.append(f"map {world.stage(layout.step) + 1} of {len(world.changes) + 1}")
    if (len(window.rows), len(window.columns)) != world.shape:
        texts.append("part of the {}x{} map".format(*world.shape))
    if window.zoom.stride > 1:
        hidden = "" if world.edges is None else ", thin walls hidden"
        texts.append(f"zoom 1:{window.zoom.stride}{hidden}")
    marks = [[Segment(printable(text))] for text in texts]
    if snapshot.overlay and state_map.marks.overlay:
        marks.append(mark(Segment("▆", palette.styles["hidden"]), snapshot.overlay.label, palette))
    if any(world.wind):
        marks.append(mark(Segment("↑1", palette.styles["accent"]), "wind", palette))
    if view in (View.ERROR, View.EXACT) and snapshot.algorithm.aim == "on-policy" and snapshot.exact:
        other = "ε-greedy" if snapshot.exact.is_q_star else "Q*"
        marks.append(key_hints([("ctrl+p", f"score against {other}")], palette))
    return marks


def _caption(snapshot: Snapshot, view: View, palette: Palette) -> Line:
    if snapshot.exact and view is View.EXACT and snapshot.algorithm.is_prediction:
        return [Segment(f"start value {number(snapshot.exact.solution.start_value)}", palette.styles["dim"])]
    return []
