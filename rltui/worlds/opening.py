"""Opening a world by its name, its path or its Gymnasium id."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rltui.errors import RltuiError
from rltui.files import expanded, read_text
from rltui.worlds.bundled import bundled_names, bundled_path
from rltui.worlds.checks import LayoutError, UnknownSymbol, one_line, suggest
from rltui.worlds.columns import find_header
from rltui.worlds.editing import place
from rltui.worlds.formats import FORMATS, MAP_FORMATS, USUAL
from rltui.worlds.grid import GridWorld, read_cell
from rltui.worlds.layout import read_layout
from rltui.worlds.maps import MapReader
from rltui.worlds.table import TableWorld, Transition, listing
from rltui.worlds.tile import ROLES
from rltui.worlds.transitions import read_csv
from rltui.worlds.world import World

__all__ = ["FORMATS", "Opened", "UnknownSymbol", "notes_on", "open_world", "parse_world"]

Place = str | Sequence[int] | None


@dataclass(frozen=True)
class Opened:
    world: World
    path: Path | None = None  # None unless it came from a user's file.
    reading: str = ""
    notes: tuple[str, ...] = ()
    foreign: bool = False  # The file is in someone else's format, and is never overwritten.
    text: str = field(default="", repr=False)
    is_toml: bool = False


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
    try:
        opened = _open(source, format, roles)
        world = _placed(opened.world, start, goal)
    except LayoutError as error:
        raise _located(error, str(source)) from None
    except RltuiError as error:
        raise RltuiError(one_line(str(error))) from None
    reading = opened.reading
    if isinstance(world, TableWorld):
        if roles:
            raise RltuiError("a transition table has no symbols, so it takes no --tile")
        reading += f", {world.size:,} states, starting in {listing(tuple(world.start), most=3)}"
    return replace(opened, world=world, reading=reading, notes=opened.notes + notes_on(world))


def parse_world(text: str, suffix: str = ".toml") -> World:
    try:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return _read(text, suffix, "untitled", None, {}).world
    except LayoutError as error:
        raise _located(error) from None


def notes_on(world: World) -> tuple[str, ...]:
    """What a user should know of a world, in case it is a mistake."""
    if isinstance(world, TableWorld) and world.terminals:
        return (f"taken as terminal, having no rows: {listing(world.terminals)}",)
    if isinstance(world, GridWorld):
        tiles = world.board().tiles.items()
        has_goal = any((tile.terminal and symbol != "H") or (tile.reward or 0) > 0 for symbol, tile in tiles)
        return () if has_goal else ("the map has no goal; place one with --goal ROW,COLUMN or in the editor",)
    return ()


def _open(source: str | Path, format: str | None, roles: Mapping[str, str]) -> Opened:
    if isinstance(source, str) and source.startswith("gym:"):
        from rltui.worlds.from_gym import read_gym

        if format or roles:
            raise RltuiError(f"{source} is not a file, so it takes no --format or --tile; export it first")
        world, reading, notes = read_gym(source.removeprefix("gym:"))
        return Opened(world, None, reading, notes)
    names = bundled_names()
    bundled = isinstance(source, str) and source in names
    path = bundled_path(str(source)) if bundled else expanded(source)
    if path.stem == str(source) and not os.path.lexists(path):
        raise RltuiError(f"no file or bundled world is named {path.stem!r:.60}; {suggest(path.stem, names)}")
    text = read_text(path)
    opened = _read(text, path.suffix, path.stem, format, roles)
    return replace(opened, path=None if bundled else path, text=text)


def _read(text: str, suffix: str, name: str, format: str | None, roles: Mapping[str, str]) -> Opened:
    format = format or _format_of(text, suffix.lower())
    if format == "toml":
        layout, reading = read_layout(text, name, roles)
        return Opened(layout, reading=f"TOML layout, {reading}", is_toml=True)
    if format == "table":
        table, ignored = read_csv(text, name)
        reading = "transition table"
        notes = (f"columns left out: {listing(ignored)}",) if ignored else ()
        return Opened(
            table, None, reading, notes, foreign=not text.startswith(",".join(Transition._fields[:5]))
        )
    reader = MapReader(MAP_FORMATS[format] if format else USUAL, {}, roles)
    try:
        drawn = reader.read(text)
    except LayoutError as error:
        if re.match(r"""\s*(\[|"[^"\n]{2,}",\n)""", text):
            error.args = (f"{error}; from a Python list, keep only the rows, without quotes or brackets",)
        elif isinstance(error, UnknownSymbol) and len(error.symbol) > 1 and not format:
            error.args = (f"{error}; a table of transitions needs its header, or --format table",)
        raise
    reader.check_roles_used()
    tiles = {**reader.form.tiles, **reader.tiles}
    world = GridWorld(name=name, cells=drawn.cells, tiles=tiles, **reader.form.rules)
    return Opened(world, reading=drawn.reading, notes=reader.form.notes, foreign=not drawn.native)


def _format_of(text: str, suffix: str) -> str | None:
    """None for a map whose rows must say which kind it is."""
    if suffix == ".toml" or re.search(r"""(?m)^[ \t]*(map *= *['"]|transitions *= *\[)""", text[:10_000]):
        return "toml"
    for name, form in MAP_FORMATS.items():
        if form.signature and text[:100].lstrip().startswith(form.signature):
            return name
        # People name their own maps .map too. Those have a # or an S, and MovingAI's walls are @ and T.
        if suffix == form.suffix != "" and not (form.signature and re.search(r"[#S]|\A[^@T]*\Z", text)):
            return name
    return "table" if find_header(text) else None


def _placed(world: World, start: Place, goal: Place) -> World:
    if isinstance(world, TableWorld):
        if goal is not None:
            raise RltuiError("a transition table takes no --goal: a state that has no rows is terminal")
        return (
            world
            if start is None
            else replace(world, start={world.states[world.find_state(str(start))]: 1.0})
        )
    assert isinstance(world, GridWorld)
    cells = {symbol: read_cell(given) for symbol, given in (("S", start), ("G", goal)) if given is not None}
    if len(set(cells.values())) < len(cells):
        raise RltuiError("the start and the goal are the same cell; choose two")
    for symbol, cell in cells.items():
        world = place(world, cell, symbol)
    return world


def _located(error: LayoutError, file: str = "") -> LayoutError:
    parts = [file, error.line and f"line {error.line}", error.column and f"column {error.column}"]
    error.args = (one_line(f"{', '.join(part for part in parts if part)}: {error}".removeprefix(": ")),)
    return error
