"""A pane of the main screen."""

from rltui.tui.desk import Desk
from rltui.tui.pane import Pane


class DeskPane(Pane):
    def __init__(self, desk: Desk, id: str) -> None:
        super().__init__(id)
        self.desk = desk
