"""Handing out the runs of a plan in batches, and adding up what comes back."""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager

from rltui.exact.errors import Poll
from rltui.experiments.cluster import Cluster
from rltui.experiments.lanes import Lanes, usable_cores
from rltui.experiments.plan import Plan
from rltui.experiments.results import Comparison
from rltui.experiments.tally import Tally
from rltui.experiments.trials import Outcome, Trials
from rltui.settings.setting import Setting

JOBS = Setting("jobs", 1, "Cores to use; usually all of them.", 1, 1024)
BATCH_SECONDS = 0.05
REPORT_SECONDS = 0.25
LEAST_RUN_SECONDS = 0.0005
FIRST_SECONDS = 1.0  # Loading compiled code takes about this long.


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the runs that had finished by then."""

    def __init__(self, partial: Comparison) -> None:
        super().__init__()
        self.partial = partial


def run_plan(
    plan: Plan,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Comparison], object] | None = None,
    cancelled: Poll = None,
) -> Comparison:
    """`progress` gets a snapshot a few times a second. If `cancelled`, the result is partial."""
    most = usable_cores() if jobs is None else JOBS.parse(jobs)
    with closing(Cluster(Trials(plan), scheduler) if scheduler else Lanes(Trials(plan), most)) as lanes:
        ledger = _Ledger(plan, lanes)
        try:
            due = time.perf_counter() + REPORT_SECONDS
            while ledger.hand_out() and not (cancelled and cancelled()):
                with _uninterrupted():
                    ledger.collect()
                if progress and (began := time.perf_counter()) >= due:
                    progress(ledger.snapshot())
                    due = time.perf_counter() + max(REPORT_SECONDS, 20 * (time.perf_counter() - began))
        except KeyboardInterrupt:
            raise Interrupted(ledger.close()) from None
        return ledger.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C waits until the end of the block, so that no run is half added up."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt


class _Ledger:
    def __init__(self, plan: Plan, lanes: Lanes | Cluster) -> None:
        self._plan, self._lanes = plan, lanes
        self._tallies = [Tally(plan, variant) for variant in plan.variants]
        self._total, self._sent, self._done = plan.runs * len(plan.variants), 0, 0
        self._out: deque[Future[list[Outcome]]] = deque()
        self._began, self._seconds = time.perf_counter(), 0.0
        self._cost = 0.0

    def hand_out(self) -> bool:
        """False when nothing is left to wait for."""
        left, lanes = self._total - self._done, self._lanes
        pace = max(LEAST_RUN_SECONDS, self._cost / max(self._done, 1))
        if not self._done:  # Then the first run is a long one, or is still compiling.
            pace = max(pace, (time.perf_counter() - self._began - FIRST_SECONDS) / left)
        lanes.expect(left * pace, left)
        # Batches are added up in order, so a slow one keeps others waiting: their number is bounded.
        while (
            self._sent < self._total
            and sum(not future.done() for future in self._out) < 2 * lanes.count
            and len(self._out) < 16 * lanes.count
        ):
            size = min(int(BATCH_SECONDS / pace), self._done, left // lanes.count // 4)
            jobs = range(self._sent, min(self._sent + max(size, 1), self._total))
            self._out.append(lanes.submit(jobs))
            self._sent = jobs.stop
        return bool(self._out)

    def collect(self) -> None:
        if not self._out[0].done():
            wait([self._out[0], *(f for f in self._out if not f.done())], 0.05, FIRST_COMPLETED)
        while self._out and self._out[0].done():
            self._add(self._out.popleft().result())

    def close(self) -> Comparison:
        """Everything that has finished, even out of turn."""
        for future in self._out:
            if future.done() and not future.cancelled() and not future.exception():
                self._add(future.result())
        return self.snapshot()

    def snapshot(self) -> Comparison:
        return Comparison(self._plan, tuple(tally.result() for tally in self._tallies), self._seconds)

    def _add(self, outcomes: list[Outcome]) -> None:
        for index in {outcome.variant for outcome in outcomes}:
            self._tallies[index].add([outcome for outcome in outcomes if outcome.variant == index])
        for outcome in outcomes:
            self._seconds += outcome.seconds
            self._cost += outcome.cost
            self._done += 1
