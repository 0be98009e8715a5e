"""`rltui watch`."""

import os
from pathlib import Path

import click

from rltui.cli.commands.app import has_terminal
from rltui.cli.options import command
from rltui.cli.output import progress_bar
from rltui.cli.script_options import script_options
from rltui.errors import RltuiError


@command
@click.argument("script")
@script_options
@click.option("--run", "running", is_flag=True, help="Start running at once.")
def watch(
    script: str, arguments: tuple[str, ...], python: str | None, table: str | None, running: bool
) -> None:
    """Open the app on your own training script, as it is.

    ARGUMENTS, after --, go to the script.
    """
    if not has_terminal():
        raise RltuiError("the app needs a terminal (over SSH, add -t); without one, use `rltui check`")
    from rltui.watch.process import Script
    from rltui.watch.replay import Feed
    from rltui.worlds.io.formats import Opened

    with progress_bar("Starting the script"):
        feed = Feed(Script(Path(script).expanduser(), arguments, python, table))
    os.environ.setdefault("TEXTUAL_FPS", "250")
    from rltui.tui.launch import launch
    from rltui.tui.screens.script import show_script

    launch(feed.run(), Opened(feed.tape.world), running=running, begin=show_script)
