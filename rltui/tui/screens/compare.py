"""The compare screen: algorithms or settings over many seeds."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.events import MouseScrollDown, MouseScrollUp

from rltui.tui.keymap import COMPARING, bindings
from rltui.tui.pane import MOVE_BINDINGS
from rltui.tui.panes.compare import (
    ComparisonChart,
    ComparisonNotice,
    ComparisonStatus,
    VariantTable,
    is_roomy,
)
from rltui.tui.panes.lesson import LessonStrip
from rltui.tui.panes.status import KeyLine
from rltui.tui.screens.base import CommandScreen
from rltui.tui.state import AppState


class CompareScreen(CommandScreen):
    """It is kept while closed, so that coming back from one of its runs finds it as it was."""

    AUTO_FOCUS = ""
    mode = "compare"
    DEFAULT_CSS = """
    CompareScreen { layers: panes above; }
    CompareScreen > #notice { layer: above; dock: bottom; offset-y: -1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [*bindings(COMPARING), *MOVE_BINDINGS]

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.chart = ComparisonChart(app_state, "chart")
        self.policies = ComparisonChart(app_state, "policies")
        self.table = VariantTable(app_state, "table")
        self.message = ComparisonNotice(app_state, "notice")

    def compose(self) -> ComposeResult:
        yield ComparisonStatus(self.app_state, "status")
        yield LessonStrip(self.app_state, "lesson")
        yield Horizontal(self.chart, self.policies, id="charts")
        yield from (self.table, self.message, KeyLine(self.app_state, "keys"))

    def fit_panes(self) -> None:
        state = self.app_state.comparison
        (width, height) = self.app.size
        roomy = is_roomy(self.app)
        plan = state.job.plan
        self.policies.display = roomy and state.view in ("sweep", "curves") and "policies" in state.views
        maps = state.view == "sweep" and len(plan.sweeps) == 2 and len(state.experiment.algos) > 1
        whole = maps or state.view in ("policies", "figure")
        self.table.display = state.view != "table" and (roomy or not whole)
        most = max((height - 4 * bool(self.app_state.lesson)) // 5, 4 if height > 20 else 2)
        self.table.styles.height = min(len(plan.variants), most) + 4
        # The notes have their own room. A message lies over whatever is there, and so moves nothing.
        self.message.styles.height = len(self.message.draw(width, 4).lines)
        self.query_one(KeyLine).styles.margin = len(self.message.notes(width)), 0, 0, 0
        self.chart.shows_best = not self.table.display

    def action_move(self, rows: int) -> None:
        state = self.app_state.comparison
        if state.view == "table":
            self.chart.scroll.move(rows)
        state.select(state.selected + rows)
        self.app_state.changed()

    def on_variant_table_selected(self, message: VariantTable.Selected) -> None:
        self.action_move(message.index - self.app_state.comparison.selected)

    def on_mouse_scroll_down(self, event: MouseScrollDown) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self, event: MouseScrollUp) -> None:
        self.action_move(-1)

    def on_unmount(self) -> None:
        self.app_state.comparison.job.stop()
