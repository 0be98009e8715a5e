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
from typing import Any, BinaryIO

from rltui.errors import RltuiError
from rltui.experiments.trial import RunOutcome
from rltui.experiments.trials import Trials
from rltui.processes import start_module

START_SECONDS = 0.5  # Work that must be left for each process, for another helper to pay off.
Work = Callable[[range], list[RunOutcome]]


class LocalPool:
    """The executor for this machine."""

    def __init__(self, trials: Trials, jobs: int) -> None:
        self._trials = trials
        self._most = jobs
        self._waiting: SimpleQueue[tuple[range, Future[list[RunOutcome]]] | None] = SimpleQueue()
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
            try:
                # In a session of its own, as Ctrl-C is for this process to deal with.
                helper = start_module(__name__, [], {"OMP_NUM_THREADS": "1"}, start_new_session=True)
            except OSError:  # No more processes are allowed: go on with those there are.
                self._most = self.count
                return
            self._helpers.append(helper)
            threading.Thread(target=self._serve_through, args=(helper,), daemon=True).start()

    def submit(self, jobs: range) -> Future[list[RunOutcome]]:
        future: Future[list[RunOutcome]] = Future()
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
        requests = helper.stdin
        replies = helper.stdout

        def ask(request: object) -> list[RunOutcome]:
            try:
                pickle.dump(request, requests)
                requests.flush()
                reply: list[RunOutcome] | Exception = pickle.load(replies)
            except (OSError, EOFError, pickle.UnpicklingError):
                raise RltuiError("a helper process died, perhaps short of memory; use fewer jobs") from None
            if isinstance(reply, Exception):
                raise reply
            return reply

        # A helper takes no work until it is ready, so one that is slow to start, or fails to, delays nobody.
        with suppress(RltuiError, OSError), requests, replies:
            ask(self._trials)
            self._serve(ask)


def serve() -> None:
    """A helper process: it is sent the trials, then ranges of jobs, and replies to each."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a user's algorithm writes must not get among the replies.
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), requests), daemon=True).start()
    sys.stdin = open(os.devnull)  # noqa: PTH123, SIM115
    trials = requests.get()
    reply: object = []
    with suppress(Exception):  # It will happen again in a job, and be reported then.
        trials.warm_up()
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        try:
            reply = trials(requests.get())
        except Exception as error:
            reply = error


def _listen(stream: BinaryIO, requests: "SimpleQueue[Any]") -> None:
    """In a thread, so that the process ends with its parent even in the middle of a run."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
