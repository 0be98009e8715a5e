"""The history screen: how one state came by its values."""

from typing import ClassVar

from textual.binding import BindingType
from textual.geometry import Region

from rltui.render.lines import Lines
from rltui.session import navigation
from rltui.tui.commands.why import show_state
from rltui.tui.keymap import HISTORY, bindings
from rltui.tui.panes.history import ChangesPane, MapPane, UpdatePane, ValuesPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.screens.placed import PlacedScreen
from rltui.tui.state import AppState


class HistoryScreen(PlacedScreen):
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = bindings(HISTORY)
    mode = "history"

    def __init__(self, app_state: AppState) -> None:
        self.world = MapPane(app_state) if app_state.snapshot.value_map else WorldPane(app_state)
        panes = (
            UpdatePane(app_state, "update"),
            ValuesPane(app_state, "values"),
            ChangesPane(app_state, "changes"),
        )
        super().__init__(app_state, StatusLine(app_state, "status"), self.world, *panes)

    def regions(self, body: Region) -> dict[str, Region]:
        top, bottom = body.split_horizontal(body.height - min(max(body.height // 3, 8), 14))
        left = body.width * 2 // 5 + 2
        return dict(
            zip(
                ("grid", "values", "changes", "update"),
                (*top.split_vertical(left), *bottom.split_vertical(left)),
                strict=True,
            )
        )

    def marks(self) -> Lines:
        return self.world.marks

    def fit_panes(self) -> None:
        app_state, selected = self.app_state, self.app_state.snapshot.selected
        settled = app_state.snapshot.commands_done == app_state.worker.commands_sent
        if settled and isinstance(selected, int) and selected != app_state.selected:  # The session moved it.
            show_state(app_state, selected)
        app_state.inspecting = True  # The map follows the cursor, and not the agent.
        super().fit_panes()

    def on_changes_pane_clicked(self, message: ChangesPane.Clicked) -> None:
        self.app_state.send(navigation.go_to_update, message.step)

    def on_map_pane_moved(self, message: MapPane.Moved) -> None:
        self.app_state.send(navigation.move_on_map, message.right, message.up)

    def on_map_pane_clicked(self, message: MapPane.Clicked) -> None:
        self.app_state.send(navigation.select_on_map, message.x, message.y)
