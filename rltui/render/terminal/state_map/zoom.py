"""How large a grid's cells are drawn, and which of them are on show."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from rltui.views.layouts import GridLayout
from rltui.views.state_map import StateMap
from rltui.worlds.grid.dynamics import MOVE_SETS
from rltui.worlds.spaces import Cell

STRIP_GAP = 2
_MAX_NARROW_CELLS = 1000  # A larger map is quicker to draw, and easier to take in, as pixels.


class Zoom(NamedTuple):
    """A cell's size in characters; or, with `stride`, half-block pixels that each cover stride² cells."""

    width: int
    height: int
    stride: int = 0
    strips: int = 1  # A tall map may be cut into this many, which stand side by side like a page's columns.

    def capacity(self, width: int, height: int) -> tuple[int, int]:
        """How many rows and columns of cells fit in an area."""
        if self.stride:
            return max(2 * height, 1) * self.stride, max(width, 1) * self.stride
        return max(height // self.height, 1) * self.strips, max(width // self.width, 1)

    @property
    def area(self) -> float:
        return self.width * self.height if not self.stride else 0.5 / self.stride**2


PIXELS = Zoom(1, 1, stride=1)
ZOOMS = (
    Zoom(16, 4),
    Zoom(8, 2),
    Zoom(8, 1),
    Zoom(3, 1),
    Zoom(2, 1),
    *(Zoom(1, 1, 2**power) for power in range(12)),
)


@dataclass(frozen=True)
class Window:
    """The part of a map that is on show, and where it lies among the characters."""

    zoom: Zoom
    rows: range
    columns: range
    x: int
    y: int
    stretch: float = 1.0  # How much pixels are enlarged, to fill the room that there is.

    def cropped(self, state_map: StateMap) -> StateMap:
        """The same map with only these cells on show, so that its scale is fitted to them."""
        layout = grid_layout(state_map)
        area = self.rows, self.columns
        return state_map if layout.area == area else replace(state_map, layout=replace(layout, area=area))

    def at_top_left(self) -> "Window":
        return replace(self, x=gutter_width(self.rows.stop), y=min(self.y, 1), stretch=1.0)

    @property
    def strip_rows(self) -> int:
        return math.ceil(len(self.rows) / self.zoom.strips)

    @property
    def strip_pitch(self) -> int:
        """Characters from one strip to the next."""
        return len(self.columns) * self.zoom.width + STRIP_GAP + gutter_width(self.rows.stop)

    def offset_at(self, x: int, y: int) -> tuple[int, int]:
        """How many rows and columns of cells lie before a character of a strip."""
        zoom = self.zoom
        if zoom.stride:
            return int(2 * y // self.stretch) * zoom.stride, int(x // self.stretch) * zoom.stride
        return y // zoom.height, x // zoom.width

    def cell_at(self, x: int, y: int) -> Cell | None:
        strip = min(max((x - self.x) // self.strip_pitch, 0), self.zoom.strips - 1)
        rows = self.rows[strip * self.strip_rows :][: self.strip_rows]
        down, across = self.offset_at(x - self.x - strip * self.strip_pitch, y - self.y)
        inside = 0 <= down < len(rows) and 0 <= across < len(self.columns)
        return (rows[down], self.columns[across]) if inside else None


def cell_size(shape: tuple[int, int], width: int, height: int, square: bool = False) -> Zoom:
    """The largest cells with which a whole map shows, with its row and column numbers; or else pixels."""
    rows, columns = shape
    across = (width - gutter_width(rows)) // columns
    tallest = 10 if height > 36 else 6  # Larger cells take more bytes to send, so they are for a full screen.
    if (down := _cell_height(min((height - 1) // rows, across // 2, tallest))) > 0:
        widest = {1: 11 if across >= 11 else 9, 2: 10, 3: 14, 4: 16}.get(down, 3 * down)
        return Zoom(min(across, 2 * down + 2 if square else widest), down)
    for strips in (1, 2) if rows > 1.5 * columns else (1,):
        across = ((width + STRIP_GAP) // strips - STRIP_GAP - gutter_width(rows)) // columns
        if across > 0 and math.ceil(rows / strips) < height and rows * columns <= _MAX_NARROW_CELLS:
            return Zoom(min(across, 4), 1, strips=strips)
    return PIXELS


def _cell_height(room: int) -> int:
    """A cell of four rows or more ends in a gap, and the rest of it must have a middle row."""
    return room if room < 4 else room // 2 * 2


def fitting_zoom(state_map: StateMap, width: int, height: int, square: bool = False) -> Zoom:
    """The largest cells with which the whole map shows; failing that, the smallest that serve the view."""
    world = grid_layout(state_map).world
    rows, columns = world.shape
    if state_map.by_action:
        across = (width - gutter_width(rows)) // columns
        down = _cell_height(min((height - 1) // rows, 6))
        many = len(MOVE_SETS[world.moves]) > 4
        narrowest = 16 if many else 12 if down >= 3 else 15
        return Zoom(min(max(across, narrowest), 19), max(down, 3 if many else 2))
    # The column numbers give way only if the map would otherwise be pixels.
    zoom = cell_size(world.shape, width, height + (height == rows), square)
    return PIXELS if zoom.width == 1 and world.edges is not None else zoom  # No room for thin walls.


def window_on(
    shape: tuple[int, int], zoom: Zoom, width: int, height: int, corner: Cell, keep: Cell | None
) -> Window:
    """Scrolled as near to `corner` as keeps the cell `keep` in sight; centred where the map is smaller."""
    gutter = gutter_width(shape[0])
    header = int(bool(zoom.stride) or height != shape[0] * zoom.height)
    width, height = width - gutter, height - header
    spans = []
    for axis, room in enumerate(zoom.capacity(width, height)):
        first = corner[axis]
        if keep and not first <= keep[axis] < first + room:
            beside = first - 1 <= keep[axis] <= first + room
            first = min(max(first, keep[axis] - room + 1), keep[axis]) if beside else keep[axis] - room // 2
        first = max(0, min(first, shape[axis] - room))
        spans.append(range(first, min(first + room, shape[axis])))
    rows, columns = spans
    window = Window(zoom, rows, columns, gutter, header)
    stretch = 1.0
    used_height = window.strip_rows * zoom.height
    used_width = len(columns) * zoom.width + (zoom.strips - 1) * window.strip_pitch
    if zoom.stride:
        down, across = (math.ceil(len(span) / zoom.stride) for span in spans)
        stretch = max(min(width / across, 2 * height / down), 1.0)
        used_width = int(across * stretch)
        used_height = math.ceil(int(down * stretch) / 2)
    x = max(width - used_width, 0) // 2
    y = max(height - used_height, 0) // 2
    return replace(window, x=x + gutter, y=y + header, stretch=stretch)


def shows_all(shape: tuple[int, int], zoom: Zoom, width: int, height: int) -> bool:
    """Whether a whole map fits at this zoom, with its row and column numbers."""
    rows, columns = zoom.capacity(width - gutter_width(shape[0]), height - 1)
    return rows >= shape[0] and columns >= shape[1]


def gutter_width(rows: int) -> int:
    return len(str(rows - 1)) + 1


def grid_layout(state_map: StateMap) -> GridLayout:
    assert isinstance(state_map.layout, GridLayout)
    return state_map.layout
