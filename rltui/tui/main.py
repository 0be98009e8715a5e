"""The main screen: it lays the panes out, hands them each snapshot, and routes keys."""

import threading
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import Key
from textual.message import Message
from textual.screen import Screen

from rltui.runs.run import Run
from rltui.runs.worker import Worker
from rltui.tui.actions import comparing, editing, exporting, files, general, running, viewing  # noqa: F401
from rltui.tui.commands import command_for, perform
from rltui.tui.desk import Desk
from rltui.tui.document import Document
from rltui.tui.lessons import LessonStrip
from rltui.tui.pacing import Pacer
from rltui.tui.pane import Drawing, Pane, Sketch, key_name
from rltui.tui.panes.charts import ChartPane
from rltui.tui.panes.form import Form
from rltui.tui.panes.grid import GridPane
from rltui.tui.panes.side import AlgorithmPane, TilePane
from rltui.tui.panes.status import KeyLine, NoticeLine, StatusLine
from rltui.tui.panes.story import StatePane, StepPane
from rltui.tui.panes.tables import TablePane
from rltui.tui.plan import SMALLEST, Plan, plan_for
from rltui.views.lines import wrapped

if TYPE_CHECKING:
    from rltui.tui.app import RltuiApp


class News(Message):
    """The worker has something to collect."""


class MainScreen(Screen[None]):
    AUTO_FOCUS = "#grid"

    def __init__(self, app: "RltuiApp", document: Document, run: Run) -> None:
        super().__init__()
        self.desk = desk = Desk(app, self, document, Worker(run, lambda: self.post_message(News())))
        self.grid, self.form, self.tiles = GridPane(desk), Form(desk), TilePane(desk)
        self.algorithms, self.step = AlgorithmPane(desk), StepPane(desk, "step")
        self.tables = TablePane(desk), StatePane(desk, "state")
        self.charts = [ChartPane(desk, position) for position in range(3)]
        self.bars = StatusLine(desk, "status"), NoticeLine(desk, "notice"), KeyLine(desk, "keys")
        self.lesson = LessonStrip(desk)
        self.too_small = Sketch(self._too_small, "too-small", framed=False)
        self.plan: Plan | None = None
        self.pacer = Pacer(desk.worker, lambda: self.call_later(self.paint))
        self._tables = Vertical(*self.tables, id="tables")
        self._work = Horizontal(self.grid, self._tables, id="work")
        self._side = Vertical(self.algorithms, self.form, self.tiles, id="side")
        self._bottom = Horizontal(self.step, *self.charts, id="bottom")

    @property
    def has_tables(self) -> bool:
        return self.tables[0].display

    def compose(self) -> ComposeResult:
        self.fit_panes()
        top = Horizontal(self._work, self._side, id="top")
        yield from (self.bars[0], self.lesson, top, self._bottom, *self.bars[1:], self.too_small)

    def on_mount(self) -> None:
        # After the first frame, so that importing numba does not delay it.
        self.call_after_refresh(threading.Thread(target=self._serve, name="rltui-worker", daemon=True).start)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.paint())

    def on_unmount(self) -> None:
        self.desk.worker.close()

    def on_resize(self) -> None:
        self.paint()

    def on_screen_resume(self) -> None:
        self.paint()

    def on_descendant_focus(self) -> None:
        self.bars[2].redraw()

    def on_news(self) -> None:
        desk = self.desk
        desk.snapshot, notices = desk.worker.collect()
        desk.notice = notices[-1] if notices else desk.notice
        if desk.snapshot.commands_done == desk.worker.commands_sent:
            desk.reconcile()
        self.pacer.received(desk.snapshot)
        self.paint()

    def press(self, event: Key) -> None:
        self.desk.notice = None
        perform(self.desk, lambda _: self._route(event))

    def _route(self, event: Key) -> None:
        desk, focused = self.desk, self.focused or self.grid
        if isinstance(focused, Pane) and focused.press(event):
            return
        key = key_name(event)
        found = command_for(key, desk.mode)
        # A tile's symbol comes before a command's key, unless the editor could not do without that.
        essential = found and (found.group in ("Edit", "File", "General"))
        if desk.mode == "edit" and not essential and editing.paint_typed(desk, key):
            return
        if found:
            found.action(desk)
        elif key in ("tab", "shift+tab"):
            self._cycle_focus(1 if key == "tab" else -1)
        elif desk.mode == "drive":
            self.grid.press(event)

    def paint(self) -> None:
        if not self.is_mounted:
            return
        self.fit_panes()
        if self.is_current:
            for pane in self.query(Pane):
                pane.redraw()

    def fit_panes(self) -> None:
        plan = plan_for(self.desk, *self.app.size)
        if plan == self.plan:
            return
        self.plan = plan
        self.too_small.display = plan.too_small
        self._work.set_class(plan.tables == "below", "stacked")
        for widget in (self._tables, *self.tables):
            widget.display = bool(plan.tables)
        self._side.display, self._side.styles.width = bool(plan.side), plan.side
        self.algorithms.display = self.form.display = bool(plan.side) and not plan.editing
        self.tiles.display = plan.editing
        self.algorithms.styles.height = plan.algorithms
        self._bottom.styles.height = plan.bottom
        self.step.styles.width = plan.step if plan.charts else "1fr"
        for chart in self.charts:
            chart.display = chart.position < plan.charts
        if self.focused and not self.focused.display:
            self.set_focus(self.grid)

    def _cycle_focus(self, turn: int) -> None:
        order = (self.grid, self.form, self.algorithms, self.tiles, *self.tables, self.step)
        panes = [pane for pane in order if pane.display]
        at = next((index for index, pane in enumerate(panes) if pane is self.focused), 0)
        self.set_focus(panes[(at + turn) % len(panes)])
        self.form.describe()

    def _serve(self) -> None:
        try:
            self.desk.worker.serve()
        except Exception as error:
            self.call_later(_raise, error)

    def _too_small(self, width: int, height: int) -> Drawing:
        needed = "{}x{}".format(*SMALLEST)
        return Drawing(
            wrapped(f"The window is too small: rltui needs {needed}. Enlarge it, or press q.", width)
        )


def _raise(error: Exception) -> None:
    raise error
