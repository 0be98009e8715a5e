"""Compiles what has not been asked for yet, once, in processes that give way to every other.

A thread would hold up the screen, and any compiling that the user is waiting for.
"""

import threading

from rltui.jit.folders import writable_folder
from rltui.run.engine import Engine
from rltui.system import usable_cores

DELAY_SECONDS = 5  # A short look at a world should cost nothing.
MAX_JOBS = 2  # Each takes hundreds of megabytes, and a server may have many users.


def precompile_later(engine: Engine) -> None:
    timer = threading.Timer(DELAY_SECONDS, precompile, [type(engine.env).__name__, engine.world.name])
    timer.daemon = True
    timer.start()


def precompile(env_class: str, world: str) -> None:
    """Do the tasks that no earlier launch has done, starting with those that serve this world."""
    from rltui.precompile.record import done_tasks, note_done
    from rltui.precompile.tasks import all_tasks
    from rltui.precompile.workers import run_tasks

    folder = writable_folder()
    if folder is None:
        return
    done = done_tasks()
    tasks = [task for task in all_tasks(env_class, world) if task not in done]
    for outcome in run_tasks(tasks, min(usable_cores(), MAX_JOBS), env_class, idle=True):
        if not outcome.error:
            note_done(outcome.task, folder)
