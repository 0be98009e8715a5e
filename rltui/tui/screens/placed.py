"""A screen of panes at given places, between the status line and the timeline."""

from textual.app import ComposeResult
from textual.geometry import Region
from textual.widget import Widget

from rltui.render.lines import Lines
from rltui.tui.pane import palette_of
from rltui.tui.panes.status import KeyLine, NoticeLine, message_lines
from rltui.tui.panes.timeline import TimelinePane
from rltui.tui.screens.base import CommandScreen
from rltui.tui.screens.layout import SMALLEST
from rltui.tui.state import AppState


class PlacedScreen(CommandScreen):
    DEFAULT_CSS = """
    PlacedScreen { layers: panes above; overflow: hidden; }
    PlacedScreen > * { position: absolute; }
    PlacedScreen > #notice { layer: above; }
    """

    def __init__(self, app_state: AppState, *panes: Widget) -> None:
        """One of `panes` is the status line."""
        super().__init__(app_state)
        lines = (
            TimelinePane(app_state),
            NoticeLine(app_state, "notice", self.marks),
            KeyLine(app_state, "keys", self.mode),
        )
        self._panes = {str(pane.id): pane for pane in (*panes, *lines)}
        self._placed: dict[str, Region] = {}

    def regions(self, body: Region) -> dict[str, Region]:
        """Where each of the screen's own panes goes, by its id."""
        raise NotImplementedError

    def marks(self) -> Lines:
        """For the line of messages, while there is none."""
        return []

    def compose(self) -> ComposeResult:
        self.fit_panes()
        yield from self._panes.values()

    def fit_panes(self) -> None:
        width, height = map(max, self.app.size, SMALLEST)
        body = Region(0, 1, width, height - 4)
        message = max(len(message_lines(self.app_state, width, palette_of(self.app))), 1)
        layout = self.regions(body) | {
            "status": Region(0, 0, width, 1),
            "notice": Region(0, min(body.bottom, height - 1 - message), width, message),
            "timeline": Region(0, height - 2, width, 1),
            "keys": Region(0, height - 1, width, 1),
        }
        if layout != self._placed:
            self._placed = layout
            place(self._panes, layout)


def place(panes: dict[str, Widget], layout: dict[str, Region]) -> None:
    """A pane that has no region is hidden."""
    for name, pane in panes.items():
        region = layout.get(name, Region())
        pane.display = bool(region.area)
        if region.area:
            pane.styles.offset, (pane.styles.width, pane.styles.height) = region.offset, region.size
