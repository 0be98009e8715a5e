"""`rltui` with no command: the app."""

import gc
from typing import TYPE_CHECKING, Any

import click

from rltui.cli.options import command, run_option, setting_options, world_options
from rltui.cli.output import has_terminal, needs_terminal
from rltui.errors import RltuiError
from rltui.settings.terminal import BANDWIDTH, SPEED, budget_for, number_or_max

if TYPE_CHECKING:
    from rltui.formats.catalogue import LoadedWorld
    from rltui.run.run import Run


@command
@click.argument("world", required=False)
@click.option(
    "--algo",
    "algos",
    metavar="NAME",
    multiple=True,
    help="An algorithm, or your own .py file; two go side by side. Default: the world's, or q-learning.",
)
@run_option
@click.option("--speed", metavar="N|max", help=SPEED.help)
@click.option("--resume", is_flag=True, help="Recover the last session.")
@click.option("--theme", metavar="NAME", help="dark, light, or another from the command palette.")
@click.option("--ascii/--no-ascii", "ascii_only", default=None, help="Draw with plain ASCII only.")
@click.option("--bandwidth", metavar="KB|max", help=BANDWIDTH.help)
@world_options
@setting_options()
def app(
    world: str | None,
    algos: tuple[str, ...],
    running: bool,
    speed: str | None,
    resume: bool,
    theme: str | None,
    ascii_only: bool | None,
    bandwidth: str | None,
    **options: Any,
) -> None:
    """A debugger for reinforcement learning. With no command, it opens the app.

    WORLD is a name from `rltui list`, a file, a saved run, or a Gymnasium environment: gym:Taxi-v4, or
    your own as FILE.py or FILE.py:CLASS,key=value. Default: gridworld. New here? Try `rltui lesson backups`.
    """
    env = options.pop("env") if resume else None
    if resume and (world or any(value is not None for value in options.values())):
        raise RltuiError("--resume restores the world and the settings too; leave them out")
    if len(algos) > 2:
        raise RltuiError("the app shows two algorithms at most; try `rltui compare`")
    pace = number_or_max(SPEED, speed or SPEED.default)
    budget = budget_for(bandwidth) if bandwidth else None
    in_terminal = has_terminal()
    if in_terminal:
        gc.disable()  # Until start-up is over: see `launch`.
    runs, opened = _prepare(world or "gridworld", algos, options, in_terminal)
    if not in_terminal:
        raise needs_terminal("`rltui train` or `rltui solve`")
    from rltui.tui.commands.why import show_beside
    from rltui.tui.launch import launch

    launch(
        runs[0],
        opened,
        running=running,
        speed=pace,
        resume=resume,
        algorithms=[run.engine.algorithm_spec for run in runs],
        env=env,
        theme=theme,
        budget=budget,
        ascii_only=ascii_only,
        begin=(lambda app_state: show_beside(app_state, lambda _: runs[1])) if runs[1:] else None,
    )


def _prepare(
    world: str, algos: tuple[str, ...], options: dict[str, Any], may_ask: bool
) -> tuple[list["Run"], "LoadedWorld"]:
    from rltui.tui.session.side_by_side import open_runs
    from rltui.worlds.checks import UnknownSymbol
    from rltui.worlds.grid.board import ROLES

    while True:
        try:
            return open_runs(world, algos, options)
        except UnknownSymbol as error:
            if not may_ask or error.symbol in (options["tiles"] or {}):
                raise
            click.echo(str(error).partition(";")[0])
            role = click.prompt(f"What is {error.symbol}?", type=click.Choice(list(ROLES)))
            options["tiles"] = {**(options["tiles"] or {}), error.symbol: role}
