"""How `generate` and `export` hand over a world."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from rltui.cli.output import print_json, warn
from rltui.cli.progress import progress_bar

if TYPE_CHECKING:
    from rltui.api.job import Origin


def write_world(origin: "Origin", file: str | None, as_json: bool, began: float) -> None:
    """To `file`, or as TOML to stdout. How it was read goes to stderr, so that stdout is only the layout."""
    from rltui.api.result import origin_fields
    from rltui.worlds.exporting import export

    notes = origin.opened.notes
    if file:
        with progress_bar("Writing"):
            notes += export(origin.world, Path(file).expanduser())
    if as_json:
        written = {"file": file} if file else {"layout": origin.world.to_toml()}
        print_json(origin_fields(origin) | written | {"notes": notes, "seconds": time.perf_counter() - began})
        return
    if not file:
        sys.stdout.buffer.write(origin.world.to_toml().encode())
    reading = origin.opened.reading
    for line in filter(None, (reading and f"read as {reading}", *notes, file and f"wrote {file}")):
        warn(line)
