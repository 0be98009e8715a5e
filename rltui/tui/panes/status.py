"""The lines above and below the panes: where the run stands, what needs saying, and what to press."""

import math
import textwrap
from collections.abc import Callable

from rich.cells import cell_len
from rich.segment import Segment
from textual.events import Click

from rltui.algorithms.user.loading import code_of
from rltui.formatting import short
from rltui.render.terminal.lines import (
    Lines,
    fitted,
    fitting_hints,
    fitting_marks,
    indented,
    key_hints,
    wrapped,
)
from rltui.render.terminal.palette import Palette
from rltui.tui.keymap import footer_hints
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import AppState

_FORM_HINTS = [
    ("↑↓", "choose"),
    ("←→", "adjust"),
    ("0-9", "type a value"),
    ("enter", "accept"),
    ("esc", "close"),
]


class StatusLine(AppPane):
    framed = False

    def subject(self) -> str:
        return self.app_state.snapshot.algorithm.title

    def draw(self, width: int, height: int) -> Drawing:
        app_state = self.app_state
        snapshot = self.app_state.snapshot
        styles = self.palette.styles
        rate = app_state.pacer.rate
        speed = "max" if snapshot.speed == math.inf else f"{short(snapshot.speed, 4, 0).replace('.0', '')}/s"
        if snapshot.running and rate and (snapshot.speed == math.inf or rate < 0.8 * snapshot.speed):
            speed = f"{short(rate, 5, 0)}/s"
        state = styles["good" if snapshot.running else "warning"] + styles["bold"]
        right = [
            Segment("running" if snapshot.running else "paused", state),
            Segment(f" {speed}  ", styles["dim"]),
            Segment(f"{snapshot.algorithm.unit} {snapshot.episodes:,}  "),
            Segment(f"step {snapshot.steps:,} ", styles["bold"]),
        ]
        if Segment.get_line_length(right) > width - 8:
            del right[1:3]
        room = width - Segment.get_line_length(right) - 1
        name = f" {snapshot.world.name}{'*' if app_state.document.unsaved else ''}"
        name = fitted(name, min(cell_len(name), max(room - 14, room // 2)))
        rest = fitted(f" · {self.subject()}", room - cell_len(name))
        return Drawing([[Segment(name, styles["accent"] + styles["bold"]), Segment(rest + " "), *right]])


class NoticeLine(AppPane):
    """The latest message or a diagnosis; with neither, what the marks in the picture mean."""

    framed = False

    def __init__(self, app_state: AppState, id: str, marks: Callable[[], Lines] = list) -> None:
        super().__init__(app_state, id)
        self._marks = marks

    def draw(self, width: int, height: int) -> Drawing:
        line = fitting_marks(self._marks(), width - 1)
        return Drawing(message_lines(self.app_state, width, self.palette) or indented([line]))


def message_lines(app_state: AppState, width: int, palette: Palette) -> Lines:
    styles = palette.styles
    warning = "".join(warnings(app_state.snapshot)[:1])
    if app_state.lesson and app_state.lesson.is_asking:  # A diagnosis may give the answer away.
        warning = ""
    if app_state.task and app_state.task.is_slow:
        text = f"{app_state.task.what}; esc cancels"
        role = "warning"
    elif app_state.worker.busy:
        text = f"{app_state.worker.busy}; space cancels"
        role = "warning"
    elif waited := app_state.pacer.seconds_unanswered():
        way_out = "; space stops your code" if code_of(app_state.snapshot.algorithm) else ""
        text = f"working: {waited} s{way_out}"
        role = "warning"
    elif app_state.notice and app_state.notice.text:
        text = app_state.notice.text
        role = "bad" if app_state.notice.is_error else "accent"
    elif (
        warning and (app_state.snapshot.paths or warning != app_state.dismissed) and app_state.mode != "edit"
    ):
        # It stays, so it may not cover the panes.
        parts = textwrap.wrap(warning, width - 2, max_lines=2, placeholder=" … (x shows all)")
        text = "\n".join(parts)
        role = "warning"
    else:
        return []
    text = text[0].upper() + text[1:] if role == "warning" else text
    return indented(wrapped(text, width - 2, styles[role])[:4])


def warnings(snapshot: Snapshot) -> list[str]:
    """Where the paths on show part, why the run is stuck, and anything odd about the exact answer."""
    problems = [f"{diagnosis.problem} {diagnosis.advice}" for diagnosis in snapshot.diagnoses]
    return [
        *([snapshot.paths.sentence] if snapshot.paths else []),
        *problems,
        *(snapshot.reference.notes if snapshot.reference else ()),
    ]


class KeyLine(AppPane):
    """The footer. Textual's own rebuilds a widget for each key when the focus moves, which takes 25 ms."""

    framed = False

    def hints(self, width: int) -> list[tuple[str, str]]:
        snapshot = self.app_state.snapshot
        focused = self.screen.focused
        mode = getattr(self.screen, "mode", "")
        if focused and any(node.id == "form" for node in focused.ancestors_with_self):
            return fitting_hints(_FORM_HINTS, width)
        words = {"run": "pause" if snapshot.running else "run", "episode": snapshot.algorithm.unit}
        words |= {"settings": "rules"} if mode == "edit" else {}
        words |= {mode: "done"} | ({"step": "its own move"} if mode == "drive" else {})
        hints = [(key, words.get(word, word)) for key, word in footer_hints(mode)]
        if not snapshot.world.states.map_shape:
            hints = [hint for hint in hints if hint != ("i", "edit")]
        if snapshot.measures is None:
            hints = [hint for hint in hints if hint[0] not in ("N", "n") or mode == "history"]
        return fitting_hints(hints, width)

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(indented([key_hints(self.hints(width), self.palette)]))

    def on_click(self, event: Click) -> None:
        x = event.x - 1
        for key, does in self.hints(self.size.width):
            if 0 <= x < len(key) + len(does) + 2:
                self.post_message(CommandClicked(key))
            x -= len(key) + len(does) + 3
