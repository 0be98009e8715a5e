"""`rltui check`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from rltui.cli.options import command, json_option, setting_options, world_options
from rltui.cli.output import print_json, show

if TYPE_CHECKING:
    from rltui.experiments.check import Verdict

DIFFERS = 1


@command
@click.argument("file")
@click.option("--against", required=True, metavar="NAME", help="The algorithm that the file should match.")
@click.option("--world", default="gridworld", metavar="WORLD", help="Where to act. Default: gridworld.")
@click.option(
    "--steps", default=2000, type=click.IntRange(1), metavar="N", help="Steps to compare. Default: 2,000."
)
@json_option
@world_options
@setting_options()
def check(file: str, against: str, world: str, steps: int, as_json: bool, **options: Any) -> None:
    """Find the first update where your algorithm differs from ours."""
    from dataclasses import asdict

    from rltui.algorithms.catalogue import find_algorithm
    from rltui.algorithms.user.loading import open_algorithm
    from rltui.api.sources import load, sort_options
    from rltui.experiments import check as checking

    reading, rules, settings = sort_options(options)
    with redirect_stdout(sys.stderr):
        ours, place, yours = (
            find_algorithm(against),
            load(world, **reading, **rules),
            open_algorithm(file),
        )
        verdict = checking.check(yours, ours, place, settings, steps)
    if as_json:
        print_json({"agrees": not verdict.difference, **asdict(verdict)})
    else:
        _print(verdict, yours.title, ours.title, place.name)
    if verdict.difference:
        sys.stdout.flush()
        raise click.exceptions.Exit(DIFFERS)


def _print(verdict: "Verdict", yours: str, ours: str, world: str) -> None:
    from rich.table import Table
    from rich.text import Text

    from rltui.algorithms.parts.explain import compact
    from rltui.render.lines import printable

    found = verdict.difference
    if not found:
        ends = f"{verdict.terminations:,} episodes that ended and {verdict.truncations:,} cut short"
        show(
            Text(f"{yours} agrees with {ours}.", "bold green"),
            f"{verdict.steps:,} steps on {world}, with {ends}.",
        )
        if not verdict.terminations:
            show(Text("No episode ended, so that case is unchecked; give more --steps.", "yellow"))
        return
    table = Table(box=None, padding=(0, 3, 0, 0))
    for title, value in ((ours, found.ours), (yours, found.yours)):
        table.add_column(Text(title), Text(f"\n{found.entry} = {value:.10g}"), overflow="fold")
    table.show_footer = True
    table.add_row(*(Text("\n".join(map(printable, lines))) for lines in (found.our_lines, found.your_lines)))
    ending = "; the episode ends" if found.terminated else "; time limit" if found.truncated else ""
    start = (
        f"γ is {compact(verdict.gamma)}. Both tables began at {compact(verdict.start_value)}, terminals too."
    )
    show(
        Text(f"{yours} departs from {ours} at step {found.step:,} on {world}.", "bold red"),
        printable(found.happened + ending),
        "",
        table,
        "",
        *([Text(found.hint, "bold")] if found.hint else []),
        Text(start, "dim"),
    )
