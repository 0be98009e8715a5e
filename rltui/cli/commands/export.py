"""`rltui export`."""

import time
from typing import Any

import click

from rltui.cli.options import command, json_option, world_options
from rltui.cli.output import check_outputs
from rltui.cli.writing import write_world
from rltui.errors import RltuiError


@command
@click.argument("world")
@click.argument("file", required=False)
@click.option("-o", "--output", metavar="FILE", help="Another way to name FILE.")
@json_option
@world_options
def export(world: str, file: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Write a world in another form.

    FILE's suffix decides: a .toml layout, a bare .txt map, a .csv of transitions, or an .npz with the
    arrays P and R. Without FILE the layout is printed.
    """
    from rltui.api.job import find_world

    if file and output:
        raise RltuiError("name one file to write, as FILE or with --output")
    check_outputs(file or output, inputs=[world])
    write_world(find_world(world, options)[0], file or output, as_json, time.perf_counter())
