"""Saving a world as a TOML layout or as a bare map, without losing anything of the user's."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rltui.errors import RltuiError
from rltui.files import expanded, read_text, write_text
from rltui.files.outputs import ARRAYS, LAYOUT, MDP_TABLE, OutputKind
from rltui.formats.catalogue import LoadedWorld, terminal_note
from rltui.formats.maps import MAP_FORMATS
from rltui.formats.writers import write_arrays, write_csv
from rltui.worlds.grid.board import rows_text
from rltui.worlds.grid.thin_walls import drawing
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import notes_on, parse_world
from rltui.worlds.table import TableWorld
from rltui.worlds.world import RuledWorld, World

_NOT_LAYOUTS = {
    ".csv",
    ".tsv",
    ".npz",
    ".npy",
    ".py",
    ".pomdp",
    *(form.suffix for form in MAP_FORMATS.values() if form.suffix),
}


class NeedsToml(RltuiError):
    """Nothing was written, but saving to `suggestion` would work."""

    def __init__(self, path: Path, cause: str) -> None:
        self.suggestion = path.with_suffix(".toml")
        super().__init__(f"{path}: {cause}; save it as {self.suggestion.name}")


def default_path(origin: LoadedWorld) -> Path | None:
    """Where a plain "write" goes, or None if the user must be asked."""
    path = origin.path
    return None if path is None or origin.foreign or path.suffix.lower() in _NOT_LAYOUTS else path


def save(world: World, path: str | Path, origin: LoadedWorld | None = None) -> LoadedWorld:
    """`origin` is what the world was opened as, or last saved as. Its comments are kept."""
    path = expanded(path)
    origin = origin or LoadedWorld(world)
    if path.name in ("", ".."):
        raise RltuiError(f"{path} is a folder; give the name of a file")
    own_file = origin.path is not None and os.path.realpath(path) == os.path.realpath(origin.path)
    if own_file and os.path.exists(path) and read_text(path) != origin.text:  # noqa: PTH110
        raise RltuiError(f"{path} has changed since it was opened; save under another name, or open it again")

    as_toml = path.suffix.lower() == ".toml" or (own_file and origin.is_toml)
    if as_toml:
        text = _layout(world, origin)
    elif path.suffix.lower() in _NOT_LAYOUTS:
        raise NeedsToml(path, f"a layout is not saved as {path.suffix}")
    else:
        if own_file and origin.foreign:
            raise NeedsToml(path, "that file is in someone else's format, and is never overwritten")
        text = _bare_map(world)
        if not text:
            raise NeedsToml(path, "a bare map cannot hold this world's rules and tiles")
    # A file saved on Windows keeps its line endings.
    crlf = own_file and path.is_file() and b"\r\n" in path.read_bytes()
    write_text(path, text.replace("\n", "\r\n") if crlf else text)
    reading = "TOML layout" if as_toml else "bare map"
    as_frozen_lake = not as_toml and "F" in text
    return LoadedWorld(
        world,
        path,
        reading,
        notes_on(world) + terminal_note(world),
        as_frozen_lake,
        text,
        as_toml,
        source=str(path),
    )


def _layout(world: World, origin: LoadedWorld) -> str:
    if not (origin.is_toml and isinstance(world, GridWorld | TableWorld)):
        return world.to_toml()
    from rltui.formats.comments import rewritings

    return _first_faithful(rewritings(origin.text, world), ".toml", world) or world.to_toml()


def _bare_map(world: World) -> str:
    if not isinstance(world, GridWorld):
        return ""
    rows = rows_text(world.cells) if world.edges is None else drawing(world.cells, world.edges)
    return _first_faithful([rows, rows.replace(".", "F")], ".txt", replace(world, about=""))


def _first_faithful(texts: Iterable[str], suffix: str, world: GridWorld | TableWorld) -> str:
    for text in texts:
        try:
            read = parse_world(text, suffix)
        except RltuiError:
            continue
        if isinstance(read, RuledWorld) and replace(read, name=world.name) == world:
            return text
    return ""


class Writer(NamedTuple):
    kind: OutputKind
    write: Callable[[World, Path], tuple[str, ...]]  # Returns notes on what the form could not hold.


def _write_layout(world: World, path: Path) -> tuple[str, ...]:
    save(world, path)
    return ()


WRITERS = {
    ".toml": Writer(LAYOUT, _write_layout),
    ".txt": Writer(LAYOUT, _write_layout),
    ".csv": Writer(MDP_TABLE, write_csv),
    ".npz": Writer(ARRAYS, write_arrays),
}


def writer_for(path: str | Path) -> Writer:
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise RltuiError(f"{path}: cannot tell which form to write; end the name in {', '.join(WRITERS)}")
    return WRITERS[suffix]


def export_world(world: World, path: str | Path) -> tuple[str, ...]:
    """Write the form that the suffix names. Returns notes on what that form could not hold."""
    writer = writer_for(path)
    notes = writer.write(world, expanded(path))
    if world.change_steps and writer.kind is not LAYOUT:
        notes += ("only the first map was written, not its changes",)
    if world.observation_names and writer.kind is not LAYOUT:
        notes += ("the observations were left out, so in that file the state is in view",)
    return notes
