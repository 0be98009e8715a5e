"""`rltui solve`."""

from pathlib import Path
from typing import Any

import click

from rltui.cli.options import (
    command,
    figure_option,
    force_option,
    json_option,
    setting_options,
    summary_option,
    world_options,
)
from rltui.cli.output import print_json, progress_bar, show
from rltui.files import attempt_all
from rltui.outputs import FIGURE, check_outputs


@command
@click.argument("world")
@click.option(
    "--policy",
    metavar="POLICY",
    help="Evaluate this one: random, optimal, an action's name, a saved run or a file of arrows.",
)
@click.option(
    "--algo", metavar="PLANNER", help="Sweep with value-iteration, policy-iteration or policy-evaluation."
)
@click.option("--sweeps", metavar="N", help="Stop the planner after this many sweeps.")
@click.option("--epsilon", metavar="X", help="Find the best policy that acts at random this often.")
@click.option("--horizon", metavar="N", help="Find the best values when only this many steps are left.")
@click.option("--at-step", metavar="N", help="In a world that changes, use the map after this many steps.")
@figure_option
@force_option
@json_option
@summary_option
@world_options
@setting_options("theta", "two_array", "eval_sweeps", "initial_value")
def solve(world: str, figure: Path | None, force: bool, as_json: bool, summary: bool, **options: Any) -> None:
    """Compute exact values, of the best policy or of a given one."""
    from rltui.api.solving import solve

    if figure:
        from rltui.exports.figures import check_figure, save_figure

        check_figure(figure)
        check_outputs((figure, FIGURE), inputs=[world, options["policy"]], force=force)
    with progress_bar("Solving") as report:
        result = solve(
            world, progress=lambda run, share: report(share, f"sweep {run.engine.episodes:,}"), **options
        )

    def print_result() -> None:
        if as_json:
            print_json(result.fields(summary))
        else:
            from rltui.render.reports import solved_report

            show(*solved_report(result, summary))

    attempt_all(print_result, lambda: save_figure(result, figure, force=True) if figure else None)
