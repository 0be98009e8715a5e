"""The world itself: a grid to watch, select from and paint on, or a table."""

import math

import numpy as np
from rich.segment import Segment
from textual.events import Key, MouseDown, MouseEvent, MouseMove, MouseUp

from rltui.algorithms.wording import number
from rltui.runs.session import Session
from rltui.tui.actions.editing import paint
from rltui.tui.commands import perform
from rltui.tui.desk import Desk
from rltui.tui.pane import MOVES, Drawing
from rltui.tui.panes.base import DeskPane
from rltui.tui.panes.tables import StateList
from rltui.tui.scenes import inventory_shown, leaning, scene_for, view_titles
from rltui.views.grid import Window, draw_grid, fitting_zoom, legend, window_on
from rltui.views.lines import Line, key_hints
from rltui.views.scene import ZOOMS, Cell, Scene, Zoom
from rltui.worlds.grid import GridWorld

FOLLOWED_SPEED = 100
_STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_VI_KEYS = {"k": "up", "j": "down", "h": "left", "l": "right"}
_DIAGONALS = {"home": "up-left", "pageup": "up-right", "end": "down-left", "pagedown": "down-right"}


class GridPane(DeskPane):
    can_focus = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "grid")
        self.zoom: Zoom | None = None  # None: as large as fits.
        self._window: Window | None = None
        self._corner: Cell = (0, 0)
        self._kept: Cell | None = None
        self._dragged_from: Cell | None = None
        self._fitting = ZOOMS[0]
        self._stroke_made = False  # This drag has already made an edit, which the rest of it joins.
        self._list = StateList(desk)

    def draw(self, width: int, height: int) -> Drawing:
        desk, world, titles = self.desk, self.desk.snapshot.world, view_titles(self.desk.snapshot)
        view = desk.view if desk.view in titles else "values"
        if not isinstance(world, GridWorld) or (view == "table" and desk.mode != "edit"):
            self._window = None
            return self._list.draw(width, height, self.palette, titles[view], self._verdict())
        scene = scene_for(desk, world, view)
        self._fitting = fitting_zoom(scene, width, height)
        zoom = self.zoom or self._fitting
        if scene.by_action and zoom.area < self._fitting.area:
            zoom = self._fitting
        watched = not desk.snapshot.running or desk.snapshot.speed <= FOLLOWED_SPEED
        subject = scene.cell_of(scene.agent if scene.agent >= 0 else scene.updated) if watched else None
        keep = desk.cursor if desk.inspecting or desk.mode == "edit" else subject
        # Only a move brings it back into sight, so that the wheel can scroll away from it.
        self._window = window = window_on(
            scene, zoom, width, height, self._corner, keep if keep != self._kept else None
        )
        self._corner, self._kept = (window.rows.start, window.columns.start), keep
        scene = window.frame(scene)
        key = legend(scene, self.palette)
        footer = key + [Segment("  ")] * bool(key) + self._caption(view)
        title = {"edit": "Editing", "drive": "Driving"}.get(desk.mode, titles[view])
        return Drawing(
            draw_grid(scene, window, self.palette),
            title,
            self._switch(view) or self._whereabouts(scene, window),
            footer,
        )

    def step_zoom(self, inward: bool) -> None:
        if self._window is None:
            return
        window, ladder = self._window, sorted({*ZOOMS, self._fitting}, key=lambda zoom: zoom.area)
        whole = (len(window.rows), len(window.columns)) == self.desk.grid.shape
        larger = [zoom for zoom in ladder if zoom.area > window.zoom.area]
        smaller = [
            zoom for zoom in ladder if zoom.area < window.zoom.area and not (whole and window.zoom.stride)
        ]
        zoom = (larger[:1] if inward else smaller[-1:]) or [window.zoom]
        self.zoom, self._kept = None if zoom[0] == self._fitting else zoom[0], None

    def press(self, event: Key) -> bool:
        desk, window = self.desk, self._window
        key = _VI_KEYS.get(event.key, event.key) if desk.mode == "edit" else event.key
        if desk.mode == "drive":
            return self._drive(event)
        if window is None:
            return key in MOVES and self._list.select_by(MOVES[key])
        rows, columns = len(window.rows), len(window.columns)
        pages = {"pageup": (-rows, 0), "pagedown": (rows, 0), "home": (0, -columns), "end": (0, columns)}
        if key not in _STEPS | pages:
            return False
        down, right = pages.get(key) or (step * (window.zoom.stride or 1) for step in _STEPS[key])
        row, column = desk.cursor or self._kept or self._corner
        self.point_at((row + down, column + right) if desk.cursor else (row, column))
        return True

    def move(self, rows: int) -> bool:
        if self._window is None:
            self._list.scroll_by(rows)
        else:
            self._corner = (self._corner[0] + rows * math.ceil(len(self._window.rows) / 12), self._corner[1])
        return True

    def point_at(self, cell: Cell) -> None:
        desk, world = self.desk, self.desk.snapshot.world
        if isinstance(world, GridWorld):
            row, column = (max(0, min(at, size - 1)) for at, size in zip(cell, world.shape, strict=True))
            desk.cursor = row, column
            desk.select(world.state_at(row, column, inventory_shown(desk, world)))

    def on_resize(self) -> None:
        self._kept = None

    def on_mouse_down(self, event: MouseDown) -> None:
        if self._window is None:
            self._list.select_row(event.y - 1)
            self.desk.screen.paint()
        self._dragged_from, self._stroke_made = None, False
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
        start, merge = self._dragged_from or cell, self._stroke_made
        # A quick drag skips cells, so the line between its reports is filled in.
        count = max(abs(cell[0] - start[0]), abs(cell[1] - start[1])) + 1
        cells = [
            (row, column) for row, column in np.linspace(start, cell, count).round().astype(int).tolist()
        ]
        self._dragged_from = cell
        self.point_at(cell)
        if self.desk.mode == "edit":
            before = self.desk.document.world
            perform(
                self.desk, lambda desk: paint(desk, cells, "." if event.button == 3 else desk.brush, merge)
            )
            self._stroke_made |= self.desk.document.world is not before
        self.desk.screen.paint()

    def _drive(self, event: Key) -> bool:
        snapshot = self.desk.snapshot
        offered = snapshot.world.action_names(snapshot.place or 0)
        numbered = {str(digit): name for digit, name in enumerate(offered[:9], 1)}
        action = event.key if event.key in _STEPS else (_DIAGONALS | numbered).get(event.key)
        if action:
            self.desk.inspecting = False
            self.desk.send(Session.drive, action)
        return action is not None

    def _switch(self, view: str) -> Line:
        snapshot = self.desk.snapshot
        if view not in ("error", "exact") or snapshot.algorithm.aim != "on-policy" or snapshot.truth is None:
            return []
        return key_hints([("*", "ε-greedy" if snapshot.truth.label == "Q*" else "Q*")], self.palette)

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
        overlay = self.desk.snapshot.overlay
        hidden = (
            [Segment(f"▆ {overlay.label}", self.palette.inks["hidden"])] if overlay and scene.overlay else []
        )
        return (
            [Segment("  ".join(parts) + "  " * bool(hidden), self.palette.inks["dim"]), *hidden]
            if parts
            else hidden
        )

    def _caption(self, view: str) -> Line:
        snapshot, dim = self.desk.snapshot, self.palette.inks["dim"]
        if snapshot.truth and view == "exact":
            return [Segment(f"the start is worth {number(snapshot.truth.solution.start_value)}", dim)]
        if snapshot.score and view == "error":
            return [Segment(leaning(snapshot.score), dim), Segment("  ✗ is a wrong arrow", dim)]
        return self._verdict()

    def _verdict(self) -> Line:
        snapshot, inks = self.desk.snapshot, self.palette.inks
        score, truth, greedy = snapshot.score, snapshot.truth, snapshot.review.greedy
        if score is None or truth is None:
            return [Segment("no exact answer" if snapshot.answer else "solving exactly…", inks["dim"])]
        if snapshot.algorithm.aim == "policy":
            return [Segment(f"RMS error {number(score.rms_error)}", inks["dim"])]
        best = "optimal" if truth.label == "Q*" else truth.label
        text = f"{score.right_count:,} of {score.counted:,} {'arrows ' * (best == 'optimal')}{best}"
        if greedy and not greedy.exact:  # The arrows are then only a sample of the policy.
            text = f"greedy value {number(greedy.value)} by rollouts"
        elif greedy and self.outer_size.width > 74:
            text += f"  greedy value {number(greedy.value)}"
        return [Segment(text, inks["good" if score.right_count == score.counted else "dim"])]
