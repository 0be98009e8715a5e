"""`rltui train`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from rltui.cli.options import (
    algo_option,
    command,
    figure_option,
    json_option,
    setting_options,
    summary_option,
    world_options,
)
from rltui.cli.output import print_json, show, warn

DIVERGED = 1


@command
@click.argument("world")
@algo_option
@click.option("--episodes", metavar="N", help="Stop after this many more episodes. With no other limit, 500.")
@click.option("--steps", metavar="N", help="Stop after this many more steps.")
@click.option(
    "--until",
    metavar="CONDITION",
    multiple=True,
    help="Stop sooner, at optimal, cell=ROW,COLUMN, state=NAME, reward=X or td-error=X.",
)
@click.option("--save", metavar="FILE", help="Write the run; give that file as WORLD to go on with it.")
@click.option(
    "--curves", metavar="FILE", help="Write each episode's return, length and TD error: .csv, .png or .svg."
)
@click.option(
    "--transitions", metavar="FILE", help="Write every step as CSV, which --offline can learn from."
)
@figure_option
@json_option
@summary_option
@world_options
@setting_options()
def train(world: str, figure: Path | None, as_json: bool, summary: bool, **options: Any) -> None:
    """Run one algorithm, and score it against the exact values."""
    from rltui.api.training import check_files, train
    from rltui.cli.watching import watching
    from rltui.views.command_line import command_line

    chart = None
    if Path(options["curves"] or "").suffix.lower() in (".png", ".svg"):
        chart = Path(options.pop("curves")).expanduser()
    if figure or chart:
        from rltui.views.result_figures import check_figure, save_chart, save_figure

        files = [options.get(name) for name in ("save", "curves", "transitions")]
        check_files(world, options["algo"], options, *files, figure, chart)
        if figure:
            check_figure(figure)
    # Whatever a user's algorithm writes must not get into the results.
    with watching(options["save"]) as watch, redirect_stdout(sys.stderr):
        result = train(world, progress=watch, **options)
    if figure:
        save_figure(result, figure)
    if chart and result.episodes:
        save_chart(result, chart)
    elif chart:
        warn(f"{chart} was not drawn, as no episode has finished")
    origin = result.origin
    repeat = (
        None if origin.saved else command_line(result.run, world, origin.opened.world, origin.reading).text
    )
    if as_json:
        print_json({"command": repeat} | result.fields(summary))
    else:
        from rltui.views.results import trained_report

        show(*trained_report(result, summary, repeat))
    if result.stopped in ("interrupted", "diverged"):
        kept = f"; the run is saved in {options['save']}" if options["save"] else ""
        warn(f"{result.stopped} after step {result.steps:,}{kept}")
        raise click.exceptions.Exit(128 + watch.signal if watch.signal else DIVERGED)
