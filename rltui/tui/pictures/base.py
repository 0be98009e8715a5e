"""One way of drawing a world in the main pane."""

from abc import ABC, abstractmethod

from rich.segment import Segment
from textual.message import Message

from rltui.arrays import Ints
from rltui.render.lines import Line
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


def can_follow(snapshot: Snapshot, speed: float = 100) -> bool:
    """Whether the run is slow enough for a picture to keep the agent in sight."""
    return not snapshot.running or snapshot.speed <= speed


def with_scale(drawing: Drawing, scale: Line, width: int) -> Drawing:
    """The colour scale goes beside the title or, with no room there, first among the marks."""
    if len(drawing.title) + Segment.get_line_length(scale) + 4 <= width:
        drawing.aside = scale
    else:
        drawing.marks.insert(0, scale)
    return drawing
