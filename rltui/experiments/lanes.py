"""Runs on this machine's cores: one thread here, and helper processes once the work is worth their start.

Threads alone would not do, as scoring a short run takes as long as learning it and holds the GIL.
`multiprocessing` would fork a threaded app, or run the user's script again in each process.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from rltui.errors import RltuiError
from rltui.experiments.trials import Outcome, Trials

START_SECONDS = 0.5  # Work that must be left for each lane, for another helper to pay off.
Work = Callable[[range], list[Outcome]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Lanes:
    def __init__(self, trials: Trials, jobs: int) -> None:
        self._trials, self._most = trials, jobs
        self._waiting: SimpleQueue[tuple[range, Future[list[Outcome]]] | None] = SimpleQueue()
        self._closed = threading.Event()
        self._helpers: list[subprocess.Popen[bytes]] = []
        work = partial(trials, cancelled=self._closed.is_set)
        threading.Thread(target=self._serve, args=(work,), daemon=True).start()

    @property
    def count(self) -> int:
        return 1 + len(self._helpers)

    def expect(self, seconds: float, runs: int) -> None:
        """Hear that `runs` are left, and would take one core this long."""
        while self.count < min(self._most, runs, seconds / START_SECONDS):
            # -P and PYTHONPATH make it import what this process does, and nothing else from the folder.
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
            try:
                helper = subprocess.Popen(
                    [sys.executable, "-P", "-m", "rltui.experiments.helper"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for this process to deal with.
                )
            except OSError:  # No more processes are allowed: go on with those there are.
                self._most = self.count
                return
            self._helpers.append(helper)
            threading.Thread(target=self._serve_through, args=(helper,), daemon=True).start()

    def submit(self, jobs: range) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = Future()
        self._waiting.put((jobs, future))
        return future

    def close(self) -> None:
        self._closed.set()
        for _ in range(self.count):
            self._waiting.put(None)
        for helper in self._helpers:
            helper.kill()
        for helper in self._helpers:
            helper.wait()

    def _serve(self, work: Work) -> None:
        while (order := self._waiting.get()) and not self._closed.is_set():
            jobs, future = order
            try:
                future.set_result(work(jobs))
            except Exception as error:
                future.set_exception(error)

    def _serve_through(self, helper: "subprocess.Popen[bytes]") -> None:
        assert helper.stdin and helper.stdout
        requests, replies = helper.stdin, helper.stdout

        def ask(request: object) -> list[Outcome]:
            try:
                pickle.dump(request, requests)
                requests.flush()
                reply: list[Outcome] | Exception = pickle.load(replies)
            except (OSError, EOFError, pickle.UnpicklingError):
                raise RltuiError("a helper process died, perhaps short of memory; use fewer jobs") from None
            if isinstance(reply, Exception):
                raise reply
            return reply

        # A helper takes no work until it is ready, so one that is slow to start, or fails to, delays nobody.
        with suppress(RltuiError, OSError), requests, replies:
            ask(self._trials)
            self._serve(ask)
