"""Handing out the runs of a plan in batches, and adding up what comes back."""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager

from rltui.errors import RltuiError
from rltui.experiments.aggregate import Aggregator
from rltui.experiments.cluster import Cluster
from rltui.experiments.plan import Plan
from rltui.experiments.pool import LocalPool
from rltui.experiments.results import Comparison
from rltui.experiments.trial import RunOutcome
from rltui.experiments.trials import Trials, curve_marks
from rltui.settings.setting import Setting
from rltui.solvers.solution import Poll
from rltui.system import on_stop_signals, usable_cores

JOBS = Setting("jobs", 1, "Cores to use. Default: all of them.", 1, 1024)
BATCH_SECONDS = 0.1
BATCH_POINTS = 500_000  # A batch holds the curves of all its runs in memory.
REPORT_SECONDS = 0.25
LEAST_RUN_SECONDS = 0.00005
FIRST_SECONDS = 1.0  # Loading compiled code takes about this long.


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the runs that had finished by then."""

    def __init__(self, partial: Comparison) -> None:
        super().__init__()
        self.partial = partial


class Incomplete(RltuiError):
    """A failure, with the runs that had finished by then."""

    def __init__(self, message: str, partial: Comparison) -> None:
        super().__init__(message)
        self.partial = partial


def run_plan(
    plan: Plan,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Comparison], object] | None = None,
    cancelled: Poll = None,
) -> Comparison:
    """Do a plan's runs. `progress` gets a snapshot now and then. If `cancelled`, the result is partial."""
    most = usable_cores() if jobs is None else JOBS.parse(jobs)
    executor = Cluster(Trials(plan), scheduler) if scheduler else LocalPool(Trials(plan), most)
    with closing(executor):
        dispatcher = _Dispatcher(plan, executor)
        try:
            due = time.perf_counter() + REPORT_SECONDS
            while dispatcher.submit() and not (cancelled and cancelled()):
                with _uninterrupted():
                    dispatcher.collect()
                if progress and (began := time.perf_counter()) >= due:
                    progress(dispatcher.snapshot())
                    due = time.perf_counter() + max(REPORT_SECONDS, 20 * (time.perf_counter() - began))
        except KeyboardInterrupt as interrupt:
            raise Interrupted(dispatcher.close()) from interrupt
        except RltuiError as error:
            raise Incomplete(str(error), dispatcher.close()) from error
        except Exception as error:
            if not scheduler:
                raise
            lost = f"the Dask cluster lost its scheduler or a worker ({type(error).__name__})"
            raise Incomplete(lost, dispatcher.close()) from error
        return dispatcher.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A signal that would raise waits until the end of the block, so that no run is half added up."""
    received: list[int] = []
    with on_stop_signals(lambda number, _: received.append(number)):
        yield
    for number in received:
        signal.raise_signal(number)


class _Dispatcher:
    """Submits batches of runs to an executor, and adds up their outcomes in order."""

    def __init__(self, plan: Plan, executor: LocalPool | Cluster) -> None:
        self._plan = plan
        self._executor = executor
        self._aggregators = [Aggregator(plan, variant) for variant in plan.variants]
        self._total = plan.runs * len(plan.variants)
        self._largest_batch = BATCH_POINTS // len(curve_marks(plan))
        self._sent = 0
        self._done = 0
        self._out: deque[Future[list[RunOutcome]]] = deque()
        self._began = time.perf_counter()
        self._seconds = 0.0
        self._cost = 0.0

    def submit(self) -> bool:
        """False when nothing is left to wait for."""
        left = self._total - self._done
        executor = self._executor
        pace = max(LEAST_RUN_SECONDS, self._cost / max(self._done, 1))
        if not self._done:  # Then the first run is a long one, or is still compiling.
            pace = max(pace, (time.perf_counter() - self._began - FIRST_SECONDS) / left)
        executor.expect(left * pace, left)
        # Batches are added up in order, so a slow one keeps others waiting: their number is bounded.
        while (
            self._sent < self._total
            and sum(not future.done() for future in self._out) < 2 * executor.count
            and len(self._out) < 16 * executor.count
        ):
            size = min(
                int(BATCH_SECONDS / pace), self._largest_batch, self._done, left // executor.count // 4
            )
            jobs = range(self._sent, min(self._sent + max(size, 1), self._total))
            self._out.append(executor.submit(jobs))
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
        return Comparison(self._plan, tuple(each.result() for each in self._aggregators), self._seconds)

    def _add(self, outcomes: list[RunOutcome]) -> None:
        count = len(self._aggregators)
        for place, outcome in enumerate(outcomes[:count]):  # The variants take turns.
            self._aggregators[outcome.variant].add(outcomes[place::count])
        for outcome in outcomes:
            self._seconds += outcome.seconds
            self._cost += outcome.cost
            self._done += 1
