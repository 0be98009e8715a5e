"""A grid's `StateMap` in a window of cells, with its row and column numbers."""

import math
from collections.abc import Iterator
from itertools import compress, groupby, product
from typing import Any

from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats, Ints
from rltui.formatting import tick
from rltui.render.terminal.lines import Line, Lines
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map.cell import ActionValue, CellView, draw_cell
from rltui.render.terminal.state_map.painting import Painting, legend_of
from rltui.render.terminal.state_map.pixels import draw_pixels
from rltui.render.terminal.state_map.zoom import (
    STRIP_GAP,
    ZOOMS,
    Window,
    Zoom,
    fitting_zoom,
    grid_layout,
    gutter_width,
    shows_all,
    window_on,
)
from rltui.views.layouts import GridLayout, tile_colour
from rltui.views.state_map import VALUE, StateMap
from rltui.worlds.grid.board import Tile
from rltui.worlds.grid.dynamics import MOVE_SETS
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.spaces import Cell

ROUTES = {"both": ("=", "both"), "greedy": ("g", "greedy"), "best": ("b", "best")}


def paint_grid(
    layout: GridLayout, state_map: StateMap, width: int, height: int, palette: Palette
) -> Painting:
    """All of a map in at most this much room, at the top left."""
    shape = layout.world.shape
    zoom = fitting_zoom(state_map, width, height, square=state_map.values is None)
    if zoom.stride:
        zoom = next(
            (size for size in ZOOMS if size.stride and shows_all(shape, size, width, height)), ZOOMS[-1]
        )
    window = window_on(shape, zoom, width, height, (0, 0), None)
    return Painting(draw_grid(state_map, window.at_top_left(), palette), legend_of(state_map, palette))


def draw_grid(state_map: StateMap, window: Window, palette: Palette) -> Lines:
    state_map = window.cropped(state_map)
    zoom = window.zoom
    if zoom.stride:
        body = draw_pixels(state_map, zoom.stride, window.stretch, palette)
        labels = {y: window.rows[window.offset_at(0, y)[0]] for y in range(0, len(body), 3)}
        header = _pixel_header(window, Segment.get_line_length(body[0]), palette)
    else:
        body = []
        for row in _CellViews(state_map, zoom, palette).rows():
            cells = [draw_cell(view, zoom.width, zoom.height, palette) for view in row]
            body += [[part for cell in cells for part in cell[line]] for line in range(zoom.height)]
        middle = (zoom.height - 1 - (zoom.height > 3)) // 2
        labels = {index * zoom.height + middle: row for index, row in enumerate(window.rows)}
        header = _header(grid_layout(state_map).world, window, palette)

    def numbered(y: int, indent: int) -> Line:
        if y >= len(body):
            return []
        return [Segment(f"{labels.get(y, '')} ".rjust(indent), palette.styles["dim"]), *body[y]]

    height = math.ceil(len(body) / zoom.strips)
    indents = [window.x, *[STRIP_GAP + gutter_width(window.rows.stop)] * (zoom.strips - 1)]
    lines = [[part for indent in indents for part in (Segment(" " * indent), *header)]] if window.y else []
    for y in range(height):
        lines.append(
            [part for at, indent in enumerate(indents) for part in numbered(at * height + y, indent)]
        )
    return [[] for _ in range(window.y - 1)] + lines


def reward_note(tile: Tile) -> str:
    """With `r=`, so that it does not read as the cell's value."""
    if tile.reward is None:
        return ""
    sign = "+" if tile.reward > 0 else ""
    return f"r={sign}{tick(tile.reward)}"


def _pixel_header(window: Window, width: int, palette: Palette) -> Line:
    labels = (str(window.columns[window.offset_at(x, 0)[1]]) for x in range(0, width - 4, 10))
    return [Segment("".join(label.ljust(10) for label in labels).rstrip(), palette.styles["dim"])]


def _header(world: GridWorld, window: Window, palette: Palette) -> Line:
    """Column numbers, as many as fit; a wind takes the place of one if need be."""
    width = window.zoom.width
    every = 1 if len(str(window.columns[-1])) < width else 2 if width > 1 and window.columns[-1] < 100 else 5
    line = []
    for _, group in groupby(window.columns, key=lambda column: column // every):
        first, *others = group
        wind = world.wind[first] if every == 1 else 0
        gust = f"{'↑' if wind > 0 else '↓'}{abs(wind)}" if wind else ""
        label = f"{first} {gust}".strip() if first % every == 0 else ""
        label = (label if len(label) < width or not gust else gust).center(width - (window.zoom.height > 3))
        room = width * (1 + len(others))
        text = label.ljust(room)[:room] if len(label) <= room else " " * room
        cut = text.find(gust) if gust else room
        line += [Segment(text[:cut], palette.styles["dim"]), Segment(text[cut:], palette.styles["accent"])]
    return line


class _CellViews:
    """Works out what each cell on show displays. Numbers become lists first, as they are read one by one."""

    def __init__(self, state_map: StateMap, zoom: Zoom, palette: Palette) -> None:
        self._map = state_map
        self._marks = state_map.marks
        self._layout = layout = grid_layout(state_map)
        self._palette = palette
        self._colours = palette.scale(state_map.quantity.signed)
        self._moves = MOVE_SETS[layout.world.moves]
        self._carried = layout.world.states.carried(layout.layer)
        self._agent = layout.cell_of(state_map.marks.agent)
        self._decimals = _decimals(state_map)

        blank: list[Any] = [None] * len(layout.states)
        self._values = self._levels = self._policy = self._q = blank
        if state_map.values is not None:
            self._values, self._levels = self._with_levels(state_map.values)
        if state_map.policy is not None:
            self._policy = (state_map.policy[layout.states] > 0).tolist()
        if state_map.q is not None and (state_map.by_action or (zoom.height >= 4 and zoom.width >= 14)):
            self._q = state_map.q[layout.states].tolist()

    def _with_levels(self, numbers: Floats | Ints) -> tuple[Any, Any]:
        shown = numbers[self._layout.states]
        return shown.tolist(), self._map.scale.levels(shown, len(self._colours)).tolist()

    def rows(self) -> Iterator[list[CellView]]:
        layout = self._layout
        states = layout.states.tolist()
        symbols = layout.cropped(layout.cells).ravel().tolist()
        cells = product(*layout.rows_and_columns)
        views = list(map(self._view, range(len(states)), states, cells, symbols))
        width = len(layout.rows_and_columns[1])
        return (views[start : start + width] for start in range(0, len(views), width))

    def _view(self, index: int, state: int, cell: Cell, symbol: str) -> CellView:
        world = self._layout.world
        role = self._layout.roles[symbol]
        view = CellView(
            self._palette.styles["wall"],
            agent=cell == self._agent,
            selected=cell == self._marks.cursor,
            wall=role == "wall",
            split=self._map.by_action,
            edges=None if world.edges is None else tuple(world.edges[cell].tolist()),
        )
        if role == "wall":
            return view
        tile = world.tiles[symbol]
        is_plain = symbol == "." or tile.item in self._carried
        view = view._replace(symbol="" if is_plain else symbol, note=tile.needs or reward_note(tile))
        if role != "floor":
            return view._replace(background=self._palette.tiles[role], terminal=shows_zero(self._map, symbol))
        return self._floor(view, index, state, cell, tile_colour(symbol, tile))

    def _floor(self, view: CellView, index: int, state: int, cell: Cell, tile_role: str) -> CellView:
        marks = self._marks
        value = self._values[index]
        chosen = self._policy[index] or ()
        route = marks.routes.get(cell)
        is_bare = value is None and self._policy[index] is None
        is_untouched = value == 0 and chosen and all(chosen)
        is_updated = state == marks.updated
        return view._replace(
            background=self._background(index, route),
            odd=sum(cell) % 2 == 1 and not route,
            all_tied=all(chosen),
            badge=None if tile_role == "floor" else self._palette.tiles[tile_role],
            symbol=view.symbol or ("·" if is_bare else ""),
            value=None if value is None else round(value, self._decimals),
            decimals=0 if is_untouched else self._decimals,
            moves=tuple(compress(self._moves, chosen)),
            entries=self._entries(index),
            corner=self._corner(state, route),
            strength=marks.overlay.get(state, 0.0),
            brackets="[]" if is_updated else "()" if state == marks.source else "",
            updated_move=self._moves[marks.action] if is_updated and marks.action >= 0 else None,
        )

    def _background(self, index: int, route: str | None) -> Style:
        level = self._levels[index]
        if self._marks.routes or level is None or self._map.by_action:
            return self._palette.tiles[route or "floor"]
        colour: Style = self._colours[level]
        return colour

    def _entries(self, index: int) -> tuple[ActionValue, ...]:
        pairs = zip(self._moves, self._q[index] or (), strict=False)
        return tuple(ActionValue(move, round(value, self._decimals)) for move, value in pairs)

    def _corner(self, state: int, route: str | None) -> str:
        if self._map.wrong is not None and self._map.wrong[state]:
            return "✗"
        if route:
            return ROUTES[route][0]
        if self._marks.alike is not None and self._marks.alike[state]:
            return "≈"
        return "·" if state in self._marks.path else ""


def _decimals(state_map: StateMap) -> int:
    largest = max(map(abs, state_map.span))
    if state_map.quantity.counts:
        return 0
    if 0 < largest < 0.2:
        return 3
    return 2 if largest < 100 or state_map.q_is_probability else 1


def shows_zero(state_map: StateMap, symbol: str) -> bool:
    """Whether a tile is a terminal state among values, and so has a 0 where they are written."""
    has_values = state_map.values is not None and state_map.quantity is VALUE
    return has_values and grid_layout(state_map).is_exit(symbol)
