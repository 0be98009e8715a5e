"""The editor."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rltui.errors import RltuiError
from rltui.formats.policies import paint_policy
from rltui.render.terminal.state_map.grid_marks import tile_meaning
from rltui.tui.dialogs import Choice, MenuItem
from rltui.tui.keymap import command
from rltui.tui.pane import cycled
from rltui.tui.session.session import Session
from rltui.tui.state import AppState
from rltui.worlds.grid import editing
from rltui.worlds.grid.board import Tile
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.spaces import Cell

GROUP = "Edit"
ARROW_BRUSHES = {"^": "up", "v": "down", "<": "left", ">": "right"}
_TILE_KEYS = (
    "Type the reward, or any of these with commas between them:\n"
    "  reward = 5      reward_sd = 1   terminal = true\n"
    '  wall = true     start = true    on = "leave"\n'
    '  item = "key"    needs = "key"   jump = "start", or a symbol'
)


def brushes(app_state: AppState) -> dict[str, str]:
    """What can be painted, each with a few words: the tiles, and arrows if a fixed policy is followed."""
    world = app_state.document.world
    if not isinstance(world, GridWorld):
        return {}
    tiles = {symbol: tile_meaning(symbol, tile) or "floor" for symbol, tile in world.tiles.items()}
    arrows = {key: f"policy: {name}" for key, name in ARROW_BRUSHES.items() if name in world.action_names()}
    return tiles | (arrows if "policy" in app_state.snapshot.settings else {}) | tiles


def paint(app_state: AppState, cells: Sequence[Cell], brush: str, merge: bool = False) -> None:
    if brush in app_state.grid.tiles or brush not in brushes(app_state):
        app_state.edit(editing.paint(app_state.grid, cells, brush, app_state.run_view.map_step), merge)
        return
    world = app_state.grid
    action = ARROW_BRUSHES[brush]
    app_state.document.edit(world, app_state.snapshot.settings["policy"], merge)

    def repaint(session: Session) -> None:
        # The screen may be behind: the worker can have another algorithm or world by now.
        if "policy" in (settings := session.engine.settings) and world.same_states(session.engine.world):
            session.set_setting("policy", paint_policy(settings["policy"], world, cells, action))

    app_state.send(repaint)


def brush_choices(app_state: AppState) -> list[Choice]:
    listed = enumerate(brushes(app_state).items(), 1)
    return [
        Choice(symbol, f"{number if number < 10 else ' '} {symbol} {about}")
        for number, (symbol, about) in listed
    ]


def brush_for(app_state: AppState, typed: str | None) -> str | None:
    """A tile's symbol, or its number in the list, paints it."""
    listed = list(brushes(app_state))
    return typed if typed in listed else dict(zip("123456789", listed, strict=False)).get(typed or "")


@command("i", GROUP, hint="edit")
def toggle_editor(app_state: AppState) -> None:
    """Start or stop editing."""
    world = app_state.grid
    app_state.mode = "watch" if app_state.mode == "edit" else "edit"
    app_state.stage = None
    app_state.focus("grid")
    if app_state.mode == "edit":
        place = world.states.locate(app_state.snapshot.agent_state or 0) or (0, 0)
        app_state.point_at(app_state.cursor or (place[0], place[1]))
    else:
        app_state.cursor = None
        app_state.select(None)


@command("enter", GROUP, ("edit",))
def paint_here(app_state: AppState) -> None:
    """Paint the chosen tile."""
    app_state.focus("grid")
    paint(app_state, [app_state.cursor or (0, 0)], app_state.brush)


@command("_", GROUP, ("edit",))
def wall_below(app_state: AppState) -> None:
    """Paint a thin wall below."""
    app_state.edit(editing.toggle_thin_wall(app_state.grid, app_state.cursor or (0, 0), (1, 0)))


@command("|", GROUP, ("edit",))
def wall_to_the_right(app_state: AppState) -> None:
    """Paint a thin wall, right."""
    app_state.edit(editing.toggle_thin_wall(app_state.grid, app_state.cursor or (0, 0), (0, 1)))


@command("t", GROUP, ("edit",), hint="reward")
def change_cell(app_state: AppState) -> None:
    """Give this cell its own reward."""
    step = app_state.run_view.map_step
    cell = _cursor(app_state)

    def change(tile: str) -> None:
        app_state.edit(editing.set_cell(app_state.grid, cell, tile, step))

    title = "Cell ({},{}) alone".format(*cell)
    _ask_tile(app_state, title, app_state.grid.tiles[app_state.grid.cells_at(step)[cell]], change)


@command("M", GROUP, ("edit",), hint="map")
def map_menu(app_state: AppState) -> None:
    """Size, wind, tiles and later changes."""
    items = [
        MenuItem("r", "resize the map", partial(_resize, app_state)),
        MenuItem("w", "set the wind", partial(_set_wind, app_state)),
        MenuItem("t", "define a tile, such as a jump, an item or a door", partial(_define_tile, app_state)),
        *_map_changes(app_state),
    ]
    app_state.choose("Map", "", items)


def _cursor(app_state: AppState) -> Cell:
    """It may be outside a map that has just been made smaller."""
    row, column = app_state.cursor or (0, 0)
    rows, columns = app_state.grid.shape
    return min(row, rows - 1), min(column, columns - 1)


def _define_tile(app_state: AppState) -> None:
    def define(symbol: str, tile: str) -> None:
        app_state.edit(editing.set_tile(app_state.grid, symbol, tile))
        app_state.brush = symbol

    def named(symbol: str) -> None:
        tile = app_state.grid.tiles.get(symbol, Tile())
        editing.set_tile(app_state.grid, symbol, tile)  # Refuses a bad symbol.
        _ask_tile(app_state, f"All cells marked {symbol}", tile, partial(define, symbol))

    app_state.ask("Define a tile", "Its symbol on the map: one character, such as K.", "", named)


def _ask_tile(app_state: AppState, title: str, tile: Tile, change: Callable[[str], None]) -> None:
    def submit(text: str) -> None:
        if re.fullmatch(r"[-+.\d][-+.\deE]*", text):
            others = editing.tile_text(replace(tile, reward=None))
            text = f'reward = "{text}", {others}'
        change(text)

    app_state.ask(title, _TILE_KEYS, editing.tile_text(tile), submit)


def read_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})\s*[xX×, ]\s*(\d{1,9})", text)
    if match is None:
        raise RltuiError("a size is ROWS x COLUMNS, such as 8x12")
    return int(match[1]), int(match[2])


def _resize(app_state: AppState) -> None:
    about = "Rows x columns. The bottom and the right are cropped or extended, and the run restarts."
    size = "{}x{}".format(*app_state.grid.shape)
    app_state.ask(
        "Resize", about, size, lambda text: app_state.edit(editing.resize(app_state.grid, *read_size(text)))
    )


def _set_wind(app_state: AppState) -> None:
    about = "How many cells the wind pushes up, for each column from the left. Leave it empty for none."
    app_state.ask(
        "Wind",
        about,
        " ".join(map(str, app_state.grid.wind)),
        lambda text: app_state.edit(editing.set_wind(app_state.grid, text)),
    )


def _map_changes(app_state: AppState) -> list[MenuItem]:
    world = app_state.grid
    steps = (0, *world.change_steps)
    shown = steps[world.stage(app_state.run_view.map_step)]

    def add(text: str) -> None:
        changed = editing.add_change(app_state.grid, text)
        app_state.edit(changed)
        show(*set(changed.change_steps) - set(steps))

    def show(step: int) -> None:
        app_state.stage = step
        app_state.say(f"Editing the map that applies from step {step:,}.")

    def remove() -> None:
        app_state.edit(editing.remove_change(app_state.grid, shown))
        app_state.stage = None

    ask_step = partial(app_state.ask, "Map change", "After how many steps?", "", add)
    items = [MenuItem("a", "add a change of the map at a later step", ask_step)]
    if world.changes:
        following = cycled(steps, shown)
        items.append(MenuItem("n", f"edit the map from step {following:,}", partial(show, following)))
    if shown:
        items.append(MenuItem("d", f"delete this map, which applies from step {shown:,}", remove))
    return items
