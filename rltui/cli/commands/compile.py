"""`rltui compile`."""

import time

import click

from rltui.cli.options import command, jobs_option
from rltui.cli.output import progress_bar, warn
from rltui.errors import RltuiError
from rltui.system import usable_cores


@command
@jobs_option
def compile_all(jobs: str | None) -> None:
    """Compile everything now, so that nobody waits later.

    For a shared server or an image. Run it as the user who installed rltui, and every user gains.
    It takes some minutes. If it is stopped, it goes on from there the next time.
    """
    from rltui.experiments.runner import JOBS
    from rltui.jit.folders import INSTALLED, writable_folder
    from rltui.precompile.record import done_tasks, note_done
    from rltui.precompile.tasks import all_tasks
    from rltui.precompile.workers import run_tasks

    cores = usable_cores() if jobs is None else JOBS.parse(jobs)
    folder = writable_folder()
    if folder is None:
        raise RltuiError(f"cannot write {INSTALLED}; set NUMBA_CACHE_DIR to a folder that you can write")
    began = time.perf_counter()
    done = done_tasks()
    tasks = [task for task in all_tasks() if task not in done]
    failures = 0
    with progress_bar("Compiling") as report:
        for count, outcome in enumerate(run_tasks(tasks, cores), 1):
            report(count / len(tasks), outcome.task)
            if outcome.error:
                failures += 1
                warn(f"cannot compile {outcome.task}: {outcome.error}")
            else:
                note_done(outcome.task, folder)
    if failures:
        raise RltuiError(f"{failures} of {len(tasks)} tasks failed; what is missing is compiled on first use")
    if not tasks:
        click.echo("Everything is compiled already.")
        return
    click.echo(f"Compiled in {time.perf_counter() - began:.0f} s, into {folder}")
    if folder != INSTALLED:
        click.echo(
            "That is not the installation's own folder, so other users will not find it by themselves."
        )
