"""`rltui solve`."""

from pathlib import Path
from typing import Any

import click

from rltui.cli.options import (
    at_step_option,
    command,
    figure_option,
    force_option,
    json_option,
    setting_options,
    summary_option,
    world_options,
)
from rltui.cli.output import print_json, progress_bar, show
from rltui.errors import RltuiError
from rltui.files import attempt_all
from rltui.files.outputs import FIGURE, check_outputs


@command
@click.argument("world")
@click.option(
    "--policy",
    metavar="POLICY",
    help="Evaluate this policy: random, optimal, an action's name, a saved run or a file of arrows.",
)
@click.option("--algo", metavar="PLANNER", help="Use value-iteration, policy-iteration or policy-evaluation.")
@click.option("--sweeps", metavar="N", help="Stop the planner after this many sweeps.")
@click.option(
    "--sweep",
    metavar="RULE=X,Y",
    multiple=True,
    help="Solve for each of these values of a rule, and find where the best policy changes.",
)
@click.option("--epsilon", metavar="X", help="Find the best ε-greedy policy, for this ε.")
@click.option("--horizon", metavar="N", help="Find the optimal values with only this many steps left.")
@click.option("--seconds", metavar="N", help="Work on a POMDP for at most this long. Default: 10.")
@at_step_option
@figure_option
@force_option
@json_option
@summary_option
@world_options
@setting_options("theta", "two_array", "eval_sweeps", "initial_value")
def solve(
    world: str,
    sweep: tuple[str, ...],
    figure: Path | None,
    force: bool,
    as_json: bool,
    summary: bool,
    **options: Any,
) -> None:
    """Compute the exact values of the optimal policy, or of another."""
    from rltui.api.solving import solve

    if sweep:
        if figure:
            raise RltuiError("--figure draws one solution, so it does not go with --sweep")
        _solve_sweep(world, sweep, as_json, summary, options)
        return
    if figure:
        from rltui.render.figures.saving import check_figure, save_figure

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
            from rltui.render.terminal.reports import solved_report

            show(*solved_report(result, summary))

    attempt_all(print_result, lambda: save_figure(result, figure, force=True) if figure else None)


def _solve_sweep(
    world: str, texts: tuple[str, ...], as_json: bool, summary: bool, options: dict[str, Any]
) -> None:
    from rltui.api.solving import solve
    from rltui.settings.parse import read_sweeps

    with progress_bar("Solving"):
        result = solve(world, sweep=read_sweeps(texts), **options)
    if as_json:
        print_json(result.to_dict(summary))
    else:
        from rltui.render.terminal.sweep_report import sweep_report

        show(*sweep_report(result, summary))
