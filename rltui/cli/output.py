"""What goes to stdout and stderr."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING

import click

from rltui.errors import RltuiError
from rltui.files import json_text

if TYPE_CHECKING:
    from rich.console import RenderableType

    from rltui.formats.catalogue import LoadedWorld
    from rltui.worlds.world import World


def warn(message: str) -> None:
    """Print one line on stderr, with no terminal escapes in it."""
    line = " ".join(message.split())
    with suppress(OSError):  # The terminal may be gone, and there may still be results to save.
        click.echo("rltui: " + "".join(c if c.isprintable() else "\ufffd" for c in line), err=True)


def show(*parts: "RenderableType") -> None:
    """Print to stdout. Strings are printed as they are, not as markup."""
    from rich.console import Console

    from rltui.render.terminal.lines import ascii_for

    console = Console(markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    text = "\n".join(line.rstrip(" ") for line in captured.get().split("\n"))
    sys.stdout.write(text if console.encoding == "utf-8" else "".join(map(ascii_for, text)))


def print_json(fields: Mapping[str, object]) -> None:
    """Print one JSON object. A field that is an iterator streams as a list."""
    write = sys.stdout.write
    write("{")
    for position, (name, value) in enumerate(fields.items()):
        write(f"{', ' if position else ''}{json_text(name)}: ")
        if isinstance(value, Iterator):
            write("[")
            for index, item in enumerate(value):
                write(f"{', ' if index else ''}{json_text(item)}")
            write("]")
        else:
            write(json_text(value))
    write("}\n")


def write_world(opened: "LoadedWorld", world: "World", file: str | None, as_json: bool, began: float) -> None:
    """Save a world, or print it as TOML. Notes go to stderr, so that stdout is only the layout."""
    from rltui.api.sources import source_fields
    from rltui.formats.saving import export_world

    notes = opened.notes
    if file:
        with progress_bar("Saving"):
            notes += export_world(world, file)
    if as_json:
        written = {"file": file} if file else {"layout": world.to_toml()}
        print_json(
            source_fields(opened, world) | written | {"notes": notes, "seconds": time.perf_counter() - began}
        )
        return
    if not file:
        sys.stdout.buffer.write(world.to_toml().encode())
    if opened.reading:
        warn(f"read as {opened.reading}")
    for note in notes:
        warn(note)
    if file:
        warn(f"saved {file}")


def has_terminal() -> bool:
    return all(map(os.isatty, (0, 2))) and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def needs_terminal(instead: str) -> RltuiError:
    return RltuiError(f"the app needs a terminal (over SSH, add -t); without one, use {instead}")


DELAY_SECONDS = 0.5

Report = Callable[[float | None, str], None]  # The share done, if it is known, and a few words.


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    """A bar for the work in a block. What a user's code prints there goes to stderr, not into the results."""
    with redirect_stdout(sys.stderr):
        if sys.stderr.isatty():
            yield from _bar(title)
        else:
            yield lambda share, detail: None


def restore_cursor() -> None:
    """Show the cursor that a bar has hidden, for a process that ends without leaving the bar's block."""
    from rich.console import Console

    with suppress(OSError):
        Console(stderr=True).show_cursor()


def _bar(title: str) -> Iterator[Report]:
    """It pulses until the first report, and leaves nothing behind."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        ProgressColumn,
        Task,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )
    from rich.text import Text

    from rltui.jit import is_compiling

    class Detail(ProgressColumn):
        def render(self, task: Task) -> Text:
            return Text("compiling, once only" if is_compiling() else task.description)

    bar = Progress(
        TextColumn(title, markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        Detail(),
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
            with suppress(OSError):
                bar.stop()
