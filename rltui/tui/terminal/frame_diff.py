"""What is on the terminal and what should be, so that only the difference is sent.

Textual resends whole lines, each run of text with its full colours. That is too much for a slow link.
"""

import re
from functools import cache, lru_cache

from rich.cells import cell_len

from rltui.render.terminal.lines import ascii_for

CURSOR_MOVE = re.compile(r"\x1b\[(\d+);(\d+)H")
_RUN = re.compile(r"(?:\x1b\[([\d;]*)m)+([^\x00-\x1f]*)")  # The last of some styles, and the text in it.
_COLOUR = re.compile(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+")

ScreenRow = tuple[list[str], list[str]]  # Each cell's character, and the parameters of its style.


class FrameDiff:
    def __init__(self, ascii_only: bool) -> None:
        self._ascii_only = ascii_only
        self._wanted: dict[int, ScreenRow] = {}
        self._shown: dict[int, ScreenRow] = {}
        self._dirty: set[int] = set()
        self._resume_at = 0

    @property
    def behind(self) -> bool:
        return bool(self._dirty)

    def forget(self) -> None:
        """The terminal may hold anything now; a whole frame follows."""
        self._wanted = {}
        self._shown = {}
        self._dirty = set()

    def take(self, frame: str) -> None:
        """A frame is moves of the cursor, each followed by runs of styled text."""
        _, *parts = CURSOR_MOVE.split(frame.replace("\x1b[0m", "\x1b[m"))
        style = ""
        for row, column, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            runs = _RUN.findall(f"\x1b[{style}m{text}")
            style = runs[-1][0]
            self._put(int(column) - 1, int(row) - 1, *_row_of(runs, self._ascii_only))

    def _put(self, x: int, y: int, new_glyphs: list[str], new_styles: list[str]) -> None:
        if not new_glyphs:
            return
        glyphs, styles = self._wanted.setdefault(y, ([], []))
        glyphs += [" "] * (x - len(glyphs))
        styles += [""] * (x - len(styles))
        glyphs[x : x + len(new_glyphs)] = new_glyphs
        styles[x : x + len(new_styles)] = new_styles
        self._dirty.add(y)

    def drain(self, limit: float) -> str:
        """Whole rows, until `limit` bytes are passed: the status line, then on from where it last stopped."""
        parts: list[str] = []
        pen = ""
        for y in sorted(self._dirty, key=lambda y: (y != 0, y < self._resume_at, y)):
            if limit <= 0:
                self._resume_at = y
                break
            text, pen = self._difference(y, pen)
            parts.append(text)
            limit -= len(text.encode())
            self._dirty.remove(y)
        return "".join(parts) + ("\x1b[m" if pen else "")

    def _difference(self, y: int, pen: str) -> tuple[str, str]:
        glyphs, styles = self._wanted[y]
        old_glyphs, old_styles = self._shown.get(y, ([], []))
        self._shown[y] = glyphs.copy(), styles.copy()
        pairs = zip(glyphs, old_glyphs, styles, old_styles, strict=False)
        changed = [x for x, (new, old, style, was) in enumerate(pairs) if new != old or style != was]
        parts = []
        at = -1
        for x in (*changed, *range(len(old_glyphs), len(glyphs))):
            if x == at or not glyphs[x]:
                pass
            elif at < 0:
                parts.append(f"\x1b[{y + 1};{x + 1}H")
            elif x - at < 4 and all(style == pen for style in styles[at:x]):
                parts += glyphs[at:x]  # Shorter than moving over them.
            else:
                parts.append(f"\x1b[{x - at}C")
            if glyphs[x]:
                if styles[x] != pen:
                    parts.append(_restyle(pen, styles[x]))
                    pen = styles[x]
                parts.append(glyphs[x])
                at = x + 1 + (glyphs[x + 1 : x + 2] == [""])
        return "".join(parts), pen


def _row_of(runs: list[tuple[str, str]], ascii_only: bool) -> ScreenRow:
    """The cells of some runs, each of which is a style and its text."""
    text = "".join([text for _, text in runs])
    if text.isascii() or (not ascii_only and all(cell_len(glyph) == 1 for glyph in set(text))):
        return list(text), [style for style, text in runs for _ in text]
    cells = [(glyph, style) for style, text in runs for glyph in _cells(text, ascii_only)]
    return [glyph for glyph, _ in cells], [style for _, style in cells]


def _cells(text: str, ascii_only: bool) -> list[str]:
    """One item a column: a wide character is followed by an empty one."""
    if text.isascii():
        return list(text)
    cells: list[str] = []
    for glyph in text:
        width = cell_len(glyph)
        if ascii_only:
            cells += ascii_for(glyph) * width
        elif width:
            cells += [glyph, ""][:width]
        elif cells:
            cells[-1 if cells[-1] else -2] += glyph
    return cells


@cache
def _parts(style: str) -> tuple[frozenset[str], str, str]:
    """The attributes, the foreground and the background."""
    attributes = set()
    foreground = "39"
    background = "49"
    for code in _COLOUR.findall(style):
        if len(code) == 1 or code.startswith(("2", "5")):
            attributes.add(code)
        elif code.startswith(("3", "9")):
            foreground = code
        else:
            background = code
    return frozenset(attributes), foreground, background


@lru_cache(maxsize=1 << 14)
def _restyle(old: str, new: str) -> str:
    (had, *old_colours) = _parts(old)
    (has, *new_colours) = _parts(new)
    codes = sorted(has - had)
    if had - has:
        codes = ["0", *sorted(has)]
        old_colours = ["39", "49"]
    codes += [colour for colour, was in zip(new_colours, old_colours, strict=True) if colour != was]
    return f"\x1b[{';'.join(codes)}m" if codes else ""
