"""One state's past, found by replaying from the checkpoints. Nothing is recorded while a run goes on."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import pairwise

import numpy as np

from rltui.arrays import Floats, Ints, Records
from rltui.errors import RltuiError
from rltui.run.run import Run
from rltui.run.stop import FOREVER, StopCondition, Watch
from rltui.run.watching import loop_watchpoint, watched_row
from rltui.run.watchpoint import Hit, hit_log

Searching = Callable[[float], bool | None]  # Given the share searched so far. True gives up.
HITS_KEPT = 1024
SAMPLES = 512
SAMPLES_A_DOUBLING = 24
SAMPLING_SECONDS = 0.3
_MAX_THREADS = 8
_THREADS_BYTES = 256 * 2**20
_FIRST_STRETCH = 256  # Steps, where the values are read from Python.


class GaveUp(RltuiError):
    """A search was stopped before it had its answer."""

    def __init__(self) -> None:
        super().__init__("the search was stopped")


class History:
    """The changes that a watch sees in a run. It keeps what it has found, until the past is changed."""

    def __init__(self, run: Run, watch: Watch) -> None:
        self.run = run
        self.watch = watch
        self._narrower: dict[Watch, History] = {}
        self._forget()

    def _forget(self) -> None:
        self._events = list(self.run.timeline.events)
        self._start = self._end = 0  # `_hits` are all those after the one and up to the other.
        self._hits: Records = np.zeros(0, Hit.DTYPE)
        self._rows: dict[int, Floats] = {}
        self._reach = FOREVER  # Beyond this step, replaying for samples took too long.

    def samples(self) -> tuple[Ints, Floats]:
        """Steps from the beginning of the run until now, and a row of the watched values at each.

        The late part of a long run is sampled only at its checkpoints.
        """
        run = self.run
        first = self.run.timeline.beginning
        now = self.run.engine.steps
        if not run.timeline.has_events(self._events):
            self._forget()
        kept = {checkpoint.steps for checkpoint, _ in run.timeline.checkpoints}
        wanted = {
            step for step in kept | {first + taken for taken in _sample_steps(now - first)} if step < now
        }
        replay = run.fork(first)
        deadline = time.perf_counter() + SAMPLING_SECONDS
        for step in sorted(wanted - self._rows.keys()):
            if step in kept or step <= self._reach:
                replay.seek(step, lambda: time.perf_counter() > deadline)
                self._rows[replay.engine.steps] = watched_row(replay.engine, self.watch)
                if time.perf_counter() > deadline and step not in kept:
                    self._reach = replay.engine.steps
        self._rows[now] = watched_row(run.engine, self.watch)
        steps = sorted(step for step in self._rows if step <= now)
        return np.array(steps), np.array([self._rows[step] for step in steps])

    def latest(self, step: int, count: int = 1, progress: Searching | None = None) -> Records:
        """The last `count` hits up to and including `step`, oldest first."""
        timeline = self.run.timeline
        if not timeline.has_events(self._events):
            self._forget()
        if not self._start <= step <= self._end or len(self._hits) > 16 * HITS_KEPT:
            start = self._start
            end = self._end
            hits = self._hits
            self._start = step
            self._end = step
            self._hits = hits[:0]
            if len(hits) < HITS_KEPT and timeline.beginning < end < step:
                self._search(end, step, count, progress)
                if self._start == end:
                    self._start, self._hits = start, np.concatenate([hits, self._hits], dtype=Hit.DTYPE)
        self._search(timeline.beginning, step, count, progress)
        found: Records = self._hits[: self.found_by(step)][-count:]
        return found

    def last_change(self, step: int, column: int | None, progress: Searching | None = None) -> int | None:
        """The last step up to `step` that changed this column's value or, with None, any of them."""
        hits = self.latest(step, 1, progress)
        if column is not None and len(hits):
            known = self._hits[: self.found_by(step)]
            hits = known[known["column"] == column]
            if not len(hits):
                hits = self._narrowed(self.watch._replace(column=column)).latest(self._start, 1, progress)
        return int(hits[-1]["step"]) if len(hits) else None

    def _narrowed(self, watch: Watch) -> "History":
        """The history of only some of these changes. It too keeps what it has found."""
        if watch not in self._narrower:
            self._narrower[watch] = History(self.run, watch)
        return self._narrower[watch]

    def last_flip(self, step: int, progress: Searching | None = None) -> int | None:
        """The last step up to `step` that changed the state's set of greedy actions."""
        if len(watched_row(self.run.engine, self.watch)) > 1:
            # A flip is then a change in Q, and the search for those may already have been made.
            step = int(self.latest(step, 1, progress)["step"].max(initial=0))
        return self._narrowed(self.watch._replace(flips=True)).last_change(step, None, progress)

    def found_by(self, step: int) -> int:
        """How many hits up to `step` the latest search has found, even if it was stopped."""
        return int(np.searchsorted(self._hits["step"], step, "right"))

    def _search(self, first: int, step: int, count: int, progress: Searching | None) -> None:
        """Replay between checkpoints, back towards `first`, until `count` hits up to `step` are known."""
        while self._start > first and self.found_by(step) < count:
            cuts = {checkpoint.steps for checkpoint, _ in self.run.timeline.checkpoints}
            in_loop = loop_watchpoint(self.run.engine, self.watch) is not None
            if not in_loop:  # Reading them is slow, and a network's change at every update.
                cuts.add(self._start - _FIRST_STRETCH)
            edges = [first, *sorted(cut for cut in cuts if first < cut < self._start), self._start]
            stretches = list(pairwise(edges))[::-1]
            finished = threading.Event()
            with ThreadPoolExecutor(self._threads() if in_loop else 1) as pool:
                try:
                    jobs = [pool.submit(self._replay, *stretch, finished) for stretch in stretches]
                    for job, (start, _) in zip(jobs, stretches, strict=True):
                        self._wait_for(job, (step - self._start) / (step - first), progress)
                        self._start, hits = job.result()
                        self._hits = np.concatenate([hits, self._hits], dtype=Hit.DTYPE)
                        if self._start != start or self.found_by(step) >= count:
                            break
                finally:
                    finished.set()

    @staticmethod
    def _wait_for(job: Future[tuple[int, Records]], share: float, progress: Searching | None) -> None:
        """A search that needs only a moment, in its first stretch, reports no progress."""
        while True:
            done = wait([job], 0.05).done
            if progress and (share > 0 or not done) and progress(max(share, 0.0)):
                raise GaveUp
            if done:
                return

    def _replay(self, start: int, end: int, finished: threading.Event) -> tuple[int, Records]:
        width = len(self.run.engine.world.action_names(self.watch.state))
        log = hit_log(1 << (HITS_KEPT + width).bit_length())
        stop = StopCondition(steps=end, watch=self.watch._replace(log=log))
        if not finished.is_set():
            run = self.run.fork(start, finished.is_set)
            while not (finished.is_set() or run.advance(stop=stop, seconds=0.01)):
                pass
        hits = log.since(0)
        if log.written[0] > len(hits):  # The oldest step that is left may have lost some of its hits.
            start = int(hits[0]["step"])
        return start, hits[hits["step"] > start]

    def _threads(self) -> int:
        """Only the compiled loop gains from more than one, and each needs a copy of the run's state."""
        if not self.run.engine.all_compiled:  # Replays share a Gymnasium environment.
            return 1
        size = self.run.timeline.first.nbytes
        return max(1, min(os.cpu_count() or 1, _MAX_THREADS, _THREADS_BYTES // size))


def _sample_steps(span: int) -> set[int]:
    """Fine enough for a linear axis and a logarithmic one, and mostly the same ones as `span` grows."""
    powers = np.arange(SAMPLES_A_DOUBLING * span.bit_length()) / SAMPLES_A_DOUBLING
    return {*range(0, span, 1 << (span // SAMPLES).bit_length()), *(2**powers).astype(int).tolist()}
