"""`rltui show`."""

import time
from typing import Any

import click

from rltui.cli import output
from rltui.cli.options import command, json_option, world_options


@command
@click.argument("world")
@click.option("--at-step", metavar="N", help="In a world that changes, the map after this many steps.")
@json_option
@world_options
def show(world: str, at_step: str | None, as_json: bool, **options: Any) -> None:
    """Print a world's map, its rules and how it was read."""
    from rltui.api.job import find_world
    from rltui.api.result import origin_fields
    from rltui.views.listings import world_fields, world_listing
    from rltui.worlds.board import rows_text
    from rltui.worlds.grid import GridWorld
    from rltui.worlds.table import TableWorld

    origin, _ = find_world(world, options)
    step, found, began = origin.step_or(at_step), origin.world, time.perf_counter()
    if not as_json:
        output.show(*world_listing(origin, step))
        return
    assert isinstance(found, GridWorld | TableWorld)
    fields = found.entries() | world_fields(found, step) | origin_fields(origin)
    if isinstance(found, GridWorld):
        tiles = {symbol: tile.entries() for symbol, tile in found.board(step).tiles.items()}
        fields |= {"map": rows_text(found.cells_at(step)).splitlines(), "tiles": tiles}
    output.print_json(fields | {"seconds": time.perf_counter() - began})
