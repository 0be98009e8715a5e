"""Doing tasks in other processes, since numba compiles only one function at a time in each."""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from rltui.processes import start_module
from rltui.system import lower_priority

TASKS_A_WORKER = 15  # numba never frees what it has compiled, which is about 20 MB for each task.


class Outcome(NamedTuple):
    task: str
    error: str  # Empty if it succeeded.


def run_tasks(tasks: Sequence[str], jobs: int, env_class: str = "", idle: bool = False) -> Iterator[Outcome]:
    """The outcomes of some of `all_tasks(env_class)`, as they come. `idle` lowers the priority."""
    waiting: SimpleQueue[str] = SimpleQueue()
    outcomes: SimpleQueue[Outcome] = SimpleQueue()
    for task in tasks:
        waiting.put(task)
    arguments = [env_class, "idle" if idle else "normal"]
    for _ in range(min(jobs, len(tasks))):
        threading.Thread(target=_feed, args=(arguments, waiting, outcomes), daemon=True).start()
    for _ in tasks:
        yield outcomes.get()


def _feed(arguments: list[str], waiting: SimpleQueue[str], outcomes: SimpleQueue[Outcome]) -> None:
    """Give tasks to one worker after another. Each task gets an outcome, even if its worker dies."""
    with suppress(Empty):
        while not waiting.empty():
            task = waiting.get_nowait()
            try:
                with start_module(
                    __name__, arguments, {"PYTHONIOENCODING": "utf-8"}, encoding="utf-8"
                ) as worker:
                    outcomes.put(Outcome(task, _ask(worker, task)))
                    for _ in range(TASKS_A_WORKER - 1):
                        task = waiting.get_nowait()
                        outcomes.put(Outcome(task, _ask(worker, task)))
            except OSError as error:
                outcomes.put(Outcome(task, str(error)))


def _ask(worker: subprocess.Popen[str], task: str) -> str:
    assert worker.stdin and worker.stdout
    print(task, file=worker.stdin, flush=True)
    if reply := worker.stdout.readline():
        return reply.strip()
    raise OSError("its process died, perhaps short of memory; use fewer jobs")


def _serve(env_class: str, priority: str) -> None:
    """A worker: it reads the name of a task from each line, and replies with a line for its error."""
    if priority == "idle":
        lower_priority()
    gc.set_threshold(200_000)  # The compiler makes millions of objects, and frees few.
    requests: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    from rltui.precompile.tasks import all_tasks  # Slow, so only now that the priority is set.

    tasks = all_tasks(env_class)
    while True:
        task = requests.get()
        try:
            tasks[task]()
            print(flush=True)
        except Exception as error:
            print(f"{error!r:.200}", flush=True)


def _listen(requests: SimpleQueue[str]) -> None:
    """In a thread, so that the process ends with its parent even in the middle of a task."""
    for line in sys.stdin:
        requests.put(line.strip())
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
