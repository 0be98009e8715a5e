"""`rltui show`."""

from typing import Any

import click

from rltui.cli.options import command, world_options


@command
@click.argument("world")
@world_options
def show(world: str, **options: Any) -> None:
    """Print a world's map and rules."""
    from rltui.api.job import prepare

    click.echo(prepare(world, **options).world.to_toml())
