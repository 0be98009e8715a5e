"""The panes beside the grid: the algorithm's name, and the editor's keys."""

from rich.segment import Segment
from textual.events import Click

from rltui.render.terminal.lines import fitted, indented, key_hints
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked

_EDITOR_KEYS = (
    [("enter", "or drag to paint")],
    [("t", "this cell's reward")],
    [("M", "size, wind, tiles")],
    [("o", "a new world")],
)


class AlgorithmPane(AppPane):
    """One line that opens the picker, where there is no room for the whole list."""

    def draw(self, width: int, height: int) -> Drawing:
        title = self.app_state.snapshot.algorithm.title
        styles = self.palette.styles
        line = [Segment(" " + fitted(title, width - 4), styles["bold"]), Segment(" ▾", styles["dim"])]
        return Drawing([line], "Algorithm", [Segment("a", styles["accent"] + styles["bold"])])

    def on_click(self, event: Click) -> None:
        self.post_message(CommandClicked("a"))


class TileKeys(AppPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(indented([key_hints(pair, self.palette) for pair in _EDITOR_KEYS]))
