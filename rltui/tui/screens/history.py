"""The history screen: how one state came by its values."""

from typing import ClassVar

from textual.binding import BindingType
from textual.geometry import Region

from rltui.render.terminal.lines import Lines
from rltui.tui.commands.why import show_state
from rltui.tui.keymap import HISTORY, bindings
from rltui.tui.panes.history import AnswerPane, ChangesPane, MapPane, UpdatePane, ValuesPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.screens.placed import PlacedScreen
from rltui.tui.session import navigation
from rltui.tui.state import AppState

_CELL_WIDTH = 3
_LEAST_MAP_HEIGHT = 7


class HistoryScreen(PlacedScreen):
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = bindings(HISTORY)
    mode = "history"

    def __init__(self, app_state: AppState) -> None:
        self.world = MapPane(app_state) if app_state.snapshot.plane else WorldPane(app_state)
        self.answer = AnswerPane(app_state, "answer")
        panes = (
            self.answer,
            UpdatePane(app_state, "update"),
            ValuesPane(app_state, "values"),
            ChangesPane(app_state, "changes"),
        )
        super().__init__(app_state, StatusLine(app_state, "status"), self.world, *panes)

    def regions(self, body: Region) -> dict[str, Region]:
        """The answer is on top. Below it are the map and the changes, beside the values and the update."""
        answer, body = body.split_horizontal(self.answer.rows(body.width))
        world = self.app_state.snapshot.world
        width = body.width * 2 // 5 + 2
        lower = min(max(body.height // 3, 8), 14)
        height = body.height - lower
        if shape := world.states.map_shape:
            rows, columns = shape
            width = max(width, min(_CELL_WIDTH * columns + 4, body.width // 2))
            tall = min(
                max((width - 5) // columns // 2, 1), 3
            )  # Cells are about twice as wide as they are tall.
            height = min(max(tall * rows + 3, _LEAST_MAP_HEIGHT), max(height, rows + 3), body.height - 3)
        left, right = body.split_vertical(width)
        grid, changes = left.split_horizontal(height)
        values, update = right.split_horizontal(body.height - lower)
        return {"answer": answer, "grid": grid, "changes": changes, "values": values, "update": update}

    def marks(self) -> Lines:
        return self.world.marks

    def fit_panes(self) -> None:
        app_state = self.app_state
        selected = self.app_state.snapshot.selected
        # The session may have moved the cursor.
        if app_state.settled and isinstance(selected, int) and selected != app_state.selected:
            show_state(app_state, selected)
        app_state.inspecting = True  # The map follows the cursor, and not the agent.
        super().fit_panes()

    def on_changes_pane_clicked(self, message: ChangesPane.Clicked) -> None:
        self.app_state.send(navigation.go_to_update, message.step)

    def on_map_pane_moved(self, message: MapPane.Moved) -> None:
        self.app_state.send(navigation.move_on_map, message.right, message.up)

    def on_map_pane_clicked(self, message: MapPane.Clicked) -> None:
        self.app_state.send(navigation.select_on_map, message.x, message.y)
