"""The live table of values beside a grid."""

from textual.events import Click

from rltui.tui.pane import MOVE_BINDINGS, Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.pictures.state_list import StateList
from rltui.tui.state import AppState, StateSelected


class TablePane(AppPane):
    can_focus = True
    BINDINGS = MOVE_BINDINGS

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state, "table")
        self._list = StateList(app_state)

    def draw(self, width: int, height: int) -> Drawing:
        title = "Q-table" if self.app_state.snapshot.estimate.q is not None else "Table of values"
        return self._list.draw(width, height, self.palette, title, [])

    def move(self, rows: int) -> None:
        self._list.scroll_by(rows)

    def on_click(self, event: Click) -> None:
        self.post_message(StateSelected(self._list.state_in_row(event.y - 1)))
