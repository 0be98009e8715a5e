"""`rltui why`."""

from typing import Any

import click

from rltui.cli.options import algo_option, command, json_option, setting_options, world_options
from rltui.cli.output import print_json, progress_bar, show


@command
@click.argument("world", required=False)
@algo_option
@click.option(
    "--state",
    metavar="STATE",
    help="The state to explain, such as 2,3. Default: where the policy first goes wrong.",
)
@click.option("--episodes", metavar="N", help="First train for this many episodes.")
@click.option("--steps", metavar="N", help="First train for this many steps.")
@click.option(
    "--until",
    metavar="CONDITION",
    multiple=True,
    help="First train until this holds: see `rltui train --help`.",
)
@json_option
@world_options
@setting_options()
def why(world: str | None, as_json: bool, **options: Any) -> None:
    """Say where a policy goes wrong, and why."""
    from rltui.api.explaining import why

    with progress_bar("Replaying") as report:
        result = why(
            world, progress=lambda run, share: report(share, f"{run.engine.steps:,} steps"), **options
        )
    if as_json:
        print_json(result.fields(summary=False))
    else:
        from rltui.render.terminal.why_report import explained_report

        show(*explained_report(result))
