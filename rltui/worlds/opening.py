"""Opening a world by its name, its path or its Gymnasium id."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rltui.errors import RltuiError
from rltui.files import read_text
from rltui.worlds.bundled import bundled_names, bundled_path
from rltui.worlds.checks import LayoutError, one_line, suggest
from rltui.worlds.formats import FORMATS, MAP_FORMATS, USUAL
from rltui.worlds.grid import GridWorld
from rltui.worlds.layout import read_layout
from rltui.worlds.maps import MapReader
from rltui.worlds.table import TableWorld, listing
from rltui.worlds.tile import ROLES
from rltui.worlds.world import World

Place = str | Sequence[int] | None


@dataclass(frozen=True)
class Opened:
    world: World
    path: Path | None = None  # None unless it came from a user's file.
    reading: str = ""
    notes: tuple[str, ...] = ()
    foreign: bool = False  # The file is in someone else's format, and is never overwritten.
    layout: str = ""  # The TOML that was read, whose comments saving keeps.


def open_world(
    source: str | Path,
    *,
    format: str | None = None,
    tiles: Mapping[str, str] | None = None,
    start: Place = None,
    goal: Place = None,
) -> Opened:
    """`tiles` gives symbols a role, such as `{"*": "hole"}`; `start` and `goal` are cells."""
    roles = {symbol: role.strip().lower() for symbol, role in (tiles or {}).items()}
    for role in set(roles.values()) - ROLES.keys():
        raise RltuiError(f"a tile cannot be {role!r:.40}; use {', '.join(ROLES)}")
    if format is not None and format not in FORMATS:
        raise RltuiError(f"unknown format {format!r:.40}; use {', '.join(FORMATS)}")
    names = bundled_names()
    bundled = isinstance(source, str) and source in names
    path = bundled_path(str(source)) if bundled else Path(os.path.expanduser(source))  # noqa: PTH111
    if not os.path.lexists(path) and path.stem == str(source):
        raise RltuiError(
            f"no file or bundled world is named {str(source)!r:.60}; {suggest(path.stem, names)}"
        )
    try:
        opened = _read(read_text(path), path.suffix, path.stem, format, roles)
    except LayoutError as error:
        raise _located(error, str(source)) from None
    return replace(opened, path=None if bundled else path, notes=notes_on(opened.world))


def parse_world(text: str, suffix: str = ".toml") -> World:
    try:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return _read(text, suffix, "untitled", None, {}).world
    except LayoutError as error:
        raise _located(error) from None


def notes_on(world: World) -> tuple[str, ...]:
    if isinstance(world, TableWorld) and world.terminals:
        return (f"taken as terminal, having no rows: {listing(world.terminals)}",)
    if isinstance(world, GridWorld) and not any(
        (tile.terminal and s != "H") or (tile.reward or 0) > 0 for s, tile in world.board().tiles.items()
    ):
        return ("the map has no goal; place one with --goal ROW,COLUMN or in the editor",)
    return ()


def _located(error: LayoutError, file: str = "") -> LayoutError:
    place = [file, error.line and f"line {error.line}", error.column and f"column {error.column}"]
    error.args = (one_line(f"{', '.join(part for part in place if part)}: {error}".removeprefix(": ")),)
    return error


def _read(text: str, suffix: str, name: str, format: str | None, roles: Mapping[str, str]) -> Opened:
    suffix = suffix.lower()
    if format == "toml" or (format is None and suffix == ".toml"):
        world, reading = read_layout(text, name, roles)
        return Opened(world, reading=f"TOML layout, {reading}", layout=text)
    by_suffix = next((form for form in MAP_FORMATS.values() if form.suffix == suffix != ""), USUAL)
    reader = MapReader(MAP_FORMATS[format] if format else by_suffix, {}, roles)
    drawn = reader.read(text)
    world = GridWorld(
        name=name, cells=drawn.cells, tiles={**reader.form.tiles, **reader.tiles}, **reader.form.rules
    )
    return Opened(world, reading=drawn.reading, foreign=not drawn.native)
