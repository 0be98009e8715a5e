"""A scene laid out in a window: which cells show, how large, with their axes and legend."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from rich.segment import Segment
from rich.style import Style

from rltui.formatting import tick
from rltui.render.cell import Entry, Face, draw_cell
from rltui.render.lines import Line, Lines
from rltui.render.palette import Palette
from rltui.render.pixels import draw_pixels
from rltui.render.scene import Cell, Scene, Zoom
from rltui.worlds.grid.dynamics import MOVE_SETS


@dataclass(frozen=True)
class Window:
    """The part of a map that is on show, and where it lies among the characters."""

    zoom: Zoom
    rows: range
    columns: range
    x: int
    y: int

    def frame(self, scene: Scene) -> Scene:
        area = self.rows, self.columns
        return scene if scene.area == area else replace(scene, area=area)

    def at_top_left(self) -> "Window":
        axes = not self.zoom.stride
        return replace(self, x=_gutter(self.rows.stop) * axes, y=min(self.y, axes))

    def cell_at(self, x: int, y: int) -> Cell | None:
        x, y, zoom = x - self.x, y - self.y, self.zoom
        down, across = (
            (2 * y * zoom.stride, x * zoom.stride) if zoom.stride else (y // zoom.height, x // zoom.width)
        )
        inside = 0 <= down < len(self.rows) and 0 <= across < len(self.columns)
        return (self.rows[down], self.columns[across]) if inside else None


def fitting_zoom(scene: Scene, width: int, height: int, square: bool = False) -> Zoom:
    """The largest cells with which the whole map shows; failing that, the smallest that serve the view."""
    rows, columns = scene.world.shape
    across, down = (width - _gutter(rows)) // columns, min((height - 1) // rows, 6)
    down -= down == 5  # With a gap below it, such a cell would have no middle row.
    if scene.by_action:
        many = len(MOVE_SETS[scene.world.moves]) > 4
        narrowest = 16 if many else 12 if down >= 3 else 13
        return Zoom(min(max(across, narrowest), 19), max(down, 3 if many else 2))
    # The column numbers give way if that makes room for the map, or for a second line in each cell.
    down = min(max(down, min(height // rows, 2)), across // 2)
    if across < 2 or down < 1:
        return Zoom(1, 1, 1)
    widest = 2 * down + 2 if square else (10 if across >= 10 else 8, 10, 12, 16, 16, 18)[down - 1]
    return Zoom(min(across, widest), down)


def window_on(scene: Scene, zoom: Zoom, width: int, height: int, corner: Cell, keep: Cell | None) -> Window:
    """Scrolled as near to `corner` as keeps the cell `keep` in sight; centred where the map is smaller."""
    shape = scene.world.shape
    gutter = 0 if zoom.stride else _gutter(shape[0])
    header = int(not zoom.stride and height != shape[0] * zoom.height)
    spans = []
    for axis, room in enumerate(zoom.capacity(width - gutter, height - header)):
        first = corner[axis]
        if keep and not first <= keep[axis] < first + room:
            beside = first - 1 <= keep[axis] <= first + room
            first = min(max(first, keep[axis] - room + 1), keep[axis]) if beside else keep[axis] - room // 2
        first = max(0, min(first, shape[axis] - room))
        spans.append(range(first, min(first + room, shape[axis])))
    rows, columns = spans
    used_width = -(-len(columns) // zoom.stride) if zoom.stride else len(columns) * zoom.width
    used_height = -(-len(rows) // (2 * zoom.stride)) if zoom.stride else len(rows) * zoom.height
    x, y = max(width - gutter - used_width, 0) // 2, max(height - header - used_height, 0) // 2
    return Window(zoom, rows, columns, x + gutter, y + header)


def draw_grid(scene: Scene, window: Window, palette: Palette) -> Lines:
    scene = window.frame(scene)
    zoom, dim = window.zoom, palette.styles["dim"]
    indent = Segment(" " * window.x)
    if zoom.stride:
        pixels = draw_pixels(scene, zoom.stride, palette)
        return [[] for _ in range(window.y)] + [[indent, *line] for line in pixels]
    lines: Lines = [[] for _ in range(window.y)]
    if lines:
        lines[-1] = [indent, *_header(scene, window, palette)]
    for row, faces in zip(window.rows, _faces(scene, window, palette), strict=True):
        cells = [draw_cell(face, zoom.width, zoom.height, palette) for face in faces]
        for line in range(zoom.height):
            label = (
                Segment(f"{row} ".rjust(window.x), dim)
                if line == (zoom.height - 1 - (zoom.height > 3)) // 2
                else indent
            )
            lines.append([label, *(part for cell in cells for part in cell[line])])
    return lines


def legend(scene: Scene, palette: Palette) -> Line:
    low, high = scene.extent
    scale = palette.scale(scene.signed)
    if high <= low:
        return []
    picks = np.linspace(0, len(scale) - 1, 7).round().astype(int)
    swatches = [Segment(" ", scale[pick]) for pick in picks] if palette.coloured else [Segment("to")]
    return [Segment(f"{tick(low)} "), *swatches, Segment(f" {tick(high)}")]


def _gutter(rows: int) -> int:
    return len(str(rows - 1)) + 1


def _header(scene: Scene, window: Window, palette: Palette) -> Line:
    """Column numbers, as many as fit; a wind takes the place of one if need be."""
    width = window.zoom.width
    every = 1 if len(str(window.columns[-1])) < width else 5
    line = []
    for _, group in groupby(window.columns, key=lambda column: column // every):
        first, *others = group
        wind = scene.world.wind[first] if every == 1 else 0
        gust = f"{'↑' if wind > 0 else '↓'}{abs(wind)}" if wind else ""
        label = f"{first} {gust}".strip() if first % every == 0 else ""
        label = (label if len(label) < width or not gust else gust).center(width - (window.zoom.height > 3))
        room = width * (1 + len(others))
        line.append(Segment(label.ljust(room)[:room], palette.styles["accent" if gust else "dim"]))
    return line


def _faces(scene: Scene, window: Window, palette: Palette) -> list[list[Face]]:
    world, scale = scene.world, palette.scale(scene.signed)
    states = scene.layer.start + np.add.outer(np.array(window.rows) * world.shape[1], window.columns).ravel()
    symbols = world.cells_at(scene.step).ravel()[states - scene.layer.start].tolist()
    moves, blank = MOVE_SETS[world.moves], [None] * len(states)
    heat = blank if scene.heat is None else scene.heat[states].tolist()
    levels = blank if scene.heat is None else scene.levels(scene.heat[states], len(scale)).tolist()
    policy = blank if scene.policy is None else (scene.policy[states] > 0).tolist()
    roomy = scene.by_action or (window.zoom.height >= 4 and window.zoom.width >= 14)
    q = scene.q[states] if scene.q is not None and roomy else None
    q_levels = scene.levels(q, len(scale)).tolist() if q is not None and scene.by_action else None
    largest = max(map(abs, scene.span))
    decimals = 0 if scene.counts else 3 if 0 < largest < 0.2 else 2 if largest < 100 or scene.shares else 1
    agent, cursor = scene.cell_of(scene.agent), scene.cursor

    def face(index: int, state: int, symbol: str) -> Face:
        role, tile = scene.roles[symbol], world.tiles[symbol]
        cell = divmod(state - scene.layer.start, world.shape[1])
        brackets = "[]" if state == scene.updated else "()" if state == scene.source else ""
        common = Face(
            palette.styles["wall"], agent=cell == agent, selected=cell == cursor, wall=role == "wall"
        )
        if role == "wall":
            return common
        taken = tile.item in world.carried(scene.inventory) if tile.item else False
        note = "" if tile.reward is None else ("+" if tile.reward > 0 else "") + tick(tile.reward)
        common = common._replace(symbol="" if symbol == "." or taken else symbol, note=tile.needs or note)
        if role != "floor":
            return common._replace(ground=palette.tiles[role])
        level, chosen = levels[index], policy[index]
        ground: Style = palette.tiles["floor"] if level is None or scene.by_action else scale[level]
        wrong, alike = (marks is not None and marks[state] for marks in (scene.wrong, scene.alike))
        entries = (
            Entry(moves[action], round(value, decimals), scale[q_levels[index][action]] if q_levels else None)
            for action, value in enumerate([] if q is None else q[index].tolist())
        )
        value = heat[index]
        return common._replace(
            ground=ground,
            symbol=common.symbol or ("·" if level is None and chosen is None else ""),
            value=None if value is None else round(value, decimals),
            decimals=decimals,
            moves=tuple(move for move, best in zip(moves, chosen or (), strict=False) if best),
            entries=tuple(entries),
            corner="✗" if wrong else "≈" if alike else "·" if state in scene.path else "",
            strength=scene.overlay.get(state, 0.0),
            brackets=brackets,
            updated_move=moves[scene.action] if state == scene.updated and scene.action >= 0 else None,
        )

    faces = list(map(face, range(len(states)), states.tolist(), symbols))
    return [faces[start : start + len(window.columns)] for start in range(0, len(faces), len(window.columns))]
