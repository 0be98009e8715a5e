"""Reading a map as people write it: its dialect, its title, and what each symbol stands for."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, dropwhile
from typing import Any, NamedTuple, NoReturn

from rltui.arrays import Bools
from rltui.formats.rows import (
    FILLER,
    SEPARATORS,
    Lines,
    Rows,
    number_in,
    single_spaced,
    split_rows,
    trimmed,
)
from rltui.worlds.checks import LayoutError, UnknownSymbol, check_states, one_line
from rltui.worlds.grid.board import ROLES, Cells, Tile, cells_of, is_symbol
from rltui.worlds.grid.thin_walls import is_drawn, read_drawing


class MapFormat(NamedTuple):
    """A dialect of maps."""

    title: str
    symbols: Mapping[str, str]  # For each default symbol, the upper-case characters that stand for it.
    suffix: str = ""
    separated: bool | None = None  # Whether something stands between the cells. None: look and see.
    numbers: bool = False  # Whether numbers are exits, or floor and wall.
    may_be_lake: bool = False  # Whether a map of S, F, H and G is FrozenLake's.
    header: str = ""  # A pattern for lines before the rows.
    notes: tuple[str, ...] = ()
    rules: Mapping[str, Any] = {}
    tiles: Mapping[str, Tile] = {}


_COMMON = {".": ".-_", "#": "#X%W", "S": "SA", "G": "G", "H": "HL", "C": "C"}
USUAL = MapFormat("map", _COMMON, numbers=True, may_be_lake=True)
FROZEN_LAKE = MapFormat(
    "FrozenLake map (slip 2/3, 1 at the goal, gamma 0.99)",
    _COMMON | {".": "F."},
    rules={"gamma": 0.99, "step_reward": 0.0, "slip": 2 / 3},
    tiles={"G": Tile(reward=1.0, terminal=True), "H": Tile(reward=0.0, terminal=True)},
)
MAP_FORMATS = {
    "map": MapFormat("map", _COMMON, separated=False, numbers=True),
    "separated": MapFormat("map", _COMMON, separated=True, numbers=True),
    "frozen-lake": FROZEN_LAKE,
    "racetrack": MapFormat(
        "racetrack (F or G is the finish, and moves accelerate)",
        _COMMON | {"G": "GF"},
        rules={"moves": "accelerate"},
    ),
    "pacman": MapFormat(
        "Pacman maze (food is a goal, a ghost is a hole)",
        {".": " O", "#": "%", "S": "P", "G": ".", "H": "G1234"},
        suffix=".lay",
        separated=False,
    ),
    "movingai": MapFormat(
        "MovingAI map",
        {".": ".GS", "#": "@OTW"},
        suffix=".map",
        separated=False,
        notes=(
            "MovingAI's published path lengths are octile (a diagonal move costs √2), so they differ from "
            "these, with four moves or with --moves king; its S and G mean swamp and ground, and are floor",
        ),
        header=r"type\s+\w+|(height|width)\s+(\d{1,9})|map",
    ),
}
SIZE_LINE = re.compile(r'[\s"]*(?:dim:)?\s*(\d{1,9})[\s"]*[,;x\s][\s"]*(\d{1,9})[,;\s"]*$')
_SPARE_LETTERS = "BDEIJKMNOPQRTUVYZbdeijkmnopqrtuvyz"


class Drawn(NamedTuple):
    cells: Cells
    reading: str
    native: bool  # Whether writing the cells out again would give the same rows.
    edges: Bools | None = None


class MapReader:
    """Reads the maps of one layout. `tiles` gathers what their symbols mean."""

    def __init__(self, form: MapFormat, declared: Mapping[str, Tile], roles: Mapping[str, str]) -> None:
        self.form = form
        self._declared = declared
        self._spare: Iterator[str] = (
            symbol
            for symbol in chain(_SPARE_LETTERS, map(chr, range(0x100, 0x2B0)))
            if symbol not in declared
        )
        # A cell holds one character, so a longer symbol gets a letter in its place.
        self._given = {symbol: symbol if len(symbol) < 2 else self._letter() for symbol in declared}
        self.tiles = {
            self._given[symbol]: replace(tile, jump=self._given.get(tile.jump or "", tile.jump))
            for symbol, tile in declared.items()
        }
        self._given |= {symbol: ROLES[role] for symbol, role in roles.items()}
        # `--tile 1=floor` is for 1.0 and 1.000e+00 too.
        self._numbers = {number: s for s in roles if (number := number_in(s)) is not None}
        self._unused = set(roles)
        self._settled = False  # The first map decides the format.
        self._exits: dict[float, str] = {}

    def read(self, text: str) -> Drawn:
        # Bounds on the number of cells, so that a huge file is refused before it is cut up.
        check_states(max(*map(text.count, "\n\t,;"), text.count(" ") // 4, len(text) // 30))
        lines = trimmed([(number, row.rstrip()) for number, row in enumerate(text.split("\n"), 1)])
        lines, stated = self._without_header(lines)
        rows, title, edges = self._rows(lines)
        rows.check_width()
        size = {"height": len(rows.cells), "width": len(rows.cells[0])}
        check_states(size["height"] * size["width"])
        for key, (line, number) in stated.items():
            if size[key] != number:
                raise LayoutError(f"the header says {key} {number}, but the map has {size[key]}", line=line)

        symbols = set[str]().union(*rows.cells)
        self._unused -= symbols | {s for n, s in self._numbers.items() if n in map(number_in, symbols)}
        letters = {symbol.upper() for symbol in symbols - self._given.keys()}
        if self.form.may_be_lake and not self._settled and "F" in letters and letters <= set("SFHG"):
            self.form = FROZEN_LAKE
        self._settled = True
        meanings = self._meanings(rows, symbols)
        cells = cells_of(["".join(map(meanings.__getitem__, row)) for row in rows.cells])

        renamed = sorted((symbol, meant) for symbol, meant in meanings.items() if symbol != meant)
        native = not (title or rows.separator or renamed or self.form.suffix or rows.lines[0] != lines[0])
        return Drawn(cells, self._reading(rows, title, edges is not None, renamed), native, edges)

    def _reading(self, rows: Rows, title: str, has_edges: bool, renamed: list[tuple[str, str]]) -> str:
        """How the map was read, in words."""
        parts = [f"{len(rows.cells)}x{len(rows.cells[0])} {self.form.title}"]
        if title:
            parts.append(f"titled {one_line(title)!r:.60}")
        if has_edges:
            parts.append("with walls between cells")
        elif rows.separator:
            parts.append(f"cells separated by {SEPARATORS[rows.separator]}")
        if self.form.numbers:
            roles = {symbol: role for role, symbol in ROLES.items()}
            for symbol, meant in renamed[:8]:
                kind = "exit " if meant in self._exits.values() else ""
                parts.append(f"{symbol!r} as {kind}{roles.get(meant, meant)}")
        return ", ".join(parts)

    def _rows(self, lines: Lines) -> tuple[Rows, str, Bools | None]:
        """With the title, if there is one, and any thin walls."""
        for title, rest in (("", lines), (lines[0][1].strip(FILLER), lines[1:])):
            rest = list(dropwhile(lambda line: not line[1].strip(FILLER), rest))
            if is_drawn([text for _, text in rest[:12] if text]):
                rest = single_spaced(rest)
                cells, edges = read_drawing(rest)
                return Rows(rest[1::2], list(cells), "|"), title, edges
            if len(rest) > 1 and (size := SIZE_LINE.match(rest[0][1])):
                rows = self._split(trimmed(rest[1:]))
                height, width = len(rows.cells), len(rows.cells[0])
                if sorted(map(int, size.groups())) == sorted((height, width)) and (
                    width != 2 or not rows.separator
                ):
                    return rows, title, None
                if not rows.separator:
                    raise LayoutError(
                        f"this line gives a size, but the map is {height} by {width}", line=rest[0][0]
                    )
        return *self._without_title(lines), None

    def _split(self, lines: Lines) -> Rows:
        return split_rows(lines, self.form.separated, self._is_floor, self._given)

    def check_roles_used(self) -> None:
        """Once every map is read, refuse a role for a symbol that none of them has."""
        if self._unused:
            raise LayoutError(f"--tile names {min(self._unused)!r:.20}, which is not on the map")

    def _letter(self) -> str:
        for letter in self._spare:
            return letter
        raise LayoutError("the map has too many different numbers or long symbols; use at most 400")

    def _known(self, symbol: str) -> str | None:
        if symbol in self._given:
            return self._given[symbol]
        if (number := number_in(symbol)) is not None and number in self._numbers:
            return self._given[self._numbers[number]]
        matches = (
            meant for meant, spellings in self.form.symbols.items() if symbol.upper() in list(spellings)
        )
        return next(matches, None)

    def _is_floor(self, symbol: str) -> bool:
        meant = self._known(symbol)
        lake = self.form.may_be_lake and meant is None and symbol in ("F", "f")
        return lake or meant == "." or self._declared.get(symbol) == Tile()

    def _without_header(self, lines: Lines) -> tuple[Lines, dict[str, tuple[int, int]]]:
        stated: dict[str, tuple[int, int]] = {}
        for count, (line, text) in enumerate(lines if self.form.header else []):
            match = re.fullmatch(self.form.header, text.strip().lower())
            if text and match is None:
                return lines[count:], stated
            if match and match[1]:
                stated[match[1]] = line, int(match[2])
        return lines, stated

    def _without_title(self, lines: Lines) -> tuple[Rows, str]:
        def mostly_tiles(characters: str) -> bool:
            numeric = any(c.isdigit() for c in lines[-1][1])
            tiles = sum(
                bool(self._known(c) or self._is_floor(c) or (numeric and c.isdigit())) for c in characters
            )
            return 2 * tiles >= len(characters)

        first = lines[0][1].strip()
        if (
            len(lines) == 1
            or (number_in(first) is not None and len(lines[1][1].strip()) == 1)
            or mostly_tiles(first[:1000])
        ):
            return self._split(lines), ""
        body = self._split(trimmed(lines[1:]))
        cells = [cell.strip(' "') for cell in first.split(body.separator)] if body.separator else list(first)
        cells = [cell for cell in cells if cell]
        spaces_are_floor = not body.separator and any(" " in row for row in body.cells)
        judged = "".join(cells).replace(" ", ".") if spaces_are_floor else "".join(cells)
        if len(cells) == len(body.cells[0]) or mostly_tiles(judged[:1000]):
            return self._split(lines), ""
        return body, first.strip(FILLER)

    def _meanings(self, rows: Rows, symbols: set[str]) -> dict[str, str]:
        meanings = {symbol: meant for symbol in symbols if (meant := self._known(symbol))}
        numbers = {s: number for s in symbols if self.form.numbers and (number := number_in(s)) is not None}
        has_floor = any(self._is_floor(symbol) for symbol in symbols - numbers.keys() - {" "})
        # A start among numbers, none of them 0, and no goal: they are exits, though there is no floor.
        only_exits = (
            set(meanings.values()) - {"#"} == {"S"} and all(numbers.values()) and set(numbers.values()) != {1}
        )
        for symbol in sorted(numbers.keys() - meanings.keys()):
            if (has_floor or only_exits) and (rows.separator or len(rows.cells[0]) == 1):
                meanings[symbol] = self._exit(numbers[symbol])
            elif not has_floor and set(numbers.values()) <= {0, 1}:
                meanings[symbol] = "#" if numbers[symbol] else "."
        if not has_floor and not any(self._is_floor(symbol) or numbers[symbol] == 0 for symbol in numbers):
            meanings.setdefault(" ", ".")
        if unknown := symbols - meanings.keys():
            self._refuse(rows, unknown, set() if has_floor else unknown & numbers.keys())
        return {symbol: meanings[symbol] for symbol in symbols}

    @staticmethod
    def _refuse(rows: Rows, unknown: set[str], unguessed_numbers: set[str]) -> NoReturn:
        """Name the first symbol that has no meaning, and the cure."""
        symbol, line, column = rows.place(unknown)
        if not symbol.strip():
            cause = "a space in a map that has a floor symbol" if symbol else "an empty cell"
            raise LayoutError(f"{cause}; write . for floor", line=line, column=column)
        if not symbol.isprintable() or (len(symbol) == 1 and not is_symbol(symbol)):
            raise LayoutError(f"{symbol!r:.20} cannot be a cell; remove it", line=line, column=column)
        cause = f"unknown symbol {symbol!r:.20}; say what it is"
        if symbol in unguessed_numbers:
            listed = ", ".join(sorted(unguessed_numbers)[:8])
            cause = f"with numbers besides 0 and 1, none is guessed; say what each of {listed} is"
        hole, wall = (shlex.quote(f"{symbol:.20}={role}") for role in ("hole", "wall"))
        cure = f"--tile {hole} or {wall} (or floor, start, goal, cliff), or define it under [tiles]"
        error = UnknownSymbol(f"{cause} with {cure}", line=line, column=column)
        error.symbol = symbol
        raise error

    def _exit(self, reward: float) -> str:
        if reward not in self._exits:
            letter = self._exits[reward] = self._letter()
            self.tiles[letter] = Tile(reward=reward, terminal=True, on="leave")
        return self._exits[reward]
