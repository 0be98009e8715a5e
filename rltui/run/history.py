"""One state's past, found by replaying from the checkpoints. Nothing is recorded while a run goes on."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

import numpy as np

from rltui.arrays import Floats, Ints, Records
from rltui.errors import RltuiError
from rltui.run.run import Run
from rltui.run.stop import FOREVER, StopCondition, Watch
from rltui.run.timeline import size_of
from rltui.run.watching import live_row, watched_row
from rltui.run.watchpoint import Hit, hit_log

Searching = Callable[[float], bool | None]  # Given the share searched so far. True gives up.
HITS_KEPT = 1024
SAMPLES, SAMPLES_A_DOUBLING, SAMPLING_SECONDS = 512, 24, 0.3
_MOST_THREADS, _THREADS_BYTES = 8, 256 * 2**20


class GaveUp(RltuiError):
    """A search was stopped before it had its answer."""

    def __init__(self) -> None:
        super().__init__("the search was stopped")


class History:
    """The changes that a watch sees in a run. It keeps what it has found, until the past is changed."""

    def __init__(self, run: Run, watch: Watch) -> None:
        self.run, self.watch = run, watch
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
        run, first, now = self.run, self.run.timeline.beginning, self.run.engine.steps
        if not run.timeline.has_events(self._events):
            self._forget()
        kept = {checkpoint.steps for checkpoint, _ in run.timeline.checkpoints}
        wanted = {
            step for step in kept | {first + taken for taken in _sample_steps(now - first)} if step < now
        }
        replay, deadline = run.fork(first), time.perf_counter() + SAMPLING_SECONDS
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
        if step < self._start:
            self._start, self._end, self._hits = step, step, self._hits[:0]
        if step > self._end:
            start, hits = self._search(max(self._end, timeline.beginning), step, count, progress)
            if start > self._end:
                self._start, self._hits = start, self._hits[:0]
            self._end, self._hits = step, np.concatenate([self._hits, hits], dtype=Hit.DTYPE)
        while self._start > timeline.beginning and (missing := count - self._count_by(step)) > 0:
            self._start, hits = self._search(timeline.beginning, self._start, missing, progress)
            self._hits = np.concatenate([hits, self._hits], dtype=Hit.DTYPE)
        found: Records = self._hits[: self._count_by(step)][-count:]
        if len(self._hits) > 16 * HITS_KEPT:
            self._start, self._end, self._hits = step, step, self._hits[:0]
        return found

    def _count_by(self, step: int) -> int:
        return int(np.searchsorted(self._hits["step"], step, "right"))

    def _search(self, first: int, last: int, count: int, progress: Searching | None) -> tuple[int, Records]:
        """Replay between checkpoints, the latest first, until `count` hits are found.

        Returns a step, and all the hits after it.
        """
        between = [kept.steps for kept, _ in self.run.timeline.checkpoints if first < kept.steps < last]
        stretches = list(pairwise([first, *between, last]))[::-1]
        finished, found, start = threading.Event(), [self._hits[:0]], last
        with ThreadPoolExecutor(self._threads()) as pool:
            try:
                for job in [pool.submit(self._replay, *stretch, finished) for stretch in stretches]:
                    while not wait([job], 0.05).done:
                        if progress and progress((last - start) / (last - first)):
                            raise GaveUp
                    start, hits = job.result()
                    found.insert(0, hits)
                    if sum(map(len, found)) >= count or start not in between:
                        break
                    if progress and progress((last - start) / (last - first)):
                        raise GaveUp
            finally:
                finished.set()
        return start, np.concatenate(found, dtype=Hit.DTYPE)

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
        engine = self.run.engine
        if engine.algorithm.interpreted or live_row(engine, self.watch) is None:
            return 1
        size = size_of(self.run.timeline.checkpoints[0][0])
        return max(1, min(os.cpu_count() or 1, _MOST_THREADS, _THREADS_BYTES // size))


def _sample_steps(span: int) -> set[int]:
    """Fine enough for a linear axis and a logarithmic one, and mostly the same ones as `span` grows."""
    powers = np.arange(SAMPLES_A_DOUBLING * span.bit_length()) / SAMPLES_A_DOUBLING
    return {*range(0, span, 1 << (span // SAMPLES).bit_length()), *(2**powers).astype(int).tolist()}
