"""A widget that is drawn as styled lines, and repaints only those that change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from typing import Any, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.binding import Binding, BindingType
from textual.events import MouseScrollDown, MouseScrollUp
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from rltui.render.terminal.lines import Line, Lines, fitted, padded
from rltui.render.terminal.palette import Palette, palette_for
from rltui.tui.terminal.painting import PlainStrip

# The keys that scroll or move a cursor, and their bindings for a widget with `action_move`.
MOVES = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10, "home": -(10**9), "end": 10**9}
MOVE_BINDINGS: list[BindingType] = [Binding(key, f"move({rows})", show=False) for key, rows in MOVES.items()]


T = TypeVar("T")


def cycled(items: Sequence[T], current: object, turn: int = 1) -> T:
    """The item `turn` places on from `current`, or from the first if that is not among them."""
    at = next((at for at, item in enumerate(items) if item == current), 0)
    return items[(at + turn) % len(items)]


def palette_of(app: App[Any]) -> Palette:
    return palette_for(app.current_theme.dark, None if app.no_color else app.console.color_system)


@dataclass
class Drawing:
    """With a title, it is drawn in a frame that takes a character from each side."""

    lines: Lines
    title: str = ""
    aside: Line = field(default_factory=list)  # At the right of the top edge.
    footer: Line = field(default_factory=list)  # At the left of the bottom edge.
    marks: Lines = field(default_factory=list)  # What its signs mean, each a short line.


class Pane(Widget):
    """A widget that draws itself as lines, through Textual's line API."""

    ALLOW_SELECT = False
    framed = True

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: Lines = []
        self._strips: dict[int, Strip] = {}
        self._base: Style | None = None
        self._on_base: Callable[[Style | None], Style] = Style().__add__
        self._width = 0

    @property
    def palette(self) -> Palette:
        return palette_of(self.app)

    @property
    def active(self) -> bool:
        """Whether the frame is lit."""
        return self.screen.focused is not None and self in self.screen.focused.ancestors_with_self

    def draw(self, width: int, height: int) -> Drawing:
        """The sizes are those inside the frame."""
        raise NotImplementedError

    def move(self, rows: int) -> None:
        """Scroll, or move a cursor."""

    def action_move(self, rows: int) -> None:
        self.move(rows)
        self.redraw()

    def redraw(self) -> None:
        size = self.outer_size
        width = size.width - 2 * self.framed
        height = size.height - 2 * self.framed
        if width < 1 or height < 1 or not self.display:
            return
        drawing = self.draw(width, height)
        lines = self._framed(drawing, width, height) if self.framed else drawing.lines
        changed = [y for y, (new, old) in enumerate(zip_longest(lines, self._lines)) if new != old]
        self._lines = lines
        for y in changed:
            self._strips.pop(y, None)
        if changed:
            self.refresh(*(Region(0, y, size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """In place of Textual's own, whose borders, padding and filters would take half of a frame's time."""
        width = self.outer_size.width
        base = self._base or self.rich_style
        if base is not self._base or width != self._width:
            self._base = base
            self._width = width
            self._strips = {}
            self._on_base = cache(base.__add__)
        for y in crop.line_range:
            if y not in self._strips:
                line = [Segment(text, self._on_base(style)) for text, style, _ in self._filled(y, width)]
                self._strips[y] = PlainStrip(line, width)
        return [self._strips[y].crop(crop.x, crop.right) for y in crop.line_range]

    def _filled(self, y: int, width: int) -> Line:
        """A line at its full width. Measuring is slow, so it is left until a line has changed."""
        line = self._lines[y] if y < len(self._lines) else []
        is_between_sides = self.framed and 0 < y < len(self._lines) - 1
        return [*padded(line, width - 1), line[0]] if is_between_sides else padded(line, width)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._base = None

    def on_resize(self) -> None:
        self.redraw()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self, event: MouseScrollDown) -> None:
        self.action_move(2)

    def on_mouse_scroll_up(self, event: MouseScrollUp) -> None:
        self.action_move(-2)

    def _framed(self, drawing: Drawing, width: int, height: int) -> Lines:
        styles = self.palette.styles
        edge = styles["accent" if self.active else "faint"]

        def rule(corners: str, left: Line, right: Line) -> Line:
            while len(left) > 1 and Segment.get_line_length(left) > width - 2:
                left = left[:-1]  # Whole parts go, since half a number is a wrong number.
            left, right = ([Segment(" "), *part, Segment(" ")] if part else [] for part in (left, right))
            left = Segment.adjust_line_length(left, width, pad=False)
            spare = width - Segment.get_line_length(left)
            right = right if Segment.get_line_length(right) <= spare else []
            bar = Segment("─" * (spare - Segment.get_line_length(right)), edge)
            return [Segment(corners[0], edge), *left, bar, *right, Segment(corners[1], edge)]

        side = Segment("│", edge)
        title = [
            Segment(
                fitted(drawing.title, width - 2).rstrip(), styles["bold"] + (edge if self.active else None)
            )
        ]
        body = (drawing.lines + [[]] * height)[:height]
        middle = ([side, *line] for line in body)  # `_filled` adds the right side.
        return [rule("╭╮", title, drawing.aside), *middle, rule("╰╯", drawing.footer, [])]


class DrawnPane(Pane):
    """A pane that its owner draws."""

    def __init__(
        self, draw: Callable[[int, int], Drawing], id: str | None = None, framed: bool = True
    ) -> None:
        super().__init__(id)
        self._draw = draw
        self.framed = framed

    def draw(self, width: int, height: int) -> Drawing:
        return self._draw(width, height)


class Scroll:
    """Which rows of a longer list are on show, so that a table of a million states draws only those."""

    def __init__(self) -> None:
        self.top = 0

    def move(self, rows: int) -> None:
        self.top = max(self.top + rows, 0)

    def window(self, count: int, height: int, keep: int | None = None) -> range:
        if keep is not None:
            margin = int(height > 4)
            self.top = min(max(self.top, keep - height + 1 + margin), keep - margin)
        self.top = max(0, min(self.top, count - height))
        return range(self.top, min(self.top + height, count))

    def shown(self, lines: Lines, height: int, keep: int | None = None) -> Lines:
        return [lines[row] for row in self.window(len(lines), height, keep)]

    def hint(self, count: int, height: int, palette: Palette) -> Line:
        below = count - self.top - height
        text = f"↓ {below:,} more" if below > 0 else f"↑ {self.top:,} more" if self.top else ""
        return [Segment(text, palette.styles["dim"])] if text else []
