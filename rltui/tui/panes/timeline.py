"""The timeline: where the run stands between its beginning and the furthest step that it has reached."""

from dataclasses import dataclass

from rich.segment import Segment
from textual.events import MouseDown, MouseMove, MouseUp
from textual.message import Message

from rltui.render.terminal.history import MARKS, StepAxis, timeline_bar
from rltui.render.terminal.lines import Line, fitting_marks, key_hints
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.state import AppState

_LEGEND_WIDTHS = 24, 56  # On a narrow screen and on a wide one.
_WORDS = {"first terminal state": "terminal", "the world changes": "change"}  # Where its kind would mislead.


@dataclass
class Scrubbed(Message):
    step: int


class TimelinePane(AppPane):
    framed = False

    def __init__(self, app_state: AppState, id: str = "timeline") -> None:
        super().__init__(app_state, id)
        self._dragged: StepAxis | None = None

    @property
    def bar_width(self) -> int:
        return max(self.size.width - _LEGEND_WIDTHS[self.size.width >= 140] - 3, 1)

    def draw(self, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        bar = timeline_bar(
            StepAxis(*snapshot.extent), snapshot.steps, snapshot.marks, self.bar_width, self.palette
        )
        return Drawing([[Segment(" "), *bar, Segment("  "), *self._legend(width - self.bar_width - 3)]])

    def _legend(self, width: int) -> Line:
        """What the marks mean and then the keys, as far as they fit."""
        styles = self.palette.styles
        marks = self.app_state.snapshot.marks
        words = {mark.kind: _WORDS.get(mark.text, mark.kind) for mark in marks}
        parts = [
            [
                Segment(MARKS[kind][0], styles[MARKS[kind][1]] + styles["bold"]),
                Segment(f" {word}", styles["dim"]),
            ]
            for kind, word in words.items()
        ]
        parts.append(key_hints([("<>", "timeline")], self.palette))
        return fitting_marks(parts, width)

    def on_mouse_down(self, event: MouseDown) -> None:
        if event.x > self.bar_width + 1:
            self.post_message(CommandClicked("g"))
        else:
            self._dragged = StepAxis(*self.app_state.snapshot.extent)
            self.capture_mouse()
            self._scrub(event.x)

    def on_mouse_move(self, event: MouseMove) -> None:
        self._scrub(event.x)

    def on_mouse_up(self, event: MouseUp) -> None:
        self._dragged = None
        self.release_mouse()

    def move(self, rows: int) -> None:
        self.post_message(CommandClicked(">" if rows > 0 else "<"))

    def _scrub(self, x: int) -> None:
        """A click on a mark goes to its very step."""
        if axis := self._dragged:
            last = max(self.bar_width - 1, 1)
            marks = (mark.step for mark in self.app_state.snapshot.marks)
            under = (step for step in marks if round(float(axis.share(step)) * last) == x - 1)
            self.post_message(Scrubbed(next(under, axis.step_at((x - 1) / last))))
