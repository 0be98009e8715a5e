"""The table of the file formats that a world can be read from."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from rltui.formats import course_files, lists, nested_json, others
from rltui.formats.arrays import load_arrays, read_arrays
from rltui.formats.csv_table import COLUMN_NAMES, missing_columns, read_csv, read_log, transitions_header
from rltui.formats.gym_table import load_table, table_rows
from rltui.formats.layout import read_layout
from rltui.formats.maps import MAP_FORMATS, SIZE_LINE, USUAL, MapFormat, MapReader
from rltui.formats.pomdp_file import about_pomdp, looks_like_pomdp, read_pomdp_world
from rltui.formats.python_file import read_python
from rltui.formats.reward_grid import reward_grid
from rltui.formatting import counted
from rltui.worlds.checks import LayoutError, UnknownSymbol
from rltui.worlds.grid.thin_walls import BELOW, RIGHT, is_drawn
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.names import listing, numbers_in
from rltui.worlds.table import TableWorld, table_world
from rltui.worlds.world import World


@dataclass(frozen=True)
class ReadOptions:
    """What a reader is told besides the file itself."""

    roles: Mapping[str, str] = field(default_factory=dict)  # What `--tile` says of some symbols.
    axis_order: str | None = None  # Of the array P.
    has_start: bool = False  # The user chose where episodes start.
    named_by_user: bool = False  # Only then may the file be run.


@dataclass(frozen=True)
class LoadedWorld:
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
                flag = "--" + name.replace("_", "-")
                words += [flag, given if isinstance(given, str) else ",".join(map(str, given))]
        return words


class FileFormat(NamedTuple):
    name: str  # For `--format`.
    read: Callable[[Any, str, ReadOptions], LoadedWorld]  # Takes the text, and a name for the world.
    suffixes: tuple[str, ...] = ()
    looks_like: Callable[[str, str], object] = lambda text, suffix: False
    binary: bool = False  # `read` takes the file's path, and not its text.

    def recognise(self, text: str, suffix: str) -> bool:
        return suffix in self.suffixes or bool(self.looks_like(text, suffix))


def terminal_note(world: World) -> tuple[str, ...]:
    """For a format with no way to say which states are terminal, so that a misspelt name shows."""
    terminals = world.terminals if isinstance(world, TableWorld) else ()
    return (f"taken as terminal, having no rows: {listing(terminals)}",) if terminals else ()


def _capitals_note(world: World) -> tuple[str, ...]:
    """On names of states or of actions that differ only in their capitals."""
    if not isinstance(world, TableWorld):
        return ()
    actions = dict.fromkeys(action for offered in world.offered for action in offered)
    notes = []
    for kind, names in (("states", world.state_names), ("actions", actions)):
        spellings = defaultdict(list)
        for name in names:
            spellings[name.casefold()].append(name)
        alike = tuple(" and ".join(group) for group in spellings.values() if len(group) > 1)
        if alike:
            notes.append(f"read as different {kind}, though the capitals are likely a slip: {listing(alike)}")
    return tuple(notes)


def _read_toml(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    world, reading = read_layout(text, name, options.roles)
    notes = _capitals_note(world) + terminal_note(world)
    return LoadedWorld(world, reading=f"TOML layout, {reading}", notes=notes, is_toml=True)


def _looks_like_toml(text: str, suffix: str) -> object:
    return re.search(r"""(?m)^[ \t]*(map *= *['"]|transitions *= *\[)""", text[:10_000])


def _read_python(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    world = read_python(text, name, named_by_user=options.named_by_user)
    return LoadedWorld(world, reading="Python world", foreign=True)


def _read_pomdp(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    world = read_pomdp_world(text, name=name, about=about_pomdp(text))
    sizes = f"{counted(world.size, 'hidden state')}, {counted(len(world.observation_names), 'observation')}"
    return LoadedWorld(world, reading=f"POMDP, {sizes}", foreign=True)


def _opened_table(world: TableWorld, ignored: tuple[str, ...], reading: str, text: str) -> LoadedWorld:
    notes: tuple[str, ...] = (f"columns left out: {listing(ignored)}",) if ignored else ()
    words = [name for name in world.state_names[: len(world.offered)] if not numbers_in(name)]
    if len(words) == 1 and len(world.offered) > 2:  # Such as NaN, where a cell is missing.
        notes += (f"every state with rows is a number except {words[0]!r:.40}, which was read as a name",)
    notes += _capitals_note(world)
    own = text.startswith(COLUMN_NAMES)
    return LoadedWorld(world, None, reading, notes + terminal_note(world), foreign=not own)


def _read_table(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    return _opened_table(*read_csv(text, name=name), "transition table", text)


def _read_log(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    log = read_log(text, name)
    repeats = log.steps > sum(map(len, log.world.offered))
    reading = f"log of {log.steps:,} steps, with probabilities by counting" if repeats else "transition table"
    opened = _opened_table(log.world, log.ignored, reading, text)
    if not log.cut_at:
        return opened
    note = (
        f"not terminal, but the log shows no step from there: {listing(log.cut_at)}; "
        "the steps that lead only there were left out"
    )
    return replace(opened, notes=(note, *opened.notes))


def _looks_like_log(text: str, suffix: str) -> bool:
    header = transitions_header(text)
    return header is not None and not {"probability", "reward_sd"} & set(header.columns)


def _read_trailer(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    return _opened_table(*course_files.read_with_trailer(text, name), "transition table with a trailer", "")


def _looks_like_trailer(text: str, suffix: str) -> object:
    return course_files.TRAILER.search(text, max(len(text) - 10_000, 0)) and (
        suffix == ".mdp" or transitions_header(text)
    )


def _read_keywords(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    return LoadedWorld(course_files.read_keywords(text, name), reading="MDP in keywords", foreign=True)


def _read_nested(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    return LoadedWorld(nested_json.read_nested(text, name), reading="MDP in nested JSON", foreign=True)


def from_arrays(arrays: Any, name: str, options: ReadOptions) -> LoadedWorld:
    """From one array, which is a map, or from a dict of them."""
    if not isinstance(arrays, Mapping):
        return from_rows(arrays, name, options)
    world, reading = read_arrays(arrays, name, options.axis_order)
    return LoadedWorld(world, reading=reading, foreign=True)


def from_rows(rows: Any, name: str, options: ReadOptions) -> LoadedWorld:
    text = lists.map_text(rows)
    dialect = USUAL if isinstance(next(iter(rows), ""), str | bytes) else USUAL._replace(separated=True)
    if dialect.separated and not options.roles:
        dialect, text = reward_grid(text) or (dialect, text)
    try:
        opened = _read_map(dialect, text, name, options)
    except LayoutError as error:
        if error.line:
            error.args = (f"in row {error.line - 1}, {error}",)
            error.line = 0
            error.column = 0
        raise
    return replace(opened, reading=opened.reading.replace(", cells separated by spaces", ""), foreign=True)


def from_dict(table: Any, name: str, options: ReadOptions) -> LoadedWorld:
    """From Gymnasium's `P`, or from a dict that holds the arrays `P` and `R`."""
    if isinstance(table, Mapping) and {"P", "R"} <= table.keys():
        return from_arrays(table, name, options)
    world = table_world(table_rows(table), name=name)
    note = (
        f"P does not say where episodes start, so state {world.state_names[0]} is assumed; "
        "choose one with --start, or give the environment itself"
    )
    notes = () if options.has_start else (note,)
    return LoadedWorld(world, reading="Gymnasium's table P", notes=notes, foreign=True)


def _read_test(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    grid, rules = course_files.read_test(text)
    return _read_map(
        MapFormat("CS188 grid", USUAL.symbols, separated=True, numbers=True, rules=rules), grid, name, options
    )


def _read_map(dialect: MapFormat, text: str, name: str, options: ReadOptions) -> LoadedWorld:
    reader = MapReader(dialect, {}, options.roles)
    drawn = reader.read(text)
    reader.check_roles_used()
    tiles = {**reader.form.tiles, **reader.tiles}
    world = GridWorld(name=name, cells=drawn.cells, edges=drawn.edges, tiles=tiles, **reader.form.rules)
    return LoadedWorld(world, reading=drawn.reading, notes=reader.form.notes, foreign=not drawn.native)


def _read_any_map(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    try:
        return _read_map(USUAL, text, name, options)
    except LayoutError as error:
        if missing := missing_columns(text):
            raise LayoutError(f"no column is named {missing[0]}; use {COLUMN_NAMES}", line=1) from None
        if not options.roles and not others.resembles_a_map(text):
            raise LayoutError(f"this is in no format that rltui knows; {others.READABLE}") from None
        if isinstance(error, UnknownSymbol) and len(error.symbol) > 1:
            error.args = (f"{error}; a table of transitions needs its header, or --format table",)
        raise


def _read_thin_walls(text: str, name: str, options: ReadOptions) -> LoadedWorld:
    opened = _read_map(USUAL, text, name, options)
    world = opened.world
    assert isinstance(world, GridWorld)
    if world.edges is None or not (world.edges[:-1, :, BELOW].all() and world.edges[:, :-1, RIGHT].all()):
        return opened
    reading = opened.reading.replace(
        "with walls between cells", "ruled like a table, so its lines are not walls"
    )
    return replace(opened, world=replace(world, edges=None), reading=reading)


def _looks_like_thin_walls(text: str, suffix: str) -> bool:
    lines = [line for line in text[:100_000].split("\n", 20) if line.strip()]
    return is_drawn(lines) or is_drawn(lines[1:])


def _looks_like_racetrack(text: str, suffix: str) -> object:
    """A line with its size, perhaps below a title, and then its rows."""
    lines = text.lstrip().split("\n", 4)
    size = next((at for at, line in enumerate(lines[:4]) if SIZE_LINE.match(line)), len(lines))
    rows = "".join(lines[size + 1 :])
    if size < len(lines) and "dim:" in lines[size]:  # The form of Barto, Bradtke and Singh's tracks.
        return re.fullmatch(r"(?i)[#.xsgf\s]*", rows)
    return re.fullmatch(r'[#.SF\s",;]*', rows) and "F" in rows and "#" in rows


def _looks_like_movingai(text: str, suffix: str) -> bool:
    # People name their own maps .map too. Those have a # or an S, and MovingAI's walls are @ and T.
    headless = suffix == ".map" and not re.search(r"[#S]|\A[^@T]*\Z", text)
    return headless or text[:100].lstrip().startswith("type octile")


def _looks_like_gym_table(text: str, suffix: str) -> object:
    return re.match(r"""\s*(\{\s*["'(\d]|(\[\s*){3}[\[(])""", text)


def _refuse(message: str, *_: object) -> NoReturn:
    raise LayoutError(message)


def _map_format(name: str, *how: Any) -> FileFormat:
    return FileFormat(name, partial(_read_map, MAP_FORMATS[name]), *how)


# A file is in the first format that recognises it.
FORMATS = {
    form.name: form
    for form in (
        FileFormat("python", _read_python, (".py",)),
        FileFormat(
            "arrays", lambda path, *rest: from_arrays(load_arrays(path), *rest), (".npz", ".npy"), binary=True
        ),
        FileFormat("toml", _read_toml, (".toml",), _looks_like_toml),
        FileFormat("pomdp", _read_pomdp, (".pomdp",), lambda text, _: looks_like_pomdp(text)),
        _map_format("pacman", (".lay",)),
        _map_format("movingai", (), _looks_like_movingai),
        FileFormat(
            "keywords", _read_keywords, (), lambda text, _: course_files.KEYWORDS.search(text, 0, 10_000)
        ),
        FileFormat("cs188", _read_test, (), lambda text, _: course_files.TEST_GRID.search(text, 0, 100_000)),
        FileFormat("nested", _read_nested, (), lambda text, _: nested_json.STATES.search(text, 0, 10_000)),
        FileFormat(
            "gym-table", lambda text, *rest: from_dict(load_table(text), *rest), (), _looks_like_gym_table
        ),
        FileFormat(
            "list",
            lambda text, *rest: from_rows(lists.printed_rows(text), *rest),
            (),
            lambda text, _: lists.PRINTED.match(text),
        ),
        FileFormat("trailer", _read_trailer, (), _looks_like_trailer),
        FileFormat("log", _read_log, (), _looks_like_log),
        FileFormat("table", _read_table, (), lambda text, _: transitions_header(text)),
        FileFormat("thin-walls", _read_thin_walls, (), _looks_like_thin_walls),
        _map_format("racetrack", (".track",), _looks_like_racetrack),
        *map(_map_format, ("map", "separated", "frozen-lake")),
        FileFormat("any-map", _read_any_map),
    )
}
# For a file that none of those recognises.
_LAST_RESORTS = (
    FileFormat("", partial(_refuse, others.SCRIPT), (), lambda text, _: others.is_script(text[:100_000])),
    FileFormat("", _read_any_map, (), lambda text, _: True),
)


_FENCED = FileFormat("", partial(_refuse, others.FENCED), (), lambda text, _: re.match(r"\s*```", text))


def format_of(text: str, suffix: str) -> FileFormat:
    forms = (_FENCED, *FORMATS.values(), *_LAST_RESORTS)
    return next(form for form in forms if form.recognise(text, suffix.lower()))
