"""One way of drawing a world in the main pane."""

from abc import ABC, abstractmethod

from textual.message import Message

from rltui.arrays import Ints
from rltui.render.palette import Palette
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import Drawing
from rltui.tui.state import AppState


class Picture(ABC):
    """It reads `app_state` and changes nothing. What it returns for a key or a click is posted."""

    def __init__(self, app_state: AppState) -> None:
        self.app_state = app_state
        self.visible: Ints | None = None  # The states last drawn, if they are only a few of many.

    @staticmethod
    @abstractmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        """The names and titles of the views that it has of this run; none if it cannot draw the world."""

    @abstractmethod
    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        """Where the drawing has no title or no footer, the pane adds the view's title and the score."""

    def press(self, key: str) -> Message | None:
        """For an arrow, `home`, `end`, `pageup` or `pagedown`."""
        return None

    def click(self, x: int, y: int) -> Message | None:
        return None

    def scroll(self, rows: int) -> None:
        return None
