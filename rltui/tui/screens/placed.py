"""A screen of panes at given places, between the status line and the timeline.

The places depend on how large the world's cells would come out, which CSS cannot express.
"""

from textual.app import ComposeResult
from textual.geometry import Region
from textual.widget import Widget

from rltui.render.terminal.lines import Lines, wrapped
from rltui.tui.pane import Drawing, DrawnPane, palette_of
from rltui.tui.panes.status import KeyLine, NoticeLine, message_lines
from rltui.tui.panes.timeline import TimelinePane
from rltui.tui.panes.world import WorldPane
from rltui.tui.screens.base import CommandScreen
from rltui.tui.screens.layout import SMALLEST
from rltui.tui.state import AppState


class PlacedScreen(CommandScreen):
    DEFAULT_CSS = """
    PlacedScreen { layers: panes above top; overflow: hidden; }
    PlacedScreen > * { position: absolute; }
    PlacedScreen > #notice { layer: above; }
    PlacedScreen > #too-small { layer: top; }
    """

    def __init__(self, app_state: AppState, *panes: Widget) -> None:
        """One of `panes` is the status line."""
        super().__init__(app_state)
        lines = (
            TimelinePane(app_state),
            NoticeLine(app_state, "notice", self.marks),
            KeyLine(app_state, "keys"),
            DrawnPane(_too_small, "too-small", framed=False),
        )
        self._panes = {str(pane.id): pane for pane in (*panes, *lines)}
        self._placed: dict[str, Region] = {}

    def regions(self, body: Region) -> dict[str, Region]:
        """Where each of the screen's own panes goes, by its id."""
        raise NotImplementedError

    def marks(self) -> Lines:
        """For the line of messages, while there is none."""
        return []

    def margins(self, width: int, height: int) -> tuple[int, int]:
        """The rows for a lesson above the panes, and for the timeline below them."""
        return 0, 1

    def compose(self) -> ComposeResult:
        self.place_panes()
        yield from self._panes.values()

    def fit_panes(self) -> None:
        self.place_panes()

    def redraw_panes(self) -> None:
        super().redraw_panes()
        if world := next((pane for pane in self._panes.values() if isinstance(pane, WorldPane)), None):
            self.app_state.worker.visible.states = world.picture.visible

    def place_panes(self) -> None:
        """A pane that has no region is hidden."""
        width, height = map(max, self.app.size, SMALLEST)
        lesson, timeline = self.margins(width, height)
        body = Region(0, 1 + lesson, width, height - lesson - timeline - 3)
        # A long message covers the timeline, and then the foot of the panes.
        message = max(len(message_lines(self.app_state, width, palette_of(self.app))), 1)
        layout = self.regions(body) | {
            "status": Region(0, 0, width, 1),
            "lesson": Region(0, 1, width, lesson),
            "notice": Region(0, min(body.bottom, height - 1 - message), width, message),
            "timeline": Region(0, height - 2, width, timeline),
            "keys": Region(0, height - 1, width, 1),
            "too-small": Region() if (width, height) == self.app.size else self.app.size.region,
        }
        if layout != self._placed:
            self._placed = layout
            for name, pane in self._panes.items():
                region = layout.get(name, Region())
                pane.display = bool(region.area)
                if region.area:
                    pane.styles.offset = region.offset
                    pane.styles.width, pane.styles.height = region.size


def _too_small(width: int, height: int) -> Drawing:
    text = "The window is too small: rltui needs {}x{}. Enlarge it, or press q.".format(*SMALLEST)
    return Drawing(wrapped(text, width))
