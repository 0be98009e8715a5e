"""Any finite world as a list of its states."""

from textual.message import Message

from rltui.render.palette import Palette
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import MOVES, Drawing
from rltui.tui.pictures.base import Picture
from rltui.tui.pictures.state_list import StateList
from rltui.tui.state import AppState, StateSelected
from rltui.worlds.grid.world import GridWorld


class StatesPicture(Picture):
    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self._list = StateList(app_state)

    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if snapshot.mdp is None:
            return {}
        if not isinstance(snapshot.world, GridWorld):
            return {"table": "States and actions"}
        return {"table": "Q-table" if snapshot.estimate.q is not None else "Table of values"}

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        return self._list.draw(width, height, palette, "", [])

    def press(self, key: str) -> Message | None:
        return StateSelected(self._list.state_after(MOVES[key])) if key in MOVES else None

    def click(self, x: int, y: int) -> Message | None:
        return StateSelected(self._list.state_in_row(y))

    def scroll(self, rows: int) -> None:
        self._list.scroll_by(rows)
