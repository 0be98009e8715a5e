"""Styled lines of text, the currency of the views. Nothing here reads markup, so users' text stays text."""

import math
import re
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from rltui.views.palette import Palette

Line = list[Segment]
Lines = list[Line]
BARS = "▁▂▃▄▅▆▇█"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_RESULT = re.compile(r"(?<== )[-+]?[\d.]+(?:e[-+]\d+)?$")
_WORD_ROLES = {"greedy": "good", "exploring": "warning", "slipped": "bad", "by hand": "hidden"}
_HIGHLIGHTS = re.compile(rf"({_RESULT.pattern}|(?<=, )(?:{'|'.join(_WORD_ROLES)})\b)")


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)


def fitted(text: str, width: int) -> str:
    """Exactly `width` cells wide, ending in an ellipsis if it was longer."""
    text = printable(text)
    return (
        set_cell_size(text, max(width, 0))
        if cell_len(text) <= width or width < 1
        else set_cell_size(text, width - 1) + "…"
    )


def wrapped(text: str, width: int, style: Style | None = None) -> Lines:
    parts = (textwrap.wrap(printable(line), max(width, 1)) or [""] for line in text.split("\n"))
    return [[Segment(part, style)] for lines in parts for part in lines]


def indented(lines: Lines) -> Lines:
    return [[Segment(" "), *line] for line in lines]


def short(value: float, width: int, decimals: int = 2) -> str:
    """A number in at most `width` characters, with up to `decimals` decimals."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "-∞"
    for places in range(decimals, -1, -1):
        text = f"{round(value, places) + 0.0:.{places}f}"
        if len(text) > width and places:
            text = re.sub(r"^(-?)0\.", r"\1.", text)
        if len(text) <= width:
            return text
    for power, suffix in ((3, "k"), (6, "M"), (9, "G")):
        for places in (1, 0):
            if len(text := f"{value / 10**power:.{places}f}{suffix}") <= width and abs(value) >= 10**power:
                return text
    text = f"{value:.0e}".replace("e+", "e")
    return text if len(text) <= width else "…"


def tick(value: float) -> str:
    """A number for an axis or a legend: three figures, in five characters."""
    if 0 < abs(value) < 0.002:
        return f"{value:.0e}".replace("e-0", "e-")
    text = short(
        value, 5, 3 if abs(value) < 0.1 or 0 < value < 1 else 2 if abs(value) < 10 else int(abs(value) < 100)
    )
    return text.rstrip("0").rstrip(".") if "." in text and text[-1].isdigit() else text


def highlighted(text: str, palette: Palette) -> Line:
    """A line of an explanation, with its result and the reason for the action picked out."""
    if text.startswith("exact "):
        return [Segment(printable(text), palette.inks["good"])]
    parts = _HIGHLIGHTS.split(printable(text))
    roles = (_WORD_ROLES.get(part, "accent") if index % 2 else "plain" for index, part in enumerate(parts))
    return [Segment(part, palette.inks[role]) for part, role in zip(parts, roles, strict=True) if part]


def key_hints(hints: Iterable[tuple[str, str]], palette: Palette) -> Line:
    key_style = palette.inks["accent"] + palette.inks["bold"]
    parts = ((Segment(key, key_style), Segment(printable(f" {does}")), Segment("  ")) for key, does in hints)
    return [part for hint in parts for part in hint][:-1]


def fitting_hints(hints: list[tuple[str, str]], width: int) -> list[tuple[str, str]]:
    """The first that fit in a line, and always the last two."""
    shown = list(hints)
    while len(shown) > 2 and sum(len(key) + len(does) + 3 for key, does in shown) > width + 1:
        del shown[-3]
    return shown
