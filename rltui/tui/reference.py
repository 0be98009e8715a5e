"""A watched script beside rltui's own runs, which are made while the dialog is open."""

from rltui.check.process import Script
from rltui.check.reference.cause import compare
from rltui.check.report import Report
from rltui.errors import RltuiError
from rltui.render.terminal.findings import comparison_lines
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette
from rltui.threads import in_thread
from rltui.tui.dialogs import TextDialog

POLL_SECONDS = 0.25


class ReferenceDialog(TextDialog):
    """Closing it stops the runs."""

    def __init__(self, script: Script, report: Report) -> None:
        super().__init__("Code, settings or environment?", self._lines, live=True)
        self._doing = ""
        self._is_open = True
        self._comparison = in_thread(lambda: compare(script, report, self._note), "rltui-reference")

    def on_mount(self) -> None:
        self._timer = self.set_interval(POLL_SECONDS, self._poll)

    def on_unmount(self) -> None:
        self._is_open = False

    def _note(self, share: float | None, doing: str) -> None:
        if not self._is_open:
            raise RltuiError("the comparison was stopped")
        self._doing = doing

    def _poll(self) -> None:
        if self._comparison.done():
            self._timer.stop()
        self.on_state_changed()

    def _lines(self, width: int, palette: Palette) -> Lines:
        if not self._comparison.done():
            return wrapped(f"Running rltui's own algorithm: {self._doing}…", width, palette.styles["dim"])
        try:
            return comparison_lines(self._comparison.result(), width, palette)
        except RltuiError as error:
            return wrapped(f"There is no comparison: {error}.", width)
