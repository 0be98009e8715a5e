"""Where each pane of the main screen goes. The world's shape decides, and a message never does."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from textual.geometry import Region

from rltui.render.terminal.state_map.cell import VALUE_WIDTHS
from rltui.render.terminal.state_map.zoom import Zoom, cell_size, shows_all

Layout = dict[str, Region]  # By the pane's id. Panes not in it are hidden.

SMALLEST = 56, 18
_STATE_WIDTH = 48
_CHART_WIDTH = 44  # The least, where there are several.
_STEP_HEIGHT = 8  # Below a world that has the rest of the screen.
_NARROWEST_STEP = 35
_NARROWEST_WORLD = 44
_Q_CELL = Zoom(15, 2)


class Needs(NamedTuple):
    shape: tuple[int, int] | None  # Of the map, if the world has one.
    charts: int
    form_rows: int
    tiles: int = 0  # How many the editor lists; 0 when not editing.
    in_form: bool = False
    has_begun: bool = True  # Before that, every chart is empty.
    has_selection: bool = False
    by_action: bool = False  # Each cell shows a number for each action.
    wide: bool = False  # A picture that is crowded beside the form on a small screen.


@lru_cache(maxsize=8)
def arrange(body: Region, needs: Needs) -> Layout:
    """Of the arrangements that show the most in each cell, the one with the most panes."""
    layout = _best(body, needs, with_side=True)
    cramped = "form" not in layout or layout["form"].height < needs.form_rows + 2
    if needs.tiles or (needs.in_form and cramped):
        rest, side = body.split_vertical(-_side_width(body))
        return _best(rest, needs, with_side=False) | _side(side, needs)
    return layout


def arrange_maximised(body: Region, pane: str) -> Layout:
    """One pane has the screen. The world keeps the update below it, as each explains the other."""
    if pane != "grid":
        return {pane: body}
    world, step = body.split_horizontal(-min(_STEP_HEIGHT, body.height // 3))
    return {"grid": world, "step": step}


def _best(body: Region, needs: Needs, with_side: bool) -> Layout:
    options = list(_options(body, needs, with_side))
    return max(options, key=lambda layout: _detail(layout["grid"], needs))


def _options(body: Region, needs: Needs, with_side: bool) -> Iterator[Layout]:
    least = 7 if body.height < 24 else 10 if body.height < 38 else 12
    top, bottom = body.split_horizontal(-least)
    world, side = top.split_vertical(-_side_width(body)) if with_side else (top, None)
    others = (_side(side, needs) if side else {}) | _bottom(bottom, needs)
    crowded = needs.wide and body.width < 110
    yield {"grid": world} | others if with_side and not crowded else _across(body, needs, least)
    if needs.shape:
        yield _across(body, needs, least)
        if body.width >= 2 * _NARROWEST_STEP:
            yield _upright(body, needs, needs.shape)
        if needs.tiles:
            yield {"grid": body}


def _detail(pane: Region, needs: Needs) -> float:
    """0 for part of the map, 1 for pixels, 2 for arrows, 3 for values too, 4 for values below the arrows."""
    width, height = pane.width - 2, pane.height - 2
    if needs.shape is None or (needs.by_action and shows_all(needs.shape, _Q_CELL, width, height)):
        return 4
    if needs.by_action:
        rows, columns = map(min, _Q_CELL.capacity(width - 3, height - 1), needs.shape)
        return rows * columns / (needs.shape[0] * needs.shape[1])
    cell = cell_size(needs.shape, width, height)
    if cell.stride:
        return int(shows_all(needs.shape, cell, width, height))
    if cell.width == 1 or cell.strips > 1:
        return 1.5
    tall = cell.height > 1
    return 3 + tall if cell.width >= VALUE_WIDTHS[tall] else 2


def _across(body: Region, needs: Needs, least: int) -> Layout:
    """The world has the whole width. The rows that it cannot use go to the panes below."""

    def cell(bottom: int) -> Zoom | None:
        return needs.shape and cell_size(needs.shape, body.width - 2, body.height - bottom - 2)

    spare = (rows for rows in (2, 1) if not needs.by_action and cell(least + rows) == cell(least))
    pixels = (size := cell(least)) is None or size.stride
    top, bottom = body.split_horizontal(-least - (0 if pixels else next(spare, 0)))
    return {"grid": top} | _bottom(bottom, needs)


def _upright(body: Region, needs: Needs, shape: tuple[int, int]) -> Layout:
    """The world has the whole height, with the update and the charts in a column beside it."""
    widest = body.width - max(_NARROWEST_STEP, min(body.width // 3, 56))
    cell = cell_size(shape, widest - 2, body.height - 2)
    wanted = widest if cell.stride or cell.strips > 1 or needs.by_action else shape[1] * cell.width + 5
    world, column = body.split_vertical(min(max(wanted, _NARROWEST_WORLD, body.width // 2), widest))
    if column.height < 17 or not needs.charts:
        return {"grid": world, "step": column}
    step, rest = column.split_horizontal(min(column.height - 7, 12))
    count = max(min(rest.height // 10, needs.charts, 3), 1)
    edges = [rest.y + rest.height * index // count for index in range(count + 1)]
    charts = (Region(rest.x, edges[at], rest.width, edges[at + 1] - edges[at]) for at in range(count))
    return {"grid": world, "step": step} | {f"chart{at}": chart for at, chart in enumerate(charts)}


def _bottom(area: Region, needs: Needs) -> Layout:
    is_wide = area.width >= 120
    if area.width < 76 or not needs.charts or (is_wide and not needs.has_begun and not needs.has_selection):
        return {"step": area}
    step, rest = area.split_vertical(56 if is_wide else 50)
    layout = {"step": step}
    if needs.has_selection and rest.width >= _STATE_WIDTH + 30:
        layout["state"], rest = rest.split_vertical(_STATE_WIDTH)
    count = min(max(rest.width // _CHART_WIDTH, 1), 3, needs.charts)
    for index in range(count):
        layout[f"chart{index}"], rest = rest.split_vertical(rest.width // (count - index))
    return layout


def _side_width(body: Region) -> int:
    return 30 if body.width >= 100 else 26


def _side(area: Region, needs: Needs) -> Layout:
    if needs.tiles:
        tiles, rest = area.split_horizontal(min(needs.tiles + 2, area.height * 2 // 5))
        keys, form = rest.split_horizontal(4 if rest.height > 10 else 0)
        return {"tiles": tiles, "form": form} | ({"tile-keys": keys} if keys.height else {})
    spare = area.height - needs.form_rows - 2
    first, form = area.split_horizontal(spare if spare >= 10 else 3)
    return {"algorithms" if spare >= 10 else "algorithm": first, "form": form}
