"""The table of the file formats that a world can be read from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from rltui.worlds.checks import LayoutError, UnknownSymbol
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.io.csv_table import find_header, read_csv
from rltui.worlds.io.layout import read_layout
from rltui.worlds.io.maps import MAP_FORMATS, USUAL, MapFormat, MapReader
from rltui.worlds.io.python_file import read_python
from rltui.worlds.table import TableRow, listing
from rltui.worlds.world import World

Roles = Mapping[str, str]  # What `--tile` says of some symbols.


@dataclass(frozen=True)
class Opened:
    """A world as it was read, before any rules were changed, and where it came from."""

    world: World
    path: Path | None = None  # None unless it came from a user's file.
    reading: str = ""  # How it was read, in words.
    notes: tuple[str, ...] = ()
    foreign: bool = False  # The file is in someone else's format, and is never overwritten.
    text: str = field(default="", repr=False)
    is_toml: bool = False
    source: str = ""  # As the user named it.
    options: Mapping[str, Any] = field(default_factory=dict)  # Those of `open_world`.
    saved_step: int | None = None  # If it is a run's world, how many steps that had taken.

    @property
    def words(self) -> list[str]:
        """What opens it on a command line."""
        words = [f"./{self.source}" if self.source.startswith("-") else self.source]
        for name, given in self.options.items():
            if name == "tiles":
                words += [word for symbol, role in given.items() for word in ("--tile", f"{symbol}={role}")]
            else:
                words += [f"--{name}", given if isinstance(given, str) else ",".join(map(str, given))]
        return words


@dataclass(frozen=True)
class FileFormat:
    name: str  # For `--format`.
    read: Callable[[str, str, Roles], Opened]  # Takes the text, a name for the world, and roles.
    suffixes: tuple[str, ...] = ()
    looks_like: Callable[[str, str], object] = lambda text, suffix: False

    def recognise(self, text: str, suffix: str) -> bool:
        return suffix in self.suffixes or bool(self.looks_like(text, suffix))


def _read_toml(text: str, name: str, roles: Roles) -> Opened:
    world, reading = read_layout(text, name, roles)
    return Opened(world, reading=f"TOML layout, {reading}", is_toml=True)


def _read_python(text: str, name: str, roles: Roles) -> Opened:
    return Opened(read_python(text, name), reading="Python world", foreign=True)


def _looks_like_toml(text: str, suffix: str) -> object:
    return re.search(r"""(?m)^[ \t]*(map *= *['"]|transitions *= *\[)""", text[:10_000])


def _read_table(text: str, name: str, roles: Roles) -> Opened:
    world, ignored = read_csv(text, name)
    notes = (f"columns left out: {listing(ignored)}",) if ignored else ()
    return Opened(
        world, None, "transition table", notes, foreign=not text.startswith(",".join(TableRow._fields[:5]))
    )


def _read_map(dialect: MapFormat, text: str, name: str, roles: Roles) -> Opened:
    reader = MapReader(dialect, {}, roles)
    try:
        drawn = reader.read(text)
    except LayoutError as error:
        if re.match(r"""\s*(\[|"[^"\n]{2,}",\n)""", text):
            error.args = (f"{error}; from a Python list, keep only the rows, without quotes or brackets",)
        elif isinstance(error, UnknownSymbol) and len(error.symbol) > 1 and dialect is USUAL:
            error.args = (f"{error}; a table of transitions needs its header, or --format table",)
        raise
    reader.check_roles_used()
    tiles = {**reader.form.tiles, **reader.tiles}
    world = GridWorld(name=name, cells=drawn.cells, edges=drawn.edges, tiles=tiles, **reader.form.rules)
    return Opened(world, reading=drawn.reading, notes=reader.form.notes, foreign=not drawn.native)


def _looks_like_movingai(text: str, suffix: str) -> bool:
    # People name their own maps .map too. Those have a # or an S, and MovingAI's walls are @ and T.
    headless = suffix == ".map" and not re.search(r"[#S]|\A[^@T]*\Z", text)
    return headless or text[:100].lstrip().startswith("type octile")


# A file is in the first format that recognises it.
FORMATS = {
    form.name: form
    for form in (
        FileFormat("python", _read_python, (".py",)),
        FileFormat("toml", _read_toml, (".toml",), _looks_like_toml),
        FileFormat("pacman", partial(_read_map, MAP_FORMATS["pacman"]), (".lay",)),
        FileFormat("movingai", partial(_read_map, MAP_FORMATS["movingai"]), (), _looks_like_movingai),
        FileFormat("table", _read_table, (), lambda text, suffix: find_header(text)),
        *(
            FileFormat(name, partial(_read_map, MAP_FORMATS[name]))
            for name in ("map", "separated", "frozen-lake")
        ),
        FileFormat("any-map", partial(_read_map, USUAL), (), lambda text, suffix: True),
    )
}
