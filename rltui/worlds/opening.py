"""Opening a world by its name, its path or its Gymnasium id."""

import ast
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rltui.errors import RltuiError, suggest
from rltui.files import expanded, read_text
from rltui.formats.catalogue import (
    FORMATS,
    LoadedWorld,
    ReadOptions,
    format_of,
    from_arrays,
    from_dict,
    from_rows,
)
from rltui.formats.environment_file import environments_in, file_source
from rltui.formats.others import KINDS
from rltui.formats.pomdp_file import about_pomdp
from rltui.formats.python_file import about_in
from rltui.worlds.checks import LayoutError, one_line
from rltui.worlds.grid.board import ROLES
from rltui.worlds.grid.editing import place
from rltui.worlds.grid.spaces import read_cell
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.names import listing
from rltui.worlds.python_code import CodeNotNamed, PythonCode
from rltui.worlds.table import TableWorld
from rltui.worlds.toml_text import load_toml
from rltui.worlds.world import World

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a checkout.
FOLDER = _PACKAGE / "layouts" if (_PACKAGE / "layouts").is_dir() else _PACKAGE.parent / "layouts"


@cache
def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in FOLDER.iterdir() if path.suffix in (".toml", ".py", ".pomdp")}


def bundled_names() -> list[str]:
    return sorted(_bundled())


def bundled_path(name: str) -> Path:
    return _bundled()[name]


def bundled_summary(name: str) -> tuple[str, str]:
    """Its size or kind, and what it is about, read without building the world."""
    path = bundled_path(name)
    if path.suffix == ".py":
        return "table", about_in(ast.get_docstring(ast.parse(read_text(path))))
    if path.suffix == ".pomdp":
        return "POMDP", about_pomdp(read_text(path))
    entries = load_toml(read_text(path))
    kind = "continuous" if "dynamics" in entries else "table"
    rows = entries.get("map", "").split()  # No bundled map has spaces in its rows.
    return f"{len(rows)}x{len(rows[0])}" if rows else kind, entries["about"]


UNTITLED = "untitled"
# A name, a path or gym:ID; a map as text or as rows; the arrays (P, R); or Gymnasium's table P.
Given = str | Path | list[Any] | tuple[Any, ...] | NDArray[Any] | Mapping[Any, Any]
Place = str | Sequence[int] | None


def open_world(
    source: Given,
    *,
    format: str | None = None,
    tiles: Mapping[str, str] | None = None,
    start: Place = None,
    goal: Place = None,
    axis_order: str | None = None,
    stack: int | str | None = None,
    named_by_user: bool = False,
) -> LoadedWorld:
    """`tiles` gives symbols a role, such as `{"*": "hole"}`; `start` and `goal` are cells.

    `axis_order` is that of the array P, such as "s,a,s". `stack` is how many of a Gymnasium environment's
    observations make up one. A world that is code opens only if `named_by_user`.
    """
    roles = {symbol: role.strip().lower() for symbol, role in (tiles or {}).items()}
    if unknown := set(roles.values()) - ROLES.keys():
        role = min(unknown)
        raise RltuiError(f"a tile cannot be {role!r:.40}; use {', '.join(ROLES)}")
    if format is not None and format not in FORMATS:
        raise RltuiError(f"unknown format {format!r:.40}; use {', '.join(FORMATS)}")
    label = str(source) if isinstance(source, str | Path) and not _is_text(source) else ""
    read_options = ReadOptions(roles, axis_order, has_start=start is not None, named_by_user=named_by_user)
    try:
        opened = _open(source, format, read_options, stack)
        world = _placed(opened.world, start, goal)
    except CodeNotNamed:
        raise CodeNotNamed(label or "the world's text", "`rltui export` it as .toml") from None
    except LayoutError as error:
        raise _located(error, label) from None
    except RltuiError as error:
        raise RltuiError(one_line(str(error))) from None
    reading = opened.reading
    if roles and not isinstance(world, GridWorld):
        kind = "a transition table" if isinstance(world, TableWorld) else world.name
        raise RltuiError(f"{kind} has no symbols, so it takes no --tile")
    if axis_order is not None and not reading.startswith("arrays"):
        raise RltuiError(f"{world.name} is not the arrays P and R, so it takes no --axis-order")
    if isinstance(world, TableWorld):
        reading += f", {world.size:,} states, starting in {listing(tuple(world.start), most=3)}"
    given = {"format": format, "tiles": tiles, "start": start, "goal": goal, "axis_order": axis_order}
    given["stack"] = None if stack is None else str(stack)
    options = {name: value for name, value in given.items() if value is not None}
    notes = opened.notes + notes_on(world)
    return replace(
        opened, world=world, reading=reading, notes=notes, source=label or UNTITLED, options=options
    )


def parse_world(text: str, suffix: str = ".toml") -> World:
    try:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return _read(text, suffix, UNTITLED, None, ReadOptions()).world
    except LayoutError as error:
        raise _located(error) from None


def notes_on(world: World) -> tuple[str, ...]:
    """What a user should know of a map, in case it is a mistake."""
    if not isinstance(world, GridWorld):
        return ()
    tiles = world.board().tiles.items()
    has_goal = any((tile.terminal and symbol != "H") or (tile.reward or 0) > 0 for symbol, tile in tiles)
    return () if has_goal else ("the map has no goal; place one with --goal ROW,COLUMN or in the editor",)


def names_environment(source: str | Path) -> bool:
    """Whether a name is `gym:ID`, `FILE.py:CLASS`, or a Python file with an environment. No code runs."""
    if isinstance(source, str) and source.startswith("gym:"):
        return True
    file = file_source(str(source))
    if file is None:
        return False
    if file.name or file.keywords:
        return not os.path.lexists(expanded(source))
    code = PythonCode(file.path, read_text(expanded(source)))
    outcomes = code.definition("outcomes")
    return bool(environments_in(code.tree())) and not (outcomes and outcomes.col_offset == 0)


def _is_text(source: object) -> bool:
    """Whether a string is itself a map, or a file's text, and not a name."""
    if not isinstance(source, str):
        return False
    return "\n" in source or bool(
        re.fullmatch(r"(?=.*S)(?=.*G)[.#SGHCF]+", source) and not os.path.lexists(source)
    )


def _open(source: Given, format: str | None, options: ReadOptions, stack: object) -> LoadedWorld:
    if not isinstance(source, str | Path):
        if format:
            raise RltuiError(f"a {type(source).__name__} is not a file, so it takes no format")
        return _from_object(source, options)
    if _is_text(source):
        return _read(str(source), "", UNTITLED, format, options)
    if names_environment(source) and not (format and os.path.lexists(source)):
        from rltui.formats.gym_import import read_gym

        if format or options.roles:
            raise RltuiError(f"{source} is an environment, and takes no --format or --tile; export it first")
        text = source.removeprefix("gym:") if isinstance(source, str) else str(source)
        world, reading, notes = read_gym(text, stack=stack, named_by_user=options.named_by_user)
        return LoadedWorld(world, None, reading, notes)
    names = bundled_names()
    bundled = isinstance(source, str) and source in names
    path = bundled_path(str(source)) if bundled else expanded(source)
    if bundled:  # It is rltui's own code, whoever asks for it.
        options = replace(options, named_by_user=True)
    if path.stem == str(source) and not os.path.lexists(path):
        hint = suggest(path.stem, names, "`rltui list` shows the worlds")
        hint = f"for Gymnasium's, write gym:{source}" if re.fullmatch(r"\w+-v\d+", path.stem) else hint
        raise RltuiError(f"no file or bundled world is named {path.stem!r:.60}; {hint}")
    if not format and path.suffix.lower() in KINDS and os.path.lexists(path):
        raise LayoutError(KINDS[path.suffix.lower()])
    if (form := FORMATS[format] if format else format_of("", path.suffix)).binary:
        return replace(form.read(path, path.stem, options), path=path)
    text = read_text(path)
    if not text.strip():
        raise LayoutError("the file is empty")
    opened = _read(text, path.suffix, path.stem, format, options)
    return replace(opened, path=None if bundled else path, text=text)


def _from_object(given: Any, options: ReadOptions) -> LoadedWorld:
    if isinstance(given, Mapping):
        return from_dict(given, UNTITLED, options)
    first = given[0] if isinstance(given, list | tuple) and given else None
    if isinstance(first, Mapping):
        return from_dict(given, UNTITLED, options)
    if _axes(first) > 1 and len(given) == 2:  # A map's row has one axis at most.
        return from_arrays({"P": given[0], "R": given[1]}, UNTITLED, options)
    return from_rows(given, UNTITLED, options)


def _axes(given: Any) -> int:
    holds_objects = getattr(given, "dtype", None) == "object" and getattr(given, "ndim", 0)
    if (isinstance(given, list | tuple) or holds_objects) and len(given):
        return 1 + _axes(given[0])
    return int(getattr(given, "ndim", 0))


def _read(text: str, suffix: str, name: str, format: str | None, options: ReadOptions) -> LoadedWorld:
    form = FORMATS[format] if format else format_of(text, suffix)
    if form.binary:
        raise RltuiError(f"the format {form.name} is for files, not for text")
    return form.read(text, name, options)


def _placed(world: World, start: Place, goal: Place) -> World:
    if isinstance(world, TableWorld):
        if goal is not None:
            raise RltuiError("a transition table takes no --goal: a state that has no rows is terminal")
        if start is None:
            return world
        state = world.find_state(str(tuple(start)) if isinstance(start, list) else str(start))
        return replace(world, start={world.state_names[state]: 1.0})
    if not isinstance(world, GridWorld):
        if start is not None or goal is not None:
            raise RltuiError(f"{world.name} has no map, so it takes no --start or --goal")
        return world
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
