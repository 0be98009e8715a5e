"""`rltui compare`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rltui.cli.options import (
    command,
    force_option,
    jobs_option,
    json_option,
    setting_options,
    smooth_option,
    world_options,
)
from rltui.cli.output import print_json, progress_bar, show, warn
from rltui.errors import RltuiError
from rltui.evaluation.measures import MEASURES
from rltui.files import attempt_all
from rltui.files.outputs import FIGURE, check_outputs

if TYPE_CHECKING:
    from rltui.worlds.world import World


def _check_policies(world: "World") -> None:
    """Refuse a world whose policies cannot be drawn."""
    if not world.states.finite:
        raise RltuiError(f"--policies needs discrete states, and {world.name} is continuous")
    if not world.model():
        raise RltuiError(
            f"--policies needs a map or a table of transitions to draw on, and {world.name} has neither; "
            "--export draws the curves"
        )


@command
@click.argument("world")
@click.option(
    "--algo",
    "algos",
    multiple=True,
    metavar="NAME",
    help="An algorithm or a .py file. Give one --algo for each. Its own settings may follow a colon: "
    "sarsa:alpha=0.5,epsilon=0.2.",
)
@click.option(
    "--runs",
    metavar="N",
    help="Runs of each algorithm, with consecutive seeds. Default: 100, or 10 in a Gymnasium environment.",
)
@click.option("--episodes", metavar="N", help="Episodes in each run. Default: enough for the world.")
@click.option("--steps", metavar="N", help="Steps in each run, in place of episodes.")
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="NAME=X,X",
    help="Try each of these values of a setting or a rule. Two sweeps give a heat map.",
)
@click.option(
    "--measure",
    metavar="NAME",
    help=f"What to plot and rank by: {', '.join(MEASURES)}.",
)
@click.option(
    "--last", metavar="N", help="The table averages the last N episodes or steps. Default: a tenth."
)
@click.option("--at", metavar="N,N", help="Print the curves' values at these episodes or steps.")
@click.option(
    "--checks",
    metavar="N",
    help="How many times each run is compared with the exact values. Default: 8 to 50.",
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask cluster.")
@click.option(
    "--export",
    "exports",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the curves or the numbers: .png, .svg, .pdf, .csv or .json. May be repeated.",
)
@smooth_option
@click.option(
    "--policies",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save a figure of the final policies: .png, .svg or .pdf.",
)
@force_option
@json_option
@click.option("--summary", is_flag=True, help="Leave out the final policies; in JSON, each run's numbers.")
@world_options
@setting_options()
def compare(
    world: str,
    algos: tuple[str, ...],
    sweeps: tuple[str, ...],
    measure: str | None,
    at: str | None,
    jobs: int | None,
    scheduler: str | None,
    exports: tuple[Path, ...],
    smooth: int | None,
    policies: Path | None,
    force: bool,
    as_json: bool,
    summary: bool,
    **options: Any,
) -> None:
    """Compare algorithms or settings over many seeds."""
    from rltui.api.comparing import prepare_plan
    from rltui.experiments.results import Comparison
    from rltui.experiments.runner import Incomplete, Interrupted, run_plan
    from rltui.render.comparison_files import as_fields
    from rltui.render.exports import comparison_kind, export_comparison
    from rltui.render.figures.saving import check_figure
    from rltui.settings.parse import read_sweeps
    from rltui.settings.setting import Setting

    if not algos and not sweeps:
        raise RltuiError(
            "name what to compare, as in --algo sarsa --algo q-learning, or --sweep alpha=0.1,0.5"
        )
    if smooth and (sweeps or FIGURE not in map(comparison_kind, exports)):
        raise RltuiError(
            "--smooth is used only with a figure of curves: give --export FILE.png, and no --sweep"
        )
    if policies:
        check_figure(policies)
    outputs = [*((path, comparison_kind(path)) for path in exports), (policies, FIGURE)]
    check_world = _check_policies if policies else None
    with progress_bar("Comparing") as report:
        check_outputs(*outputs, force=True)
        plan, words = prepare_plan(
            world, algos or None, read_sweeps(sweeps), check_world, measure=measure, **options
        )
        places = Setting("at", (), "", 1, plan.length).parse(at or "none")
        Comparison(plan, (), 0).measure(measure)
        files = [name for variant in plan.variants for name in variant.inputs]
        check_outputs(*outputs, inputs=files, force=force)
        failure: Interrupted | Incomplete | None = None
        try:
            comparison = run_plan(
                plan,
                jobs=jobs,
                scheduler=scheduler,
                progress=lambda part: report(
                    part.done / part.total if part.done else None, f"{part.done:,} of {part.total:,} runs"
                ),
            )
        except (Interrupted, Incomplete) as error:
            failure = error
            comparison = error.partial
            if comparison.done or isinstance(error, Interrupted):
                warn(f"stopped after {comparison.done:,} of {comparison.total:,} runs")
            if not comparison.done:
                raise

    def print_result() -> None:
        if as_json:
            print_json(as_fields(comparison, words, summary, comparison.measure(measure)))
        else:
            from rltui.render.terminal.comparison_charts import comparison_report
            from rltui.render.terminal.lines import LazyRenderable

            show(
                LazyRenderable(
                    partial(comparison_report, comparison, comparison.measure(measure), places, summary)
                )
            )
        sys.stdout.flush()

    views = [*((path, "") for path in exports), *([(policies, "policies")] if policies else [])]
    writes = (
        partial(export_comparison, path, comparison, words, comparison.measure(measure), view, smooth)
        for path, view in views
    )
    attempt_all(print_result, *writes)
    if failure:
        raise failure
