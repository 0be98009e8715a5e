"""The lines above and below the panes: where the run stands, what needs saying, and what to press."""

import math

from rich.cells import cell_len
from rich.segment import Segment
from textual.events import Click

from rltui.algorithms.user import code_of
from rltui.runs.snapshot import Snapshot
from rltui.tui.commands import command_for, perform
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import DeskPane
from rltui.views.lines import Lines, fitted, fitting_hints, indented, key_hints, short, wrapped

# In the order in which they show; the last two always do.
_HINTS = {
    "watch": "space run|s step|b back|e episode|v view|i edit|l lessons|a algorithm|p settings"
    "|o open|c compare|m drive|f run until|+ faster|- slower|r restart|? help|q quit",
    "edit": "←↑↓→ move|.#SGHC paint|u undo|w write|t tile|R resize|n new|U redo|d wind|i done|? help",
    "drive": "←↑↓→ move the agent|s let it choose|b back|v view|m done|? help",
    "form": "↑↓ choose|←→ adjust|0-9 type a value|enter accept|esc leave",
}


class StatusLine(DeskPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        desk, snapshot, inks = self.desk, self.desk.snapshot, self.palette.inks
        rate = desk.screen.pacer.rate
        speed = "max" if snapshot.speed == math.inf else f"{short(snapshot.speed, 4, 0).replace('.0', '')}/s"
        if snapshot.running and rate and (snapshot.speed == math.inf or rate < 0.8 * snapshot.speed):
            speed = f"{short(rate, 5, 0)}/s"
        state = inks["good" if snapshot.running else "warning"] + inks["bold"]
        right = [
            Segment("running" if snapshot.running else "paused", state),
            Segment(f" {speed}  ", inks["dim"]),
            Segment(f"{'sweep' if snapshot.algorithm.plans else 'episode'} {snapshot.episodes:,}  "),
            Segment(f"step {snapshot.steps:,} ", inks["bold"]),
        ]
        if Segment.get_line_length(right) > width - 8:
            del right[1:3]
        room = width - Segment.get_line_length(right) - 1
        name = f" {snapshot.world.name}{'*' if desk.document.unsaved else ''}"
        name = fitted(name, min(cell_len(name), max(room - 14, room // 2)))
        rest = fitted(f" · {snapshot.algorithm.title}", room - cell_len(name))
        return Drawing([[Segment(name, inks["accent"] + inks["bold"]), Segment(rest + " "), *right]])


class NoticeLine(DeskPane):
    """As tall as what it has to say."""

    framed = False

    def message(self, width: int) -> Lines:
        desk, inks = self.desk, self.palette.inks
        worries = _worries(desk.snapshot)
        if desk.worker.busy:
            text, role = f"{desk.worker.busy}; space gives up", "warning"
        elif waited := desk.screen.pacer.seconds_unanswered():
            way_out = "; space stops your code" if code_of(desk.snapshot.algorithm) else ""
            text, role = f"working: {waited} s{way_out}", "warning"
        elif desk.notice and desk.notice.text:
            text, role = desk.notice.text, "bad" if desk.notice.is_error else "accent"
        elif worries and desk.mode != "edit":
            text, role = worries[0], "warning"
        else:
            return []
        return indented(
            wrapped(text[0].upper() + text[1:] if role == "warning" else text, width - 2, inks[role])[:4]
        )

    def redraw(self) -> None:
        # A tall screen keeps a row for it, so that the panes do not jump.
        width, height = self.screen.size
        self.styles.height = max(len(self.message(width)), int(height >= 30))
        super().redraw()

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(self.message(width))


def _worries(snapshot: Snapshot) -> list[str]:
    """Why the run is stuck, and then anything odd about the exact answer."""
    worries = [f"{diagnosis.problem} {diagnosis.advice}" for diagnosis in snapshot.review.diagnoses]
    problem = [snapshot.answer.problem] if snapshot.answer and snapshot.answer.problem else []
    return [*problem, *worries, *(snapshot.truth.solution.notes if snapshot.truth else ())]


class KeyLine(DeskPane):
    framed = False

    def hints(self, width: int) -> list[tuple[str, str]]:
        desk = self.desk
        in_form = self.screen.focused is desk.screen.form
        words = {"run": "pause"} if desk.snapshot.running else {}
        words |= {"episode": "sweep"} if desk.snapshot.algorithm.plans else {}
        parts = (hint.partition(" ") for hint in _HINTS["form" if in_form else desk.mode].split("|"))
        return fitting_hints([(key, words.get(does, does)) for key, _, does in parts], width)

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(indented([key_hints(self.hints(width), self.palette)]))

    def on_click(self, event: Click) -> None:
        x = event.x - 1
        for key, does in self.hints(self.size.width):
            if 0 <= x < len(key) + len(does) + 2 and (found := command_for(key, self.desk.mode)):
                perform(self.desk, found.action)
            x -= len(key) + len(does) + 3
