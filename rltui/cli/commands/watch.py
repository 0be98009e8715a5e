"""`rltui watch`."""

import click

from rltui.cli.options import command, run_option, script_options
from rltui.cli.output import has_terminal, needs_terminal, progress_bar
from rltui.files import expanded


@command
@click.argument("script")
@script_options
@run_option
def watch(
    script: str, arguments: tuple[str, ...], python: str | None, table: str | None, running: bool
) -> None:
    """Step through your own training script in the app.

    ARGUMENTS, after --, go to the script.
    """
    if not has_terminal():
        raise needs_terminal("`rltui check`")
    from rltui.watch.process import Script
    from rltui.watch.replay import Feed
    from rltui.worlds.io.formats import Opened

    with progress_bar("Starting the script"):
        feed = Feed(Script(expanded(script), arguments, python, table))
    from rltui.tui.launch import launch
    from rltui.tui.screens.script import show_script

    launch(feed.run(), Opened(feed.world), running=running, begin=show_script)
