"""The main pane: a picture of the world, and the keys that drive the agent."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from textual.binding import Binding, BindingType
from textual.events import MouseDown, MouseEvent, MouseMove, MouseUp
from textual.message import Message

from rltui.render.terminal.environment import draw_environment
from rltui.render.terminal.lines import Lines, beside, width_of
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.verdict import verdict
from rltui.tui.pictures.base import Picture
from rltui.tui.pictures.catalogue import PICTURES, views_of
from rltui.tui.pictures.grid import ARROW_KEYS, CellPointed, GridPicture
from rltui.tui.state import AppState, StateChanged, ZoomRequested
from rltui.worlds.spaces import Cell

_DIAGONALS = {"home": "up-left", "pageup": "up-right", "end": "down-left", "pagedown": "down-right"}


class WorldPane(AppPane):
    """The world. Its keys move the cursor, or the agent when the user drives."""

    can_focus = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"press('{key}')", show=False) for key in (*ARROW_KEYS, *_DIAGONALS, *"123456789")
    ]

    @dataclass
    class Dragged(Message):
        cells: list[Cell]
        first: bool  # The button has just gone down.
        erases: bool

    @dataclass
    class Driven(Message):
        action: str

    def __init__(self, app_state: AppState, id: str = "grid") -> None:
        super().__init__(app_state, id)
        self._pictures = {picture: picture() for picture in PICTURES}
        self.picture: Picture = self._pictures[GridPicture]
        self.marks: Lines = []
        self._indent = 0  # The columns to the left of the picture.
        self._dragged_from: Cell | None = None

    def draw(self, width: int, height: int) -> Drawing:
        run = self.run_view
        views = views_of(run.snapshot)
        view = run.view
        if view not in views or (run.mode == "edit" and views[view][0] is not GridPicture):
            view = next(iter(views))
        kind, title = views[view]
        self.picture = self._pictures[kind]
        room = width * 2 // 5 if kind.beside_environment else 0
        side = draw_environment(run.snapshot.rendering, room, height, self.palette)
        self._indent = width_of(side) + 1 if side else 0
        drawing = self.picture.draw(run, view, width - self._indent, height, self.palette)
        if side:
            drawing.lines = beside(side, drawing.lines)
        drawing.title = {"edit": "Editing", "drive": "Driving"}.get(run.mode, drawing.title or title)
        drawing.footer = drawing.footer or verdict(run.snapshot, width, self.palette)
        self.marks = drawing.marks
        return drawing

    def on_resize(self) -> None:
        self.screen.post_message(StateChanged())  # The marks depend on the size of the cells.

    def on_zoom_requested(self, message: ZoomRequested) -> None:
        if isinstance(self.picture, GridPicture):
            self.picture.turn_zoom(message.inward)
            self.screen.post_message(StateChanged())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Digits only drive."""
        key = str(parameters[0]) if parameters else ""
        return self.app_state.mode == "drive" or not key.isdigit()

    def action_press(self, key: str) -> None:
        snapshot = self.app_state.snapshot
        if self.app_state.mode == "drive":
            offered = snapshot.world.action_names(snapshot.agent_state or 0)
            named = (
                {name: name for name in ARROW_KEYS}
                | _DIAGONALS
                | dict(zip("123456789", offered, strict=False))
            )
            if key in named:
                self.post_message(self.Driven(named[key]))
        elif message := self.picture.press(self.run_view, key):
            self.post_message(message)

    def move(self, rows: int) -> None:
        self.picture.scroll(rows)

    def on_mouse_down(self, event: MouseDown) -> None:
        self._dragged_from = None
        self._touch(event)

    def on_mouse_move(self, event: MouseMove) -> None:
        if event.button and self._dragged_from:
            self._touch(event)

    def on_mouse_up(self, event: MouseUp) -> None:
        self._dragged_from = None

    def _touch(self, event: MouseEvent) -> None:
        message = self.picture.click(event.x - 1 - self._indent, event.y - 1)
        if message:
            self.post_message(message)
        if not isinstance(message, CellPointed) or message.cell == self._dragged_from:
            return
        start = self._dragged_from or message.cell
        cell = message.cell
        # A quick drag skips cells, so the line between its reports is filled in.
        count = max(abs(cell[0] - start[0]), abs(cell[1] - start[1])) + 1
        cells = [
            (row, column) for row, column in np.linspace(start, cell, count).round().astype(int).tolist()
        ]
        self.post_message(self.Dragged(cells, self._dragged_from is None, event.button == 3))
        self._dragged_from = cell
