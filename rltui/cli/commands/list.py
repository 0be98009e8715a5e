"""`rltui list`."""

import time
from typing import Any

import click

from rltui.cli.options import command, json_option
from rltui.cli.output import print_json, show


@command
@click.argument("topic", metavar="[worlds|algorithms|ALGORITHM]", required=False)
@json_option
def list_(topic: str | None, as_json: bool) -> None:
    """List the worlds and algorithms, or one algorithm's settings."""
    from rltui.algorithms.catalogue import CATALOGUE
    from rltui.api.sources import choose_algorithm, load
    from rltui.render import listings
    from rltui.render.reports import Parts
    from rltui.worlds.opening import bundled_names

    fields: dict[str, Any] = {}
    parts: Parts = []
    began = time.perf_counter()
    if topic in (None, "worlds"):
        worlds = [load(name) for name in bundled_names()]
        fields["worlds"] = [listings.world_fields(world) for world in worlds]
        parts += listings.worlds_listing(worlds)
    if topic in (None, "algorithms"):
        fields["algorithms"] = [listings.algorithm_fields(algorithm) for algorithm in CATALOGUE.values()]
        parts += listings.algorithms_listing(CATALOGUE.values())
    if topic and not fields:
        algorithm = choose_algorithm(topic)
        fields, parts = listings.algorithm_fields(algorithm), listings.algorithm_listing(algorithm)
    if as_json:
        print_json(fields | {"seconds": time.perf_counter() - began})
    else:
        show(*parts[:-1])
