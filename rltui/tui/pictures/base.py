"""One way of drawing a run in the main pane."""

from abc import ABC, abstractmethod
from typing import ClassVar

from rich.segment import Segment
from textual.message import Message

from rltui.arrays import Ints
from rltui.evaluation.reference.exact import Errors
from rltui.formatting import tick
from rltui.render.terminal.lines import Line
from rltui.render.terminal.palette import Palette
from rltui.tui.pane import Drawing
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.views.frame import View


class Picture(ABC):
    """It draws a `RunView` and changes nothing. What it returns for a key or a click is posted."""

    beside_environment: ClassVar[bool] = False  # The pane draws any rendering and info to its left.

    def __init__(self) -> None:
        self.visible: Ints | None = None  # The states last drawn, if they are only a few of many.

    @staticmethod
    @abstractmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        """The views that it has of this run, with their titles; none if it cannot draw the world."""

    @abstractmethod
    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        """Where the drawing has no title or no footer, the pane adds the view's title and the score."""

    def press(self, run: RunView, key: str) -> Message | None:
        """For an arrow, `home`, `end`, `pageup` or `pagedown`."""
        return None

    def click(self, x: int, y: int) -> Message | None:
        return None

    def scroll(self, rows: int) -> None:
        return None


def with_scale(drawing: Drawing, scale: Line, width: int) -> Drawing:
    """The colour scale goes beside the title or, with no room there, first among the marks."""
    if not drawing.aside and len(drawing.title) + Segment.get_line_length(scale) + 4 <= width:
        drawing.aside = scale
    else:
        drawing.marks.insert(0, scale)
    return drawing


def bias_text(score: Errors) -> str:
    size = tick(abs(score.bias))
    return "no bias" if size == "0" else f"{'over' if score.bias > 0 else 'under'}estimates by {size}"
