"""A progress bar on stderr, for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 0.5

Report = Callable[[float | None, str], None]  # The share done, if it is known, and a few words.


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    """It shows only on a terminal, and leaves nothing behind. Until the first report it pulses."""
    if not sys.stderr.isatty():
        yield lambda share, detail: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    bar = Progress(
        TextColumn(title, markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task = bar.add_task("", total=None)
    timer = threading.Timer(DELAY_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda share, detail: bar.update(
            task, total=None if share is None else 1, completed=share, description=detail
        )
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
