"""Textual's terminal driver, sending frames through a `FrameDiff` and within a budget of bytes a second."""

import asyncio
import codecs
import math
import sys
import time
from functools import partial

from textual._ansi_sequences import SYNC_END

from rltui.tui.terminal.frame_diff import CURSOR_MOVE, FrameDiff

if sys.platform == "win32":
    from textual.drivers.windows_driver import WindowsDriver as TerminalDriver
else:
    from textual.drivers import linux_driver
    from textual.drivers.linux_driver import LinuxDriver as TerminalDriver

    # Its strict decoder crashes on a byte that is not UTF-8, such as a Latin-1 key or an X10 mouse report.
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: partial(
        codecs.getincrementaldecoder(encoding), "replace"
    )

TICK_SECONDS = 1 / 8
PAYLOAD_SHARE = 0.8  # The rest of the budget is for the framing of SSH, and for what tmux adds.


class DiffDriver(TerminalDriver):
    """Textual's driver, sending only the cells that changed."""

    budget = math.inf
    ascii_only = False
    _timer: asyncio.TimerHandle | None = None
    _allowance = _refilled = 0.0
    _diff = FrameDiff(False)
    _frame = ""

    @property
    def behind(self) -> bool:
        return self._diff.behind

    def start_application_mode(self) -> None:
        self._diff, self._allowance = FrameDiff(self.ascii_only), 2 * self.budget
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        self._diff.forget()
        super().stop_application_mode()

    def forget(self) -> None:
        """The terminal may hold anything now. A whole frame must follow."""
        self._diff.forget()

    def switch_ascii(self) -> None:
        """A whole frame must follow."""
        self.ascii_only = not self.ascii_only
        self._diff = FrameDiff(self.ascii_only)

    def set_budget(self, budget: float) -> None:
        self.budget = self._allowance = budget

    def hurry(self) -> None:
        """The user is waiting on what comes next."""
        self._allowance = max(self._allowance, self.budget)

    def steady(self) -> None:
        """What comes next is one frame of many."""
        self._allowance = min(self._allowance, self.budget / 4)

    def write(self, data: str) -> None:
        """On Windows a frame comes in pieces, cut anywhere, so it is kept until it is whole."""
        if data == SYNC_END:
            self._end_frame()
        if self._frame or CURSOR_MOVE.match(data):
            self._frame += data
        else:
            super().write(data)

    def flush(self) -> None:
        self._end_frame()
        super().flush()

    def _end_frame(self) -> None:
        frame = self._frame
        self._frame = ""
        if frame:
            self._diff.take(frame)
            self._send()

    def _send(self) -> None:
        now = time.monotonic()
        rate = PAYLOAD_SHARE * self.budget
        refilled = min(self._allowance + (now - self._refilled) * rate, 1.5 * TICK_SECONDS * rate)
        self._allowance = max(self._allowance, refilled)
        self._refilled = now
        if text := self._diff.drain(self._allowance):
            self._allowance -= len(text.encode())
            super().write(text)
            self.flush()
        if self._timer:
            self._timer.cancel()
        if self._diff.behind:
            self._timer = self._loop.call_later(TICK_SECONDS, self._send)
