"""Opening a world by its name, its path or its Gymnasium id."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rltui.errors import RltuiError, suggest
from rltui.files import expanded, read_text
from rltui.worlds.checks import LayoutError, one_line
from rltui.worlds.grid.board import ROLES
from rltui.worlds.grid.editing import place
from rltui.worlds.grid.world import GridWorld, read_cell
from rltui.worlds.io.formats import FORMATS, Opened
from rltui.worlds.table import TableWorld, listing
from rltui.worlds.world import World

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a checkout.
FOLDER = _PACKAGE / "layouts" if (_PACKAGE / "layouts").is_dir() else _PACKAGE.parent / "layouts"


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in FOLDER.iterdir() if path.suffix in (".toml", ".py")}


def bundled_names() -> list[str]:
    return sorted(_bundled())


def bundled_path(name: str) -> Path:
    return _bundled()[name]


def runs_code(source: str | Path, format: str | None = None) -> bool:
    """Whether opening it would run Python that is not rltui's or Gymnasium's own."""
    if isinstance(source, str) and source.startswith("gym:"):
        return source.count(":") > 1  # Gymnasium imports the module in gym:MODULE:ID.
    suffix = Path(source).suffix.lower()
    return source not in _bundled() and (format == "python" or suffix in FORMATS["python"].suffixes)


Place = str | Sequence[int] | None


def open_world(
    source: str | Path,
    *,
    format: str | None = None,
    tiles: Mapping[str, str] | None = None,
    start: Place = None,
    goal: Place = None,
    run_code: bool = True,
) -> Opened:
    """`tiles` gives symbols a role, such as `{"*": "hole"}`; `start` and `goal` are cells.

    `run_code` is False where the name comes from a file, and not from the user.
    """
    if not run_code and runs_code(source, format):
        raise RltuiError(
            one_line(f"{source} is code, which runs only when you name it; `rltui export` it as .toml")
        )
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
    given = {"format": format, "tiles": tiles, "start": start, "goal": goal}
    options = {name: value for name, value in given.items() if value is not None}
    # A Python world says outright which states are terminal.
    notes = opened.notes + (() if opened.reading == "Python world" else notes_on(world))
    return replace(opened, world=world, reading=reading, notes=notes, source=str(source), options=options)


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
        from rltui.worlds.io.gym_import import read_gym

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
    form = (
        FORMATS[format] if format else next(f for f in FORMATS.values() if f.recognise(text, suffix.lower()))
    )
    return form.read(text, name, roles)


def _placed(world: World, start: Place, goal: Place) -> World:
    if isinstance(world, TableWorld):
        if goal is not None:
            raise RltuiError("a transition table takes no --goal: a state that has no rows is terminal")
        if start is None:
            return world
        state = world.find_state(str(tuple(start)) if isinstance(start, list) else str(start))
        return replace(world, start={world.states[state]: 1.0})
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
