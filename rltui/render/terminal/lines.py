"""Styled lines of text, which every view returns. Nothing here reads markup, so users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby, zip_longest
from operator import itemgetter

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.text import Text

from rltui.render.terminal.palette import Palette

Line = list[Segment]
Parts = list[RenderableType]  # What a command prints, one below the other.
Lines = list[Line]
BARS = "▁▂▃▄▅▆▇█"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Terminals disagree on the width of emoji that are joined or modified, but not on that of their parts.
_JOINED_EMOJI = re.compile(r"[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d(?=[\u2190-\u2bff\U0001f000-\U0001faff])")


@dataclass(frozen=True)
class LazyRenderable:
    """A Rich renderable whose lines depend on the width that it gets, and on the colours."""

    draw: Callable[[int, Palette], Lines]
    palette: Palette | None = None  # None: the console's.

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = self.draw(max(options.max_width, 1), self.palette or Palette.of(console))
        yield SegmentLines(lines, new_lines=True)


def printable(text: str) -> str:
    return _JOINED_EMOJI.sub("", _CONTROL.sub("?", text))


def fitted(text: str, width: int) -> str:
    """Exactly `width` cells wide, ending in an ellipsis if it was longer."""
    text = printable(text)
    return (
        set_cell_size(text, max(width, 0))
        if cell_len(text) <= width or width < 1
        else set_cell_size(text, width - 1) + "…"
    )


def padded(line: Line, width: int) -> Line:
    """Exactly `width` cells wide. It measures the whole text at once, which is quicker than each segment."""
    spare = width - cell_len("".join([segment.text for segment in line]))
    if spare < 0:
        return Segment.adjust_line_length(line, width)
    return [*line, Segment(" " * spare)] if spare else line


def wrapped(text: str, width: int, style: Style | None = None) -> Lines:
    parts = (textwrap.wrap(printable(line), max(width, 1)) or [""] for line in text.split("\n"))
    return [[Segment(part, style)] for lines in parts for part in lines]


def indented(lines: Lines) -> Lines:
    return [[Segment(" "), *line] for line in lines]


def side_by_side(panels: list[Lines], abreast: int, width: int) -> Lines:
    """In rows of `abreast` panels, each cut or padded to `width`."""
    return [
        [part for line in row for part in Segment.adjust_line_length(line, width)]
        for first in range(0, len(panels), abreast)
        for row in zip_longest(*panels[first : first + abreast], fillvalue=[])
    ]


def width_of(lines: Lines) -> int:
    return max(map(Segment.get_line_length, lines), default=0)


def beside(left: Lines, right: Lines) -> Lines:
    """Two blocks, with one column between them."""
    width = width_of(left) + 1
    pairs = zip_longest(left, right, fillvalue=list[Segment]())
    return [[*Segment.adjust_line_length(first, width), *second] for first, second in pairs]


def merged(characters: Iterable[tuple[str, Style | None]]) -> Line:
    """A segment for each run of characters in one style."""
    runs = groupby(characters, itemgetter(1))
    return [Segment("".join([glyph for glyph, _ in run]), style) for style, run in runs]


def mark(sign: Segment, meaning: str, palette: Palette) -> Line:
    """One entry of a legend."""
    return [sign, Segment(printable(f" {meaning}"), palette.styles["dim"])]


def flowed(entries: Iterable[Line], width: int) -> Lines:
    """The entries of a legend, in as many lines as they need."""
    lines: Lines = [[]]
    for entry in filter(None, entries):
        if lines[-1] and Segment.get_line_length(lines[-1] + entry) + 2 > width:
            lines.append([])
        lines[-1] += [Segment("  " if lines[-1] else " "), *entry]
    return lines


def fitting_marks(entries: Iterable[Line], width: int) -> Line:
    """Those entries of a legend that there is room for in one line."""
    line: Line = []
    for entry in filter(None, entries):
        if Segment.get_line_length(line + entry) <= width:
            line += [*entry, Segment("  ")]
    return line


def key_hints(hints: Iterable[tuple[str, str]], palette: Palette) -> Line:
    key_style = palette.styles["accent"] + palette.styles["bold"]
    parts = ((Segment(key, key_style), Segment(printable(f" {does}")), Segment("  ")) for key, does in hints)
    return [part for hint in parts for part in hint][:-1]


def fitting_hints(hints: list[tuple[str, str]], width: int) -> list[tuple[str, str]]:
    """The first that fit in a line, and always the last two."""
    shown = list(hints)
    while len(shown) > 2 and sum(len(key) + len(does) + 3 for key, does in shown) > width + 1:
        del shown[-3]
    return shown


_SIGNS = "↑↓←→↖↗↙↘↕↔▲▼◄►•·×−′…▾▴▸≈✗✓±≤≥∞αβγδεθκλπρστΣΔ∇√²█▓▒░▀▄▁▂▃▅▆▇─━┄│┃┊▏▕▊▎▌▐▔"
_PLAIN = "^v<>\\//\\:=^v<>o.x-'~v^>~xv+<>8abgdetklprstSDVv2#%:.\",_..oO#---||:|||||| "
_ASCII = dict(zip(_SIGNS, _PLAIN, strict=True)) | {"\u2800": " ", "●": "o"}


@cache
def ascii_for(glyph: str) -> str:
    if glyph in _ASCII:
        return _ASCII[glyph]
    if "\u2800" < glyph <= "\u28ff":
        dots = ord(glyph) - 0x2800
        return "'" if not dots & ~0b11011 else "." if not dots & 0b11011 else ":"
    base = "+" if "\u2500" <= glyph <= "\u257f" else unicodedata.normalize("NFKD", glyph)[0]
    return base if base.isascii() else "?"


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
