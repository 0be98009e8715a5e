"""The world itself: a grid to watch, select from and paint on, or a table."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.events import MouseDown, MouseEvent, MouseMove, MouseUp
from textual.message import Message

from rltui.formatting import number
from rltui.render.grid import Window, draw_grid, fitting_zoom, legend, window_on
from rltui.render.lines import Line, key_hints
from rltui.render.scene import ZOOMS, Cell, Scene, Zoom
from rltui.tui.pane import MOVES, Drawing
from rltui.tui.panes.base import AppPane, StateSelected
from rltui.tui.panes.scenes import bias_text, scene_for, view_titles
from rltui.tui.panes.tables import StateList
from rltui.tui.state import AppState, ZoomRequested
from rltui.worlds.grid.world import GridWorld

FOLLOWED_SPEED = 100
_STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_VI_KEYS = {"k": "up", "j": "down", "h": "left", "l": "right"}
_DIAGONALS = {"home": "up-left", "pageup": "up-right", "end": "down-left", "pagedown": "down-right"}


class GridPane(AppPane):
    """The world. Its keys move the cursor, or the agent when the user drives."""

    can_focus = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"press('{key}')", show=False) for key in (*_STEPS, *_DIAGONALS, *_VI_KEYS, *"123456789")
    ]

    @dataclass
    class Pointed(Message):
        cell: Cell

    @dataclass
    class Dragged(Message):
        cells: list[Cell]
        first: bool  # The button has just gone down.
        erases: bool

    @dataclass
    class Driven(Message):
        action: str

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state, "grid")
        self.zoom: Zoom | None = None  # None: as large as fits.
        self._zoomed: object = None  # The document that `zoom` is for.
        self._window: Window | None = None
        self._corner: Cell = (0, 0)
        self._kept: Cell | None = None
        self._dragged_from: Cell | None = None
        self._fitting = ZOOMS[0]
        self._list = StateList(app_state)

    def draw(self, width: int, height: int) -> Drawing:
        app_state, world, titles = (
            self.app_state,
            self.app_state.snapshot.world,
            view_titles(self.app_state.snapshot),
        )
        view = app_state.view if app_state.view in titles else "values"
        if not isinstance(world, GridWorld) or (view == "table" and app_state.mode != "edit"):
            self._window = None
            return self._list.draw(width, height, self.palette, titles[view], self._verdict())
        if self._zoomed is not app_state.document:
            self.zoom, self._zoomed = None, app_state.document
        scene = scene_for(app_state, world, view)
        self._fitting = fitting_zoom(scene, width, height)
        zoom = self.zoom or self._fitting
        if scene.by_action and zoom.area < self._fitting.area:
            zoom = self._fitting
        watched = not app_state.snapshot.running or app_state.snapshot.speed <= FOLLOWED_SPEED
        subject = scene.cell_of(scene.agent if scene.agent >= 0 else scene.updated) if watched else None
        keep = app_state.cursor if app_state.inspecting or app_state.mode == "edit" else subject
        # Only a move brings it back into sight, so that the wheel can scroll away from it.
        self._window = window = window_on(
            scene, zoom, width, height, self._corner, keep if keep != self._kept else None
        )
        self._corner, self._kept = (window.rows.start, window.columns.start), keep
        scene = window.frame(scene)
        key = legend(scene, self.palette)
        footer = key + [Segment("  ")] * bool(key) + self._caption(view)
        title = {"edit": "Editing", "drive": "Driving"}.get(app_state.mode, titles[view])
        return Drawing(
            draw_grid(scene, window, self.palette),
            title,
            self._switch(view) or self._whereabouts(scene, window),
            footer,
        )

    def on_zoom_requested(self, message: ZoomRequested) -> None:
        if self._window is None:
            return
        window, ladder = self._window, sorted({*ZOOMS, self._fitting}, key=lambda zoom: zoom.area)
        whole = (len(window.rows), len(window.columns)) == self.app_state.grid.shape
        larger = [zoom for zoom in ladder if zoom.area > window.zoom.area]
        smaller = [
            zoom for zoom in ladder if zoom.area < window.zoom.area and not (whole and window.zoom.stride)
        ]
        zoom = (larger[:1] if message.inward else smaller[-1:]) or [window.zoom]
        self.zoom, self._kept = None if zoom[0] == self._fitting else zoom[0], None
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Letters move only in the editor, and digits only drive."""
        key, mode = str(parameters[0]) if parameters else "", self.app_state.mode
        return mode == "edit" if key in _VI_KEYS else mode == "drive" or not key.isdigit()

    def action_press(self, key: str) -> None:
        key, window, cursor = _VI_KEYS.get(key, key), self._window, self.app_state.cursor
        if self.app_state.mode == "drive":
            snapshot = self.app_state.snapshot
            offered = snapshot.world.action_names(snapshot.agent_state or 0)
            named = (
                {name: name for name in _STEPS} | _DIAGONALS | dict(zip("123456789", offered, strict=False))
            )
            if key in named:
                self.post_message(self.Driven(named[key]))
        elif window is None:
            if key in MOVES:
                self.post_message(StateSelected(self._list.state_after(MOVES[key])))
        else:
            height, width = len(window.rows), len(window.columns)
            pages = {"pageup": (-height, 0), "pagedown": (height, 0), "home": (0, -width), "end": (0, width)}
            down, right = pages.get(key) or (step * (window.zoom.stride or 1) for step in _STEPS[key])
            self.post_message(
                self.Pointed((cursor[0] + down, cursor[1] + right) if cursor else self._kept or self._corner)
            )

    def move(self, rows: int) -> None:
        if self._window is None:
            self._list.scroll_by(rows)
        else:
            self._corner = (self._corner[0] + rows * math.ceil(len(self._window.rows) / 12), self._corner[1])

    def on_resize(self) -> None:
        self._kept = None

    def on_mouse_down(self, event: MouseDown) -> None:
        if self._window is None:
            self.post_message(StateSelected(self._list.state_in_row(event.y - 1)))
        self._dragged_from = None
        self._touch(event)

    def on_mouse_move(self, event: MouseMove) -> None:
        if event.button and self._dragged_from:
            self._touch(event)

    def on_mouse_up(self, event: MouseUp) -> None:
        self._dragged_from = None

    def _touch(self, event: MouseEvent) -> None:
        cell = self._window and self._window.cell_at(event.x - 1, event.y - 1)
        if not cell or cell == self._dragged_from:
            return
        start = self._dragged_from or cell
        # A quick drag skips cells, so the line between its reports is filled in.
        count = max(abs(cell[0] - start[0]), abs(cell[1] - start[1])) + 1
        cells = [
            (row, column) for row, column in np.linspace(start, cell, count).round().astype(int).tolist()
        ]
        self.post_message(self.Pointed(cell))
        self.post_message(self.Dragged(cells, self._dragged_from is None, event.button == 3))
        self._dragged_from = cell

    def _switch(self, view: str) -> Line:
        snapshot = self.app_state.snapshot
        if (
            view not in ("error", "exact")
            or snapshot.algorithm.aim != "on-policy"
            or snapshot.reference is None
        ):
            return []
        return key_hints([("*", "ε-greedy" if snapshot.reference.label == "Q*" else "Q*")], self.palette)

    def _whereabouts(self, scene: Scene, window: Window) -> Line:
        world, parts = scene.world, []
        if world.items:
            parts.append(f"carrying {', '.join(world.carried(scene.inventory)) or 'nothing'}")
        if world.changes:
            parts.append(f"map {world.stage(scene.step) + 1} of {len(world.changes) + 1}")
        for name, span, size in zip(
            ("rows", "columns"), (window.rows, window.columns), world.shape, strict=True
        ):
            parts += [f"{name[:3]} {span.start}-{span[-1]}"] if len(span) < size else []
        if window.zoom.stride > 1:
            parts.append(f"1:{window.zoom.stride}")
        overlay = self.app_state.snapshot.overlay
        hidden = (
            [Segment(f"▆ {overlay.label}", self.palette.styles["hidden"])]
            if overlay and scene.overlay
            else []
        )
        return (
            [Segment("  ".join(parts) + "  " * bool(hidden), self.palette.styles["dim"]), *hidden]
            if parts
            else hidden
        )

    def _caption(self, view: str) -> Line:
        snapshot, dim = self.app_state.snapshot, self.palette.styles["dim"]
        if snapshot.reference and view == "exact":
            return [Segment(f"the start is worth {number(snapshot.reference.solution.start_value)}", dim)]
        if snapshot.score and view == "error":
            return [Segment(bias_text(snapshot.score), dim), Segment("  ✗ is a wrong arrow", dim)]
        return self._verdict()

    def _verdict(self) -> Line:
        snapshot, styles = self.app_state.snapshot, self.palette.styles
        score, reference, greedy = snapshot.score, snapshot.reference, snapshot.greedy
        if score is None or reference is None:
            return [Segment("no exact answer" if snapshot.evaluator else "solving exactly…", styles["dim"])]
        if snapshot.algorithm.aim == "policy":
            return [Segment(f"RMS error {number(score.rms_error)}", styles["dim"])]
        best = "optimal" if reference.label == "Q*" else reference.label
        text = f"{score.right_count:,} of {score.counted:,} {'arrows ' * (best == 'optimal')}{best}"
        if greedy and not greedy.exact:  # The arrows are then only a sample of the policy.
            text = f"greedy value {number(greedy.value)} by rollouts"
        elif greedy and self.outer_size.width > 74:
            text += f"  greedy value {number(greedy.value)}"
        return [Segment(text, styles["good" if score.right_count == score.counted else "dim"])]
