"""The options that `watch` and `check` share, for running a script."""

import click

from rltui.cli.options import F


def script_options(function: F) -> F:
    """`arguments`, `python` and `table`."""
    table = click.option(
        "--table", metavar="NAME", help="The script's variable to judge, if it has several tables."
    )
    python = click.option(
        "--python", metavar="PATH", help="The interpreter for the script. Default: the active environment's."
    )
    return click.argument("arguments", nargs=-1)(python(table(function)))
