"""A grid world: its map, to watch, select from and paint on."""

import math
from dataclasses import dataclass, replace

from rich.segment import Segment
from textual.message import Message

from rltui.formatting import number
from rltui.render.grid import Window, cell_size, draw_grid, fitting_zoom, window_on
from rltui.render.lines import Line, Lines, key_hints, mark, printable
from rltui.render.marks import grid_marks
from rltui.render.palette import Palette
from rltui.render.scene import ZOOMS, Cell, Scene, Zoom
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture, can_follow, with_scale
from rltui.tui.pictures.scenes import bias_text, scene_for, view_titles
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld

STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


@dataclass
class CellPointed(Message):
    cell: Cell


class GridPicture(Picture):
    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.zoom: Zoom | None = None  # None: as large as fits.
        self._zoomed: object = None  # The document that `zoom` is for.
        self._window: Window | None = None
        self._corner: Cell = (0, 0)
        self._kept: Cell | None = None
        self._fitting, self._size, self._shape = ZOOMS[0], (0, 0), (0, 0)

    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        return view_titles(snapshot) if isinstance(snapshot.world, GridWorld) else {}

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        app_state, world = self.app_state, self.app_state.snapshot.world
        assert isinstance(world, GridWorld)
        if self._zoomed is not app_state.document:
            self.zoom, self._zoomed = None, app_state.document
        scene, self._shape = scene_for(app_state, world, view), world.shape
        if (width, height) != self._size:
            self._size, self._kept = (width, height), None
        self._fitting = fitting_zoom(scene, width, height)
        if self._fitting.stride and (cell := cell_size(world.shape, width, 2 * height)).width > 1:
            self._fitting = Zoom(cell.width, 1)  # Scrolling a little is better than losing the arrows.
        zoom = self.zoom or self._fitting
        if scene.by_action and zoom.area < self._fitting.area:
            zoom = self._fitting
        watched = can_follow(app_state.snapshot)
        subject = scene.cell_of(scene.agent if scene.agent >= 0 else scene.updated) if watched else None
        keep = app_state.cursor if app_state.inspecting or app_state.mode == "edit" else subject
        # Only a move brings it back into sight, so that the wheel can scroll away from it.
        self._window = window = window_on(
            scene, zoom, width, height, self._corner, keep if keep != self._kept else None
        )
        self._corner, self._kept = (window.rows.start, window.columns.start), keep
        scene = window.frame(replace(scene, steady=not watched and bool(zoom.stride)))
        self.visible = scene.states if zoom.stride <= 2 else None
        scale = [] if scene.heat is None else scene.scale.legend(scene.quantity, palette)
        marks = grid_marks(scene, zoom, palette)
        if view == "error" and app_state.snapshot.score:
            marks.insert(1, [Segment(bias_text(app_state.snapshot.score))])
        if scene.routes:  # The line below is taken by what is said of them.
            scale = [
                part for line in marks[: len(set(scene.routes.values()))] for part in (Segment(" "), *line)
            ]
            return Drawing(draw_grid(scene, window, palette), "Paths", scale[1:])
        marks = self._context(scene, window, view, palette) + marks
        title = self.views(app_state.snapshot)[view]
        drawing = Drawing(draw_grid(scene, window, palette), title, [], self._caption(view, palette), marks)
        return with_scale(drawing, scale, width)

    def turn_zoom(self, inward: bool) -> None:
        if self._window is None:
            return
        window, ladder = self._window, sorted({*ZOOMS, self._fitting}, key=lambda zoom: zoom.area)
        whole = (len(window.rows), len(window.columns)) == self._shape
        larger = [zoom for zoom in ladder if zoom.area > window.zoom.area]
        smaller = [
            zoom for zoom in ladder if zoom.area < window.zoom.area and not (whole and window.zoom.stride)
        ]
        zoom = (larger[:1] if inward else smaller[-1:]) or [window.zoom]
        self.zoom, self._kept = None if zoom[0] == self._fitting else zoom[0], None

    def press(self, key: str) -> Message | None:
        window, cursor = self._window, self.app_state.cursor
        if window is None:
            return None
        height, width = len(window.rows), len(window.columns)
        pages = {"pageup": (-height, 0), "pagedown": (height, 0), "home": (0, -width), "end": (0, width)}
        down, right = pages.get(key) or (step * (window.zoom.stride or 1) for step in STEPS[key])
        return CellPointed((cursor[0] + down, cursor[1] + right) if cursor else self._kept or self._corner)

    def click(self, x: int, y: int) -> Message | None:
        cell = self._window and self._window.cell_at(x, y)
        return CellPointed(cell) if cell else None

    def scroll(self, rows: int) -> None:
        if self._window:
            self._corner = (self._corner[0] + rows * math.ceil(len(self._window.rows) / 12), self._corner[1])

    def _context(self, scene: Scene, window: Window, view: str, palette: Palette) -> Lines:
        """Which values are on show, and which part of the map."""
        snapshot, world, texts = self.app_state.snapshot, scene.world, []
        if world.layers > 1:
            texts.append(world.layer_name(scene.inventory))
        if world.changes:
            texts.append(f"map {world.stage(scene.step) + 1} of {len(world.changes) + 1}")
        if (len(window.rows), len(window.columns)) != world.shape:
            texts.append("part of the {}x{} map".format(*world.shape))
        if window.zoom.stride > 1:
            texts.append(f"zoom 1:{window.zoom.stride}" + ", thin walls hidden" * (world.edges is not None))
        marks = [[Segment(printable(text))] for text in texts]
        if snapshot.overlay and scene.overlay:
            marks.append(mark(Segment("▆", palette.styles["hidden"]), snapshot.overlay.label, palette))
        if any(world.wind):
            marks.append(mark(Segment("↑1", palette.styles["accent"]), "wind", palette))
        if view in ("error", "exact") and snapshot.algorithm.aim == "on-policy" and snapshot.reference:
            other = "ε-greedy" if snapshot.reference.label == "Q*" else "Q*"
            marks.append(key_hints([("*", f"switch to {other}")], palette))
        return marks

    def _caption(self, view: str, palette: Palette) -> Line:
        snapshot, dim = self.app_state.snapshot, palette.styles["dim"]
        if snapshot.reference and view == "exact" and snapshot.algorithm.aim == "policy":
            return [Segment(f"start value {number(snapshot.reference.solution.start_value)}", dim)]
        return []
