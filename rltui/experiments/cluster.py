"""Runs on a Dask cluster, whose workers have the same version of rltui."""

import hashlib
import logging
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from rltui import __version__
from rltui.errors import RltuiError
from rltui.experiments.trials import RunOutcome, Trials

CONNECT_SECONDS = 10
_PACKAGE = Path(__file__).parents[1]


class Cluster:
    """The executor for a Dask cluster."""

    def __init__(self, trials: Trials, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise RltuiError("a scheduler needs Dask; install the extra rltui[dask]") from None
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise RltuiError(f"cannot reach a Dask scheduler at {address!r:.80}: {error}") from None
        try:
            self._check_workers()
            # Each worker keeps its copy, and with it the worlds that it has solved.
            self._trials = self._client.scatter([trials], hash=False, broadcast=True)[0]
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise RltuiError("the Dask cluster has no workers; start one with `dask worker`") from None
        try:
            found = {"scheduler": self._client.run_on_scheduler(_fingerprint)}
        except Exception:  # Without rltui, it cannot load the function.
            found = {"scheduler": ""}
        found |= {
            f"worker {name}": its for name, its in self._client.run(_fingerprint, on_error="return").items()
        }
        for who, fingerprint in found.items():
            if fingerprint != _fingerprint():
                raise RltuiError(f"the Dask {who} needs rltui {__version__} installed, from the same source")
        self.count: int = sum(self._client.nthreads().values())

    def expect(self, seconds: float, runs: int) -> None:
        """The cluster's size is not ours to choose, but it must still have the trials.

        If they went with the last worker, a batch that was on its way may never be answered.
        """
        if self._trials.status != "finished":
            raise ConnectionError(self._trials.status)

    def submit(self, jobs: range) -> Future[list[RunOutcome]]:
        future: Future[list[RunOutcome]] = self._executor.submit(_work, self._trials, jobs.start, jobs.stop)
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _fingerprint() -> str:
    """A digest of the source: the version number does not move with every change."""
    paths = sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in paths).encode()).hexdigest()


def _work(trials: Trials, start: int, stop: int) -> list[RunOutcome]:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return trials(range(start, stop), lambda: task.state == "cancelled")
