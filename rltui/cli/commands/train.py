"""`rltui train`."""

import sys
from pathlib import Path
from typing import Any

import click

from rltui.cli.options import (
    algo_option,
    command,
    figure_option,
    force_option,
    json_option,
    setting_options,
    smooth_option,
    summary_option,
    world_options,
)
from rltui.cli.output import print_json, progress_bar, show, warn
from rltui.errors import RltuiError
from rltui.files import attempt_all, expanded
from rltui.files.outputs import CURVES, FIGURE, STEPS

DIVERGED = 1


@command
@click.argument("world", required=False)
@algo_option
@click.option(
    "--episodes",
    metavar="N",
    help="Stop after this many more episodes. Default: when the policy stops improving.",
)
@click.option("--steps", metavar="N", help="Stop after this many more steps.")
@click.option(
    "--until",
    metavar="CONDITION",
    multiple=True,
    help="Stop sooner, at one of optimal, cell=ROW,COLUMN, state=NAME, flip=STATE, reward=X or td-error=X.",
)
@click.option("--save", metavar="FILE", help="Save the run; give that file as WORLD to resume it.")
@click.option(
    "--curves",
    metavar="FILE",
    help="Save each episode's return, length and TD error: .csv, .png, .svg or .pdf.",
)
@click.option("--transitions", metavar="FILE", help="Save every step as CSV, which --offline can learn from.")
@smooth_option
@figure_option
@click.option(
    "--animation",
    metavar="FILE",
    help="Save the values over time: a .gif, or a strip of frames as .png, .svg or .pdf.",
)
@click.option("--frames", metavar="N", help="How many frames. Default: 24 in a GIF, and 6 in a strip.")
@force_option
@json_option
@summary_option
@world_options
@setting_options()
def train(
    world: str | None, figure: Path | None, smooth: int | None, as_json: bool, summary: bool, **options: Any
) -> None:
    """Train one algorithm, and score it against the exact values."""
    from rltui.api.training import Training, check_run_outputs
    from rltui.cli.progress import TrainingMonitor, ending, scoring_deadline
    from rltui.run.stop import StopReason

    chart = None
    animation = options.pop("animation")
    frames = options.pop("frames")
    if frames and not animation:
        raise RltuiError("--frames is used only with --animation")
    if Path(options["curves"] or "").suffix.lower() in (".png", ".svg", ".pdf"):
        chart = expanded(options["curves"])
        options["curves"] = None
    if smooth and not chart:
        raise RltuiError("--smooth is used only with a figure of the curves, as in --curves FILE.png")
    if figure or chart or animation:
        from rltui.render.figures.animation import check_animation, check_replayable, save_animation
        from rltui.render.figures.saving import check_figure, save_chart, save_figure

        tables = (options["curves"], CURVES), (options["transitions"], STEPS)
        figures = (figure, FIGURE), (chart, FIGURE), (animation, FIGURE)
        check_run_outputs(world, options["save"], *tables, *figures, force=options["force"])
        if figure:
            check_figure(figure)
        if animation:
            check_animation(Path(animation), frames)
    with progress_bar("Training") as report:
        training = Training(world, **options)
        if animation:
            check_replayable(training.run.engine.world)
        monitor = TrainingMonitor(report, training)
        stopped = monitor.finish()
        with scoring_deadline(training, monitor.signal):
            result = training.score(stopped)

    def print_result() -> None:
        repeat = result.run.command(result.opened)[0] if result.opened.saved_step is None else None
        if as_json:
            print_json({"command": repeat} | result.fields(summary))
        else:
            from rltui.render.terminal.reports import trained_report

            show(*trained_report(result, summary, repeat))
        sys.stdout.flush()

    def draw_chart() -> None:
        if chart and result.episodes:
            save_chart(result, chart, force=True, smooth=smooth)
        elif chart:
            warn(f"{chart} was not drawn, as no episode has finished")

    attempt_all(
        print_result,
        lambda: save_figure(result, figure, force=True) if figure else None,
        draw_chart,
        lambda: save_animation(result, animation, frames, force=True) if animation else None,
    )
    if result.stopped in (StopReason.INTERRUPTED, StopReason.DIVERGED):
        warn(ending(result.stopped, result.steps, training))
        raise click.exceptions.Exit(128 + monitor.signal if monitor.signal else DIVERGED)
