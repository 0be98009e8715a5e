"""A comparison under way in a thread of its own."""

import threading
import time
from collections.abc import Callable

from rltui.errors import RltuiError
from rltui.experiments.plan import Plan
from rltui.experiments.results import Comparison
from rltui.experiments.running import run_plan
from rltui.experiments.tally import Tally

NEWS_SECONDS = 0.5  # A chart is costly to send over a slow link.


class Job:
    """`on_news` is called from the thread, at most twice a second and at the end."""

    def __init__(self, plan: Plan, on_news: Callable[[], object]) -> None:
        self.plan, self.problem, self.running = plan, "", True
        self.latest = Comparison(plan, tuple(Tally(plan, variant).result() for variant in plan.variants), 0.0)
        self.failure: Exception | None = None
        self._on_news, self._stop, self._told = on_news, threading.Event(), 0.0
        self._first: tuple[float, int] | None = None  # When runs were first seen, and how many.
        threading.Thread(target=self._run, name="rltui-compare", daemon=True).start()

    @property
    def seconds_left(self) -> float | None:
        if self._first is None or self.latest.done == self._first[1]:
            return None
        began, done = self._first
        return (time.monotonic() - began) / (self.latest.done - done) * (self.latest.total - self.latest.done)

    def stop(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        try:
            self.latest = run_plan(self.plan, progress=self._report, cancelled=self._stop.is_set)
        except (RltuiError, MemoryError) as error:
            self.problem = str(error) or "there is not enough memory for that"
        except Exception as error:
            self.failure = error
        self.running = False
        self._on_news()

    def _report(self, comparison: Comparison) -> None:
        now = time.monotonic()
        if comparison.done > self.latest.done and now >= self._told + 0.9 * NEWS_SECONDS:
            self.latest, self._told, self._first = comparison, now, self._first or (now, comparison.done)
            self._on_news()
