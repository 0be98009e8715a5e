"""The compare screen: its state, its layout and its keys."""

from typing import cast

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.events import Click, Key, MouseScrollDown, MouseScrollUp
from textual.message import Message
from textual.screen import Screen

from rltui.errors import RltuiError
from rltui.experiments.outline import Outline
from rltui.experiments.results import Measure, Result
from rltui.runs.session import Session
from rltui.runs.worker import Notice
from rltui.tui.compare import actions, drawing
from rltui.tui.compare.job import Job
from rltui.tui.desk import Desk
from rltui.tui.lessons import LessonStrip
from rltui.tui.pane import MOVES, Pane, Scroll, Sketch, key_name
from rltui.worlds.world import World

NAME = "compare"


class Progressed(Message):
    bubble = False


class CompareScreen(Screen[None]):
    """It is kept while closed, so that coming back from one of its runs finds it as it was."""

    DEFAULT_CSS = "CompareScreen #charts { height: 1fr; }"
    job: Job
    outline: Outline
    world: World

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.view, self.selected = desk, "curves", 0
        self.made_for: object = None  # What the main screen must be showing for this comparison to stand.
        self.rows, self.page = Scroll(), Scroll()
        self.status = Sketch(lambda *size: drawing.status(self, *size), "status", framed=False)
        self.lesson = LessonStrip(desk)
        self.chart = Sketch(lambda *size: drawing.chart(self, self.view, *size), "chart")
        self.policies = Sketch(lambda *size: drawing.chart(self, "policies", *size), "policies")
        self.table = Sketch(lambda *size: drawing.table(self, *size), "table")
        self.message = Sketch(lambda width, _: drawing.message(self, width), "notice", framed=False)
        self.hints = Sketch(lambda width, _: drawing.hints(self, width), "keys", framed=False)

    @classmethod
    def of(cls, desk: Desk) -> "CompareScreen":
        if not desk.app.is_screen_installed(NAME):
            desk.app.install_screen(cls(desk), NAME)
        return cast(CompareScreen, desk.app.get_screen(NAME))

    @property
    def measure(self) -> Measure:
        known = {measure.name: measure for measure in self.job.latest.measures}
        return known.get(self.outline.measure or "", self.job.latest.measure())

    @property
    def result(self) -> Result:
        return self.job.latest.results[self.selected]

    @property
    def roomy(self) -> bool:
        return self.app.size.width >= 130 and self.app.size.height >= 34

    @property
    def views(self) -> list[str]:
        return ["sweep"] * bool(self.job.plan.sweeps) + ["curves", "policies", "table"]

    def start(self, outline: Outline, world: World | None = None) -> None:
        """A plan that is refused leaves the last one as it was."""
        plan = outline.plan(world or self.world)
        swept_before = self.job.plan.sweeps if world is None else {}
        if hasattr(self, "job"):
            self.job.stop()
        self.outline, self.world = outline, plan.world
        self.job = Job(plan, lambda: self.post_message(Progressed()))
        self.selected = 0 if world else min(self.selected, len(plan.variants) - 1)
        if world or plan.sweeps != swept_before:
            self.view = self.views[0]
        self.paint()

    def enter(self) -> None:
        self.desk.send(Session.set_running, False)
        if self.job.latest.done < self.job.latest.total and not self.job.running:
            self.start(self.outline)
        if self.app.screen is not self:
            self.desk.app.push_screen(NAME)

    def leave(self) -> None:
        self.job.stop()
        if self.app.screen is self:
            self.app.pop_screen()

    def compose(self) -> ComposeResult:
        charts = Horizontal(self.chart, self.policies, id="charts")
        yield from (self.status, self.lesson, charts, self.table, self.message, self.hints)

    def paint(self) -> None:
        if not self.is_mounted or self.app.screen is not self:
            return
        width, height = self.app.size
        self.policies.display = self.roomy and self.view in ("sweep", "curves")
        maps = self.view == "sweep" and len(self.job.plan.sweeps) == 2 and len(self.outline.algos) > 1
        self.table.display = self.view != "table" and (self.roomy or not (maps or self.view == "policies"))
        most = max((height - 4 * bool(self.desk.screen.lesson.reading)) // 5, 4 if height > 20 else 2)
        self.table.styles.height = min(len(self.job.plan.variants), most) + 4
        self.message.styles.height = len(drawing.message(self, width).lines)
        for pane in self.query(Pane):
            pane.redraw()

    def press(self, event: Key) -> None:
        self.desk.notice = None
        self.move(MOVES.get(event.key, 0))
        self.perform(key_name(event))

    def perform(self, key: str) -> None:
        try:
            for entry in actions.ACTIONS:
                if key in entry.keys:
                    entry.action(self)
        except RltuiError as error:
            self.desk.notice = Notice(str(error), is_error=True)
        self.paint()

    def move(self, rows: int) -> None:
        if self.view == "table":
            self.page.move(rows)
        self.selected = max(0, min(self.selected + rows, len(self.job.plan.variants) - 1))

    def on_click(self, event: Click) -> None:
        if event.widget is self.hints:
            self.perform(drawing.hint_at(self, self.size.width, event.screen_x))
        elif (
            event.widget is self.table
            and 3 <= (row := event.screen_y - self.table.region.y) < self.table.size.height - 1
        ):
            self.move(self.rows.top + row - 3 - self.selected)
            self.paint()

    def on_mouse_scroll_down(self, event: MouseScrollDown) -> None:
        self.move(1)
        self.paint()

    def on_mouse_scroll_up(self, event: MouseScrollUp) -> None:
        self.move(-1)
        self.paint()

    def on_progressed(self) -> None:
        if self.job.failure:
            raise self.job.failure
        self.paint()

    def on_mount(self) -> None:
        self.call_later(self.paint)

    def on_resize(self) -> None:
        self.paint()

    def on_screen_resume(self) -> None:
        self.paint()

    def on_unmount(self) -> None:
        self.job.stop()
