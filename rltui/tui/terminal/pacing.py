"""When the screen asks for the next snapshot, and how fast or stuck the worker looks."""

import asyncio
import math
import time
from collections.abc import Callable

from rltui.system import usable_cores
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.session.worker import SessionWorker
from rltui.tui.terminal.driver import TICK_SECONDS, DiffDriver

FRAME_SECONDS = 1 / 24
DRAWING_SHARE = 0.3  # Of the time, at most, so that a key seldom has to wait for a heavy frame.
SHARED_CORE_SHARE = 0.1  # Of the only core, for drawing, while the run wants all of it.


class Pacer:
    """Asks the worker for snapshots no faster than the terminal takes them."""

    def __init__(self, worker: SessionWorker, repaint: Callable[[], object]) -> None:
        self.driver: DiffDriver | None = None
        self.rate = 0.0  # Measured steps a second.
        self._worker = worker
        self._repaint = repaint
        self._snapshot = worker.snapshot
        self._frame_due = self._repaint_due = False
        self._frame_began = self._frame_cpu = self._waiting_since = 0.0
        self._measured = 0.0, 0  # When the speed was last measured, and the steps then.

    def received(self, snapshot: Snapshot) -> None:
        if self.driver and snapshot.running:
            self.driver.steady()
        elif self.driver and self._snapshot.running:
            self.driver.hurry()
        if snapshot is not self._snapshot:
            self._snapshot = snapshot
            self._waiting_since = 0.0
            self._measure_speed()
        if not self._frame_due:
            self._frame_due = True
            _after(max(self._frame_began + self._interval() - time.monotonic(), 0.005), self._ask_for_frame)

    def seconds_unanswered(self) -> int:
        """Some work, such as building a network, cannot say how far it is. It still must not look dead."""
        if self._snapshot.commands_done == self._worker.commands_sent:
            return 0
        self._waiting_since = self._waiting_since or time.monotonic()
        if not self._repaint_due:
            self._repaint_due = True
            _after(1, self._count_on)
        return int(time.monotonic() - self._waiting_since)

    def _count_on(self) -> None:
        self._repaint_due = False
        self._repaint()

    def _interval(self) -> float:
        interval = TICK_SECONDS if self.driver and self.driver.budget < math.inf else FRAME_SECONDS
        cpu = time.thread_time() - self._frame_cpu
        self._frame_cpu = time.thread_time()
        crowded = usable_cores() == 1 and self._snapshot.speed == math.inf
        share = SHARED_CORE_SHARE if crowded else DRAWING_SHARE
        return max(interval, min(cpu / share, 0.25))

    def _ask_for_frame(self) -> None:
        """Not before the last has been sent, or the panes would show different steps."""
        if self.driver and self.driver.behind:
            _after(0.02, self._ask_for_frame)
        else:
            self._frame_due = False
            self._frame_began = time.monotonic()
            self._worker.want_frame()

    def _measure_speed(self) -> None:
        snapshot = self._snapshot
        now = time.monotonic()
        then, steps = self._measured
        if not snapshot.running or snapshot.steps < steps or not then:
            self.rate = 0.0
            self._measured = (now * snapshot.running, snapshot.steps)
        elif now - then >= 1:
            self.rate = (snapshot.steps - steps) / (now - then)
            self._measured = (now, snapshot.steps)


def _after(seconds: float, then: Callable[[], None]) -> None:
    asyncio.get_running_loop().call_later(seconds, then)
