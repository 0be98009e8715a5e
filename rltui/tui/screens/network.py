"""The network screen: the latest update from inside, and the charts of the network's measures."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Region

from rltui.render.terminal.lines import Lines
from rltui.tui.keymap import NETWORK, bindings
from rltui.tui.pane import cycled
from rltui.tui.panes.charts import ChartPane
from rltui.tui.panes.network import BatchPane, ChangePane, LayersPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.screens.layout import Layout
from rltui.tui.screens.placed import PlacedScreen
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import AppState
from rltui.views.network_charts import network_chart_names

_MAX_CHARTS = 6
_CHART_WIDTH = 38  # The least, with its frame.
_CHART_HEIGHT = 10
_LAYERS_WIDTH = 43


def _chart_names(snapshot: Snapshot) -> list[str]:
    return [*network_chart_names(snapshot.measures or {}), "returns"]


class NetworkScreen(PlacedScreen):
    AUTO_FOCUS = "#batch"
    BINDINGS: ClassVar[list[BindingType]] = [*bindings(NETWORK), Binding("tab", "next_pane", show=False)]
    mode = "network"

    def __init__(self, app_state: AppState) -> None:
        self.change = ChangePane(app_state, "change")
        charts = [ChartPane(app_state, position, _chart_names) for position in range(_MAX_CHARTS)]
        self._order = [BatchPane(app_state, "batch"), self.change, LayersPane(app_state, "layers"), charts[0]]
        super().__init__(app_state, StatusLine(app_state, "status"), *self._order, *charts[1:])

    def on_descendant_focus(self) -> None:
        self.app_state.changed()

    def action_next_pane(self) -> None:
        pane = cycled(self._order, self.focused)
        pane.display = True
        self.set_focus(pane)

    def marks(self) -> Lines:
        return self.change.marks if self.change.display else []

    def regions(self, body: Region) -> Layout:
        if self.app_state.maximised:
            return {str(self.focused.id) if self.focused else "batch": body}
        return _roomy(body, self._chart_count()) if body.height >= 30 and body.width >= 110 else _small(body)

    def _chart_count(self) -> int:
        return min(len(_chart_names(self.app_state.snapshot)), _MAX_CHARTS)


def _small(body: Region) -> Layout:
    """One chart, beside the layers."""
    top, bottom = body.split_horizontal(-max(min(9, body.height // 2), body.height * 2 // 5))
    batch, change = top.split_vertical(body.width * 2 // 3)
    layers, chart = bottom.split_vertical(min(max(_LAYERS_WIDTH, body.width * 2 // 5), body.width - 20))
    return {"batch": batch, "change": change, "layers": layers, "chart0": chart}


def _roomy(body: Region, charts: int) -> Layout:
    """The batch on the left, the map above the layers on the right, and one or two rows of charts below."""
    rows = 2 if body.height >= 4 * _CHART_HEIGHT and charts > 3 else 1
    abreast = min(-(-charts // rows), body.width // _CHART_WIDTH)
    top, bottom = body.split_horizontal(-rows * _CHART_HEIGHT)
    batch, right = top.split_vertical(body.width * 3 // 5)
    change, layers = right.split_horizontal(-9)
    layout = {"batch": batch, "change": change, "layers": layers}
    for row in range(rows):
        strip, bottom = bottom.split_horizontal(_CHART_HEIGHT)
        positions = range(row * abreast, min((row + 1) * abreast, charts))
        for position in positions:
            layout[f"chart{position}"], strip = strip.split_vertical(
                strip.width // (positions.stop - position)
            )
    return layout
